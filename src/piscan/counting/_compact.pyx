"""Records as they are spilled, in about half the bytes: short numbers, and names' new ends.

A read key is not kept, since repeats are settled apart from the records.
"""

import numpy as np

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from piscan._records cimport Record, Records, end_of, fetch, load64, name_of

cdef Py_ssize_t MAX_GROWTH = 1  # of a record whose five numbers are all at their longest


cdef inline uint8_t *put_varint(uint8_t *to, uint64_t value) noexcept nogil:
    """Seven bits a byte; the eighth says that more follow."""
    while value >= 128:
        to[0] = value | 128
        to += 1
        value >>= 7
    to[0] = value
    return to + 1


cdef inline uint64_t take_varint(const uint8_t **at) noexcept nogil:
    cdef uint64_t value = 0, byte = 128
    cdef int shift = 0
    while byte >= 128:
        byte = at[0][0]
        at[0] += 1
        value |= (byte & 127) << shift
        shift += 7
    return value


cdef inline Py_ssize_t shared_start(const Record *one, const Record *other) noexcept nogil:
    """Of their names, in whole words."""
    cdef Py_ssize_t shared = 0, most = min(one.name_length, other.name_length) - 8
    while shared <= most and load64(name_of(one) + shared) == load64(name_of(other) + shared):
        shared += 8
    return shared


def compact(Records records, bint named):
    """Return the bytes, and how many they expand to."""
    cdef Py_ssize_t i, name_length, shared, rest, full = records.nbytes(named)
    data = np.empty(full + MAX_GROWTH * records.size + 1, np.uint8)
    cdef uint8_t[::1] view = data
    cdef uint8_t *to = &view[0]
    cdef const Record *record
    with nogil:
        for i in range(records.size):
            record = fetch(records, i)
            name_length = named * record.name_length
            shared = shared_start(record, records.items[i - 1]) if named and i else 0
            to = put_varint(put_varint(to, record.position), record.count)
            to = put_varint(put_varint(put_varint(to, record.length), name_length), shared)
            memcpy(to, &record.hash, 4)
            rest = name_length - shared + record.length
            memcpy(to + 4, end_of(record) - rest, rest)
            to += 4 + rest
    return data.data[:to - &view[0]], full


def expand(const uint8_t[::1] data, Py_ssize_t size, Py_ssize_t full):
    """The records of one or more results of `compact`, laid end to end."""
    memory, addresses = np.empty(full, np.uint8), np.empty(size, np.uint64)
    cdef uint8_t[::1] view = memory
    cdef uint64_t[::1] address = addresses
    cdef const uint8_t *at = &data[0] if size else NULL
    cdef Record *record = <Record *>&view[0] if size else NULL
    cdef Py_ssize_t i, shared, rest
    with nogil:
        for i in range(size):
            address[i] = <uint64_t>record
            record.position, record.read_key = take_varint(&at), 0
            record.count = take_varint(&at)
            record.length = take_varint(&at)
            record.name_length = take_varint(&at)
            shared = take_varint(&at)
            memcpy(&record.hash, at, 4)
            if shared:
                memcpy(name_of(record), name_of(<Record *>address[i - 1]), shared)
            rest = record.name_length - shared + record.length
            memcpy(name_of(record) + shared, at + 4, rest)
            at += 4 + rest
            record = <Record *>end_of(record)
    return Records(addresses, memory)
