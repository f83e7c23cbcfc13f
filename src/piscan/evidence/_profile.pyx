"""Counts the bases of a block of sequences."""

from libc.stdint cimport int64_t, uint8_t

from piscan._records cimport Record, Records, bases_of, fetch

cdef enum:
    OTHER = 4  # any letter but A, C, G and T, or none

cdef uint8_t[256] CODES = [{65: 0, 67: 1, 71: 2, 84: 3}.get(i, OTHER) for i in range(256)]


def count_bases(
    Records records,
    const uint8_t[::1] classes,
    const uint8_t[::1] groups,
    int64_t[:, :, :, ::1] lengths,
    int64_t[:, :, :, ::1] positions,
):
    """Add to lengths[_, class, length, first base] and positions[_, group, position, base].

    The first index is 0 for a sequence's further reads and 1 for its first, since most have no
    more. Group 0 is left out. The last length stands for all longer ones too.
    """
    cdef const Record *record
    cdef const uint8_t *bases
    cdef int64_t *cells
    cdef int64_t further
    cdef Py_ssize_t i, j, length, first
    with nogil:
        for i in range(records.size):
            record = fetch(records, i)
            bases, further = bases_of(record), record.count - 1
            length = min(<Py_ssize_t>record.length, lengths.shape[2] - 1)
            first = CODES[bases[0]] if length else OTHER
            lengths[0, classes[i], length, first] += further
            lengths[1, classes[i], length, first] += 1
            length = min(length, positions.shape[2]) if groups[i] else 0
            cells = &positions[1, groups[i], 0, 0]
            for j in range(length):
                cells[(OTHER + 1) * j + CODES[bases[j]]] += 1
            cells = &positions[0, groups[i], 0, 0]
            for j in range(length if further else 0):
                cells[(OTHER + 1) * j + CODES[bases[j]]] += further
