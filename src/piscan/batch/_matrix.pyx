"""The loops over every row of the calls tables and every cell of the count matrix."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy

from piscan._digits cimport put_number
from piscan._records cimport Record, Records, bases_of, fetch

from piscan.scoring.rows import COLUMNS

cdef enum:
    WIDEST_CELL = 20


cdef inline const uint8_t *after(const uint8_t *at, const uint8_t *end, int mark) noexcept nogil:
    at = <uint8_t *>memchr(at, mark, end - at)
    return at + 1 if at else end


def call_initials(bytes text, Py_ssize_t rows):
    """The first letter of each row's call."""
    initials = np.zeros(rows, "S1")
    cdef uint8_t[::1] view = initials.view(np.uint8)
    cdef const uint8_t *at = text
    cdef const uint8_t *end = at + len(text)
    cdef Py_ssize_t row, _, column = COLUMNS.index("call")
    with nogil:
        for row in range(rows):
            for _ in range(column):
                at = after(at, end, c"\t")
            view[row] = at[0]
            at = after(at, end, c"\n")
    return initials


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
