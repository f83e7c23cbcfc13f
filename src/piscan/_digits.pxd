from libc.stdint cimport uint8_t, uint64_t


cdef inline bint whole_number(const uint8_t *text, Py_ssize_t length, uint64_t *to) noexcept nogil:
    """Whether the text is 1 to 18 digits."""
    cdef Py_ssize_t i
    to[0] = 0
    for i in range(length):
        if not c"0" <= text[i] <= c"9":
            return False
        to[0] = to[0] * 10 + (text[i] - c"0")
    return 0 < length <= 18


cdef inline Py_ssize_t write_number(uint64_t value, uint8_t *to) noexcept nogil:
    """Return how many digits were written."""
    cdef Py_ssize_t i, digits = 1
    cdef uint64_t rest = value
    while rest >= 10:
        rest //= 10
        digits += 1
    for i in range(digits - 1, -1, -1):
        to[i] = c"0" + value % 10
        value //= 10
    return digits


cdef inline uint8_t *put_number(uint8_t *to, uint64_t value) noexcept nogil:
    """Write a tab and the number. Return where they end."""
    to[0] = c"\t"
    return to + 1 + write_number(value, to + 1)
