"""Reads and distinct sequences as packed records, with no Python object for each."""

import numpy as np

cimport cython
from libc.stdint cimport int64_t

cdef uint8_t[256] CODES = [{65: 0, 67: 1, 71: 2, 84: 3}.get(letter, 4) for letter in range(256)]


@cython.final
cdef class Records:
    """An array of addresses into memory that `owner` keeps alive. Indexing copies no record."""

    def __init__(self, const uint64_t[::1] addresses, owner):
        self.addresses, self.owner = np.asarray(addresses), owner
        self.size = addresses.shape[0]
        self.items = <Record **>&addresses[0] if self.size else NULL

    def __len__(self):
        return self.size

    def __getitem__(self, which):
        return Records(np.ascontiguousarray(self.addresses[which]), self.owner)

    @staticmethod
    def join(parts):
        addresses = np.concatenate([np.empty(0, np.uint64), *(part.addresses for part in parts)])
        return Records(addresses, [part.owner for part in parts])

    @staticmethod
    def unpack(const uint8_t[::1] packed, Py_ssize_t size):
        """The `size` records that lie end to end in a buffer."""
        cdef uint64_t[::1] addresses = np.empty(size, np.uint64)
        cdef const uint8_t *at = &packed[0] if size else NULL
        cdef Py_ssize_t i
        with nogil:
            for i in range(size):
                addresses[i] = <uint64_t>at
                prefetch(at + 1024)
                at = end_of(<Record *>at)
        return Records(addresses, packed)

    def nbytes(self, bint named=True):
        cdef Py_ssize_t i, total = self.size * sizeof(Record)
        with nogil:
            for i in range(self.size):
                total += fetch(self, i).length + named * self.items[i].name_length
        return total

    def copy(self, bint named=True):
        """The same records in memory of their own, so that their neighbours can be freed."""
        packed = np.empty(self.nbytes(named), np.uint8)
        cdef uint8_t[::1] view = packed
        cdef uint8_t *at = &view[0] if self.size else NULL
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.size):
                at = copy_record(fetch(self, i), at, named)
        return Records.unpack(packed, self.size)

    cdef column(self, Py_ssize_t offset, dtype):
        values = np.empty(self.size, dtype)
        cdef uint8_t[::1] view = values.view(np.uint8)
        cdef Record **items = self.items
        cdef Py_ssize_t i, size = self.size, width = values.itemsize
        with nogil:
            for i in range(size):
                if i + 4 * AHEAD < size:
                    prefetch(<uint8_t *>items[i + 4 * AHEAD] + offset)
                if width == 8:
                    memcpy(&view[8 * i], <uint8_t *>items[i] + offset, 8)
                else:
                    memcpy(&view[4 * i], <uint8_t *>items[i] + offset, 4)
        return values

    def positions(self):
        return self.column(0, np.int64)

    def counts(self):
        return self.column(8, np.int64)

    def read_keys(self):
        return self.column(16, np.uint64)

    def hashes(self):
        return self.column(24, np.uint32)

    def lengths(self):
        return self.column(28, np.int32)

    def set_positions(self, const int64_t[::1] positions):
        cdef Py_ssize_t i
        for i in range(min(self.size, positions.shape[0])):
            self.items[i].position = positions[i]

    def set_counts(self, const int64_t[::1] counts):
        cdef Py_ssize_t i
        for i in range(min(self.size, counts.shape[0])):
            self.items[i].count = counts[i]

    def names(self):
        return [
            name_of(record)[:record.name_length].decode("utf-8", "replace")
            for record in self.items[:self.size]
        ]

    def sequences(self):
        return [
            bases_of(record)[:record.length].decode("ascii") for record in self.items[:self.size]
        ]

    def encode(self, Py_ssize_t min_length, Py_ssize_t max_length):
        """A mask of the ACGT-only records in this range of lengths, and their codes and offsets."""
        usable_array = np.zeros(self.size, bool)
        codes_array = np.empty(min(self.size * max_length, self.nbytes(False)) + 1, np.uint8)
        offsets_array = np.zeros(self.size + 1, np.int64)
        cdef uint8_t[::1] usable = usable_array.view(np.uint8), codes = codes_array
        cdef int64_t[::1] offsets = offsets_array
        cdef const uint8_t *bases
        cdef uint8_t *to
        cdef uint8_t seen
        cdef Py_ssize_t i, j, length, kept = 0
        with nogil:
            for i in range(self.size):
                length = fetch(self, i).length
                if not min_length <= length <= max_length:
                    continue
                bases, to, seen = bases_of(self.items[i]), &codes[offsets[kept]], 0
                for j in range(length):
                    to[j] = CODES[bases[j]]
                    seen |= to[j]
                if seen < 4:
                    usable[i] = True
                    offsets[kept + 1] = offsets[kept] + length
                    kept += 1
        return usable_array, codes_array[:offsets[kept]], offsets_array[:kept + 1]

    def split(self, Py_ssize_t parts):
        """Deal the records, in order, into a power of two of parts, by their sequences."""
        if parts == 1:
            return [self]
        part = (self.hashes() & (parts - 1)).astype(np.uint8)
        dealt = self[np.argsort(part, kind="stable")]
        ends = np.bincount(part, minlength=parts).cumsum().tolist()
        return [dealt[start:end] for start, end in zip([0, *ends], ends)]
