# The words of a read's header, and the count in them.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcmp

from piscan._digits cimport whole_number
from piscan._records cimport load64


cdef inline Py_ssize_t skip(
    const uint8_t *text, Py_ssize_t at, Py_ssize_t length, bint spaces
) noexcept nogil:
    while at < length and (text[at] == c" " or text[at] == c"\t") == spaces:
        at += 1
    return at


cdef inline Py_ssize_t word_end(const uint8_t *text, Py_ssize_t at, Py_ssize_t end) noexcept nogil:
    cdef uint64_t word
    while at + 8 <= end:
        word = load64(text + at)
        if (word - 0x2121212121212121ull) & ~word & 0x8080808080808080ull:  # a byte below "!"
            break
        at += 8
    return skip(text, at, end, False)


cdef inline bint count_after(
    const uint8_t *word, Py_ssize_t length, const uint8_t *marker, Py_ssize_t marker_size,
    uint64_t *count,
) noexcept nogil:
    """Find the last `marker` whose digits end the word or a field of it."""
    cdef Py_ssize_t start, end = length
    if marker_size == 0:
        return whole_number(word, length, count)
    for start in range(length - 1, marker_size - 1, -1):
        if word[start] == c";":
            end = start
        elif word[start - 1] == marker[marker_size - 1]:
            if memcmp(word + start - marker_size, marker, marker_size) == 0:
                return whole_number(word + start, end - start, count)
    return False


cdef inline bint count_in(
    const uint8_t *header, Py_ssize_t length, const uint8_t *marker, Py_ssize_t marker_size,
    bint in_second_word, uint64_t *count,
) noexcept nogil:
    """Whether the header has a count. If not, the count is 1."""
    cdef Py_ssize_t word = skip(header, 0, length, True), end = word_end(header, word, length)
    if in_second_word:
        word = skip(header, end, length, True)
        end = word_end(header, word, length)
    if count_after(header + word, end - word, marker, marker_size, count):
        return True
    count[0] = 1
    return False
