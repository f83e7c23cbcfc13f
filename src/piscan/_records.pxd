cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from piscan._memory cimport prefetch


cdef extern from * nogil:
    """
    static inline uint64_t piscan_mix(uint64_t a, uint64_t b) {
        __uint128_t product = (__uint128_t)(a ^ 0x9e3779b97f4a7c15u) * (b ^ 0xd6e8feb86659fd93u);
        return (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    """
    uint64_t mix "piscan_mix"(uint64_t a, uint64_t b)


cdef enum:
    AHEAD = 12  # how many records early a loop asks for memory that it will need
    MAX_NAME = 65535


cdef packed struct Record:  # its name follows it, then its sequence
    uint64_t position  # among all records of the library
    uint64_t count  # how many reads it stands for
    uint64_t read_key  # the same for all alignments of one read; 0 if there can be only one
    uint32_t hash  # of the sequence
    uint32_t length
    uint16_t name_length


@cython.final
cdef class Records:
    cdef readonly object addresses, owner
    cdef Record **items
    cdef Py_ssize_t size

    cdef column(self, Py_ssize_t offset, dtype)


cdef inline uint8_t *name_of(const Record *record) noexcept nogil:
    return <uint8_t *>record + sizeof(Record)


cdef inline uint8_t *bases_of(const Record *record) noexcept nogil:
    return name_of(record) + record.name_length


cdef inline uint8_t *end_of(const Record *record) noexcept nogil:
    return bases_of(record) + record.length


cdef inline Record *fetch(Records records, Py_ssize_t i) noexcept nogil:
    """Record i, for a loop over records that lie scattered in memory."""
    if i + AHEAD < records.size:
        prefetch(records.items[i + AHEAD])
        prefetch(<uint8_t *>records.items[i + AHEAD] + 64)
    return records.items[i]


cdef inline uint8_t *copy_record(const Record *record, uint8_t *to, bint named) noexcept nogil:
    """Return where the copy ends."""
    if named:
        memcpy(to, record, end_of(record) - <uint8_t *>record)
    else:
        memcpy(to, record, sizeof(Record))
        (<Record *>to).name_length = 0
        memcpy(to + sizeof(Record), bases_of(record), record.length)
    return end_of(<Record *>to)


cdef inline uint64_t load64(const uint8_t *data) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, data, 8)
    return word


cdef inline uint64_t hash_bytes(const uint8_t *data, size_t length, uint64_t seed) noexcept nogil:
    cdef uint64_t state = mix(seed, length), tail = 0
    cdef size_t i = 0
    while i + 16 < length:
        state = mix(state ^ load64(data + i), load64(data + i + 8))
        i += 16
    if length >= 16:
        return mix(state ^ load64(data + length - 16), load64(data + length - 8))
    if length >= 8:
        return mix(state ^ load64(data), load64(data + length - 8))
    for i in range(length):
        tail = tail << 8 | data[i]
    return mix(mix(state, tail), state)
