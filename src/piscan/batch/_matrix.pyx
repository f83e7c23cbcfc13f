"""The loops over every row of the calls tables and every cell of the count matrix."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memcpy

from piscan._digits cimport put_number, whole_number
from piscan._records cimport Record, Records, bases_of, end_of, fetch, hash_bytes

from piscan.reads.faults import BadInput

cdef enum:
    WIDEST_CELL = 20


cdef inline const uint8_t *next_tab(const uint8_t *at, const uint8_t *end) noexcept nogil:
    at = <uint8_t *>memchr(at, c"\t", end - at)
    return at if at else end


cdef inline Record *read_row(const uint8_t *at, const uint8_t *end, Record *record) noexcept nogil:
    """Return where the next record goes, or NULL if this is no row. `end` is its newline."""
    cdef const uint8_t *tabs[4]  # those after the name, sequence, length and count
    cdef const uint8_t *last = end
    cdef uint64_t count, first_seen, hash
    cdef Py_ssize_t i
    for i in range(4):
        tabs[i] = next_tab(at, end)
        if tabs[i] == end:
            return NULL
        at = tabs[i] + 1
    if at[0] == c"u":  # unscored here is unscored everywhere
        return record
    while (last - 1)[0] != c"\t":
        last -= 1
    cdef Py_ssize_t length = tabs[1] - tabs[0] - 1
    if not (
        whole_number(tabs[2] + 1, tabs[3] - tabs[2] - 1, &count)
        and whole_number(last, end - last, &first_seen)
        and 2 * (end - tabs[1]) >= <Py_ssize_t>sizeof(Record)  # so that twice the text is room
    ):
        return NULL
    hash = hash_bytes(tabs[0] + 1, length, 0)
    record[0] = Record(first_seen << 1 | (at[0] == c"p"), count, 0, hash ^ hash >> 32, length, 0)
    memcpy(bases_of(record), tabs[0] + 1, length)
    return <Record *>end_of(record)


def read_scored(bytes text, uint64_t base):
    """The scored rows of a calls table as piscan wrote it, and what follows the last whole line.

    A record's position is `base`, plus twice its first_seen, plus 1 if it is called a piRNA.
    """
    memory = np.empty(2 * len(text) + 1, np.uint8)
    cdef uint8_t[::1] view = memory
    cdef const uint8_t *start = text
    cdef const uint8_t *at = start
    cdef const uint8_t *end = start + len(text)
    cdef const uint8_t *newline
    cdef Record *record = <Record *>&view[0]
    cdef Record *following = record
    cdef Py_ssize_t size = 0
    with nogil:
        while True:
            newline = <uint8_t *>memchr(at, c"\n", end - at)
            if not newline:
                break
            following = read_row(at, newline, record)
            if not following:
                break
            if following != record:
                record.position += base
                size += 1
            record, at = following, newline + 1
    if not following:
        raise BadInput("a row is not as piscan writes it")
    return Records.unpack(memory[:<uint8_t *>record - &view[0]].copy(), size), text[at - start:]


def format_counts(Records sequences, const int64_t[:, ::1] counts):
    """A line for each sequence; and where each line starts and the last one ends."""
    text = np.empty(sequences.nbytes() + WIDEST_CELL * counts.size + 1, np.uint8)
    offsets = np.zeros(sequences.size + 1, np.int64)
    cdef uint8_t[::1] view = text
    cdef int64_t[::1] ends = offsets[1:]
    cdef uint8_t *to = &view[0]
    cdef const Record *record
    cdef Py_ssize_t row, column
    with nogil:
        for row in range(sequences.size):
            record = fetch(sequences, row)
            memcpy(to, bases_of(record), record.length)
            to += record.length
            for column in range(counts.shape[1]):
                to = put_number(to, counts[row, column])
            to[0] = c"\n"
            to += 1
            ends[row] = to - &view[0]
    return text.data[:to - &view[0]], offsets
