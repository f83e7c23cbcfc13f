"""The tables of counting: distinct sequences, reads already met, positions and pages of bins."""

import mmap
from contextlib import suppress

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp

from piscan._memory cimport prefetch
from piscan._records cimport AHEAD, Record, Records, bases_of, copy_record, fetch

cdef uint64_t ADDRESS = (1ull << 48) - 1  # a slot's other bits are part of the record's hash
cdef Py_ssize_t MIN_SLAB = 1 << 18, MAX_SLAB = 1 << 25


cdef zeros(Py_ssize_t count, dtype):
    """Memory that goes straight back to the system when freed."""
    memory = mmap.mmap(-1, count * np.dtype(dtype).itemsize, mmap.MAP_PRIVATE)
    with suppress(AttributeError, OSError):  # a system without huge pages
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, dtype)


cdef inline Py_ssize_t slots_for(Py_ssize_t entries, Py_ssize_t slots) noexcept:
    """The same number while they are at most two thirds full."""
    return slots if 3 * entries < 2 * slots else 3 * entries + 64


@cython.final
cdef class SequenceTable:
    """Counts add up; all else about a sequence comes from the first record that had it."""

    cdef uint64_t[::1] slots
    cdef list slabs, sizes  # the memory that holds the records, and how many each part holds
    cdef uint8_t *free
    cdef uint8_t *slab_end
    cdef readonly Py_ssize_t size
    cdef Py_ssize_t slab_bytes

    def __init__(self):
        self.slots, self.slabs, self.sizes = np.zeros(1, np.uint64), [], []

    @property
    def nbytes(self):
        return self.slab_bytes - (self.slab_end - self.free) + 8 * self.slots.shape[0]

    def records(self):
        """In the order in which they were first added."""
        return Records.join([Records.unpack(*part) for part in self.parts()])

    def parts(self):
        """The same, as arguments for Records.unpack."""
        return list(zip(self.slabs, self.sizes))

    def add(self, Records records, bint named=True):
        cdef Py_ssize_t i, before = self.size
        cdef uint64_t *slot
        cdef Record *record
        self.make_room(records.size, records.nbytes(named))
        with nogil:
            for i in range(records.size):
                record = self.look_ahead(records, i)
                slot = self.slot_of(record)
                if slot[0]:
                    (<Record *>(slot[0] & ADDRESS)).count += record.count
                else:
                    slot[0] = <uint64_t>record.hash << 48 | <uint64_t>self.free
                    self.free = copy_record(record, self.free, named)
                    self.size += 1
        if self.size > before:
            self.sizes[len(self.sizes) - 1] += self.size - before

    def positions_of(self, Records records):
        """The position stored with each record's sequence, or -1."""
        found = np.empty(records.size, np.int64)
        cdef int64_t[::1] positions = found
        cdef uint64_t entry
        cdef Py_ssize_t i
        with nogil:
            for i in range(records.size):
                entry = self.slot_of(self.look_ahead(records, i))[0]
                positions[i] = <int64_t>(<Record *>(entry & ADDRESS)).position if entry else -1
        return found

    cdef inline uint64_t *home(self, const Record *record) noexcept nogil:
        return &self.slots[<uint64_t>record.hash * self.slots.shape[0] >> 32]

    cdef inline Record *look_ahead(self, Records records, Py_ssize_t i) noexcept nogil:
        """Record i. Fetches later records' slots, and then what those slots point to."""
        cdef uint64_t entry
        if i + 2 * AHEAD < records.size:
            prefetch(self.home(records.items[i + 2 * AHEAD]))
            entry = self.home(records.items[i + AHEAD])[0] & ADDRESS
            prefetch(<uint8_t *>entry + 8)
            prefetch(<uint8_t *>entry + 72)
        return records.items[i]

    cdef inline uint64_t *slot_of(self, const Record *record) noexcept nogil:
        """The slot that holds this sequence, or the empty one where it belongs."""
        cdef uint64_t *slot = self.home(record)
        cdef uint64_t *last = &self.slots[self.slots.shape[0] - 1]
        cdef const Record *other
        while slot[0]:
            if slot[0] >> 48 == record.hash & 0xFFFF:
                other = <Record *>(slot[0] & ADDRESS)
                if other.length == record.length:
                    if memcmp(bases_of(other), bases_of(record), record.length) == 0:
                        break
            slot = &self.slots[0] if slot == last else slot + 1
        return slot

    cdef make_room(self, Py_ssize_t records, Py_ssize_t nbytes):
        cdef uint8_t[::1] slab
        cdef Py_ssize_t slots = slots_for(self.size + records, self.slots.shape[0])
        if slots > self.slots.shape[0]:
            self.slots = None  # the old slots are freed first: the records are enough to refill
            self.slots = zeros(slots, np.uint64)
            for part in self.parts():
                self.index(Records.unpack(*part))
        if nbytes > self.slab_end - self.free:
            self.slab_bytes -= self.slab_end - self.free
            slab = memory = zeros(nbytes + min(max(self.slab_bytes, MIN_SLAB), MAX_SLAB), np.uint8)
            self.slabs.append(memory)
            self.sizes.append(0)
            self.slab_bytes += slab.shape[0]
            self.free = &slab[0]
            self.slab_end = self.free + slab.shape[0]

    cdef index(self, Records records):
        cdef Py_ssize_t i
        cdef Record *record
        with nogil:
            for i in range(records.size):
                if i + AHEAD < records.size:
                    prefetch(self.home(fetch(records, i + AHEAD)))
                record = records.items[i]
                self.slot_of(record)[0] = <uint64_t>record.hash << 48 | <uint64_t>record


@cython.final
cdef class KeySet:
    """A set of 64-bit hashes. Zero is never a member."""

    cdef uint64_t[::1] slots
    cdef Py_ssize_t size

    def __init__(self, expected=0):
        self.slots = np.zeros(2 * expected + 1, np.uint64)

    def slots_in_use(self):
        """The members, among zeros."""
        return np.asarray(self.slots)

    @property
    def nbytes(self):
        return 8 * self.slots.shape[0]

    def peak_bytes(self, Py_ssize_t more):
        """The most memory in use while this many keys are added."""
        slots = slots_for(self.size + more, self.slots.shape[0])
        return self.nbytes + 8 * slots * (slots > self.slots.shape[0])

    def meet(self, const uint64_t[::1] keys):
        """Which keys were already members. The others join as they are met."""
        cdef Py_ssize_t slots = slots_for(self.size + keys.shape[0], self.slots.shape[0])
        cdef uint64_t[::1] old = self.slots
        cdef uint8_t[::1] view
        if slots > old.shape[0]:
            self.slots, self.size = zeros(slots, np.uint64), 0
            with nogil:
                self.look_up(&old[0], old.shape[0], NULL)
        known = np.zeros(keys.shape[0], bool)
        if keys.shape[0]:
            view = known.view(np.uint8)
            with nogil:
                self.look_up(&keys[0], keys.shape[0], &view[0])
        return known

    cdef inline Py_ssize_t home(self, uint64_t key) noexcept nogil:
        return (key >> 31 & 0xFFFFFFFFull) * self.slots.shape[0] >> 32

    cdef inline void look_up(
        self, const uint64_t *keys, Py_ssize_t count, uint8_t *known
    ) noexcept nogil:
        cdef Py_ssize_t i, at
        for i in range(count):
            if known and i + 2 * AHEAD < count:
                prefetch(&self.slots[self.home(keys[i + 2 * AHEAD])])
            if keys[i] == 0:
                continue
            at = self.home(keys[i])
            while self.slots[at] and self.slots[at] != keys[i]:
                at = at + 1 if at + 1 < self.slots.shape[0] else 0
            if self.slots[at]:
                known[i] = True
            else:
                self.slots[at] = keys[i]
                self.size += 1


def set_bits(uint64_t[::1] words, const int64_t[:] positions):
    cdef Py_ssize_t i
    with nogil:
        for i in range(positions.shape[0]):
            words[positions[i] >> 6] |= 1ull << (positions[i] & 63)


def deal(
    const uint64_t[:, ::1] rows,
    const uint8_t[::1] bins,
    Py_ssize_t start,
    uint64_t[:, :, ::1] pages,
    int64_t[::1] filled,
):
    """Copy the columns that fit to their bins' pages. Return the first row with no room, if any."""
    cdef Py_ssize_t i = start, width = pages.shape[2], room = pages.shape[1]
    cdef uint64_t *to
    with nogil:
        while i < rows.shape[0] and filled[bins[i]] < room:
            to = &pages[bins[i], filled[bins[i]], 0]
            prefetch(to + 16)
            to[0], to[1], to[width - 1] = rows[i, 0], rows[i, 1], rows[i, width - 1]
            filled[bins[i]] += 1
            i += 1
    return i
