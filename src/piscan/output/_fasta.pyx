"""Writes distinct sequences as FASTA, named as miRDeep2, miRTrace and seqcluster name theirs."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from piscan._digits cimport write_number
from piscan._records cimport Record, Records, bases_of, fetch

cdef enum:
    WIDEST_REST = 50  # of an entry, besides its sequence


def format_fasta(Records records, const int64_t[::1] numbers):
    text = np.empty(records.nbytes(False) + records.size * WIDEST_REST + 1, np.uint8)
    cdef uint8_t[::1] view = text
    cdef uint8_t *to = &view[0]
    cdef const Record *record
    cdef Py_ssize_t i
    with nogil:
        for i in range(records.size):
            record = fetch(records, i)
            memcpy(to, b">seq_", 5)
            to += 5 + write_number(numbers[i], to + 5)
            memcpy(to, b"_x", 2)
            to += 2 + write_number(record.count, to + 2)
            memcpy(to + 1, bases_of(record), record.length)
            to[0] = to[record.length + 1] = c"\n"
            to += record.length + 2
    return text.data[:to - &view[0]]
