"""Turns BAM records into rows of (place, weight), and deals rows into bins."""

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from piscan._memory cimport prefetch
from piscan._records cimport hash_bytes, load64, mix
from piscan.evidence._place cimport (
    HALO, MINUS, ONLY_3_PRIME, ONLY_5_PRIME, POSITION_SHIFT, REFERENCE_SHIFT, SPAN, UNIT,
    bin_of, capped_sum,
)
from piscan.reads._alignment cimport (
    CLIPS, IN_READ, IN_REFERENCE, REVERSE, SECONDARY, SUPPLEMENTARY, UNMAPPED, Alignment, Tags,
    is_second_mate, is_shortstack_name, load32, read_tags,
)
from piscan.reads._names cimport count_in

from piscan.reads.faults import bad_record

cdef enum:
    RECENT_BITS = 12
    TAG_BITS = 20

MAX_READS, MAX_REFERENCES = ~0ull // UNIT, 1 << 64 - REFERENCE_SHIFT


cdef packed struct Unweighed:  # an alignment that waits for its read's hits to be counted
    uint64_t read  # a hash of lane, read group, name and length, then a tag of the sequence
    uint64_t place, count
    uint64_t bin  # more bits of that hash


cdef inline uint64_t weight_of(uint64_t count, uint64_t hits) noexcept nogil:
    if count > ~0ull // UNIT - 1:
        return ~0ull
    return count * UNIT if hits == 1 else max((count * UNIT + hits // 2) // hits, 1u)


cdef extern from * nogil:
    uint64_t swap_bytes "__builtin_bswap64"(uint64_t word)


cdef inline uint64_t sequence_tag(const uint8_t *packed, Py_ssize_t length) noexcept nogil:
    """The same for a sequence and its reverse complement, whose bits BAM stores in reverse."""
    cdef uint64_t ends = nibbles(packed, 0) ^ nibbles(packed, length - 16)
    return mix(min(ends, reversed_bits(ends)), 0) >> 64 - TAG_BITS


cdef inline uint64_t nibbles(const uint8_t *packed, Py_ssize_t start) noexcept nogil:
    """Sixteen bases, the first in the highest bits."""
    cdef int shift = 4 * (start & 1)
    packed += start >> 1
    return swap_bytes(load64(packed)) << shift | packed[8] >> 8 - shift


cdef inline uint64_t reversed_bits(uint64_t word) noexcept nogil:
    word = word >> 1 & 0x5555555555555555ull | (word & 0x5555555555555555ull) << 1
    word = word >> 2 & 0x3333333333333333ull | (word & 0x3333333333333333ull) << 2
    word = word >> 4 & 0x0F0F0F0F0F0F0F0Full | (word & 0x0F0F0F0F0F0F0F0Full) << 4
    return swap_bytes(word)


@cython.final
cdef class Weighed:
    """Rows of (place, weight) with their bins. A place met shortly before gets no new row."""

    cdef uint64_t[:, ::1] rows
    cdef uint8_t[::1] bins
    cdef uint32_t[1 << RECENT_BITS] recent
    cdef Py_ssize_t size

    def __init__(self, Py_ssize_t places):
        self.rows = np.empty((2 * places + 1, 2), np.uint64)
        self.bins = np.empty(2 * places + 1, np.uint8)
        self.rows[0, 0], self.size = 0, 1  # what `recent` points to at first; no place is 0

    cdef inline void add(self, uint64_t place, uint64_t weight) noexcept nogil:
        cdef uint32_t *recent = &self.recent[place * 0x9E3779B97F4A7C15ull >> 64 - RECENT_BITS]
        cdef Py_ssize_t size = self.size, row = recent[0]
        cdef uint64_t *rows = &self.rows[0, 0]
        cdef bint is_new = rows[2 * row] != place  # too close to a coin toss for a branch
        rows[2 * size], rows[2 * size + 1] = place, 0
        row += is_new * (size - row)
        rows[2 * row + 1] = capped_sum(rows[2 * row + 1], weight)
        recent[0], self.size = row, size + is_new

    def binned(self):
        """The rows and their bins. One near its window's edge goes to the neighbour's bin too."""
        cdef Py_ssize_t i, size = self.size
        cdef uint64_t place, reach = HALO << POSITION_SHIFT
        with nogil:
            for i in range(1, self.size):
                place = self.rows[i, 0]
                self.bins[i] = bin_of(place - reach)
                if bin_of(place + reach) != self.bins[i]:
                    self.rows[size, 0], self.rows[size, 1] = place, self.rows[i, 1]
                    self.bins[size] = bin_of(place + reach)
                    size += 1
        return np.asarray(self.rows)[1:size], np.asarray(self.bins)[1:size]


def reads_of(const uint64_t[:, ::1] unweighed, bint by_sequence):
    """Each row's key for its read, and 1 if it counts as a hit."""
    found = np.empty((2, unweighed.shape[0]), np.uint64)
    cdef uint64_t[:, ::1] view = found
    cdef int shift = 0 if by_sequence else TAG_BITS
    cdef Py_ssize_t i
    with nogil:
        for i in range(unweighed.shape[0]):
            view[0, i] = unweighed[i, 0] >> shift | 1ull << 63
            view[1, i] = unweighed[i, 1] & SPAN != ONLY_3_PRIME
    return found


def weigh(const uint64_t[:, ::1] unweighed, const uint64_t[::1] hits):
    """Rows without their last column have a count of 1."""
    cdef Weighed weighed = Weighed(hits.shape[0])
    cdef bint has_counts = unweighed.shape[1] == 3
    cdef Py_ssize_t i
    with nogil:
        for i in range(hits.shape[0]):
            weighed.add(unweighed[i, 1], weight_of(unweighed[i, 2] if has_counts else 1, hits[i]))
    return weighed.binned()


@cython.final
cdef class Placer:
    """Finds the places of one lane's alignments. Threads may use it together."""

    cdef const int64_t[::1] references
    cdef uint64_t lane
    cdef Py_ssize_t shortest, longest, marker_size
    cdef bytes marker_bytes
    cdef const uint8_t *marker
    cdef bint is_trimmed, in_second_word, use_shares
    cdef public bint guesses  # that a read without NH has one hit
    cdef readonly bint has_guessed, met_alignment, met_secondary, met_partial_sequence

    def __init__(self, lane, references, sizes, use_shares):
        self.lane, self.references, self.use_shares = lane.first_position, references, use_shares
        self.shortest, self.longest = min(sizes), max(sizes)
        self.is_trimmed = any(lane.layout)
        if lane.convention:
            self.marker = self.marker_bytes = lane.convention.marker.encode()
            self.marker_size = len(self.marker_bytes)
            self.in_second_word = lane.convention.in_second_word

    def place(self, frame):
        """For a frame that BamParser has checked: the weighed rows, and the unweighed."""
        cdef bytes data
        cdef Py_ssize_t start, size, first, i
        data, start, size, first = frame
        cdef Weighed weighed = Weighed(2 * size)
        cdef uint64_t[:, ::1] waiting = np.empty((2 * size + 1, 4), np.uint64)
        cdef Unweighed *end = <Unweighed *>&waiting[0, 0]
        cdef const uint8_t *at = <const uint8_t *>data + start
        cdef const Alignment *alignment
        cdef bint is_met = False
        cdef int flags = 0
        with nogil:
            for i in range(size):
                prefetch(at + 1024)
                prefetch(at + 1088)
                alignment, at = <Alignment *>at, at + 4 + load32(at)
                if alignment.flag & UNMAPPED or alignment.reference < 0 or alignment.start < 0:
                    continue
                if alignment.reference >= self.references.shape[0]:
                    with gil:
                        raise bad_record(first + i, "its reference is not in the header")
                is_met, flags = True, flags | alignment.flag
                end = self.place_one(alignment, weighed, end)
        self.met_alignment |= is_met
        self.met_secondary |= flags & SECONDARY != 0
        unweighed = np.asarray(waiting)[:end - <Unweighed *>&waiting[0, 0]]
        return weighed.binned(), (unweighed, unweighed[:, 3].astype(np.uint8))

    cdef inline Unweighed *place_one(
        self, const Alignment *alignment, Weighed weighed, Unweighed *unweighed
    ) noexcept nogil:
        cdef const uint8_t *name = <uint8_t *>alignment + sizeof(Alignment)
        cdef const uint8_t *cigar = name + alignment.name_size
        cdef const uint8_t *packed = cigar + 4 * alignment.cigar_size
        cdef Py_ssize_t name_length = alignment.name_size - 1, i
        cdef int64_t length = 0, clipped = 0, span = 0, bases = alignment.length
        cdef uint32_t operation
        for i in range(alignment.cigar_size):
            operation = load32(cigar + 4 * i)
            length += (operation >> 4) * (IN_READ >> (operation & 15) & 1)
            clipped += (operation >> 4) * (CLIPS >> (operation & 15) & 1)
            span += (operation >> 4) * (IN_REFERENCE >> (operation & 15) & 1)
        # Reads that still had their adapters when they were aligned have them clipped.
        if not self.shortest <= length - clipped * self.is_trimmed <= self.longest:
            return unweighed
        if alignment.flag & SUPPLEMENTARY or is_second_mate(alignment.flag) or span == 0:
            return unweighed

        cdef Tags tags
        cdef uint64_t count = 1, tag = 0
        cdef const uint8_t *end = <uint8_t *>alignment + 4 + alignment.size
        read_tags(packed + (bases + 1) // 2 + bases, end, &tags)
        if tags.share >= 0 and self.use_shares and is_shortstack_name(name, name_length):
            count, tags.hits = tags.share, 1  # the share is already divided among the hits
        elif self.marker:
            count_in(name, name_length, self.marker, self.marker_size, self.in_second_word, &count)
        if count == 0:
            return unweighed

        cdef uint64_t left = (
            <uint64_t>self.references[alignment.reference] << REFERENCE_SHIFT
            | (<uint64_t>alignment.start + HALO) << POSITION_SHIFT
        )
        cdef uint64_t extent = min(span - 1, 1 << 30) << POSITION_SHIFT
        cdef bint is_minus = alignment.flag & REVERSE != 0, is_whole = span < ONLY_3_PRIME
        cdef uint64_t five = left + is_minus * (extent + MINUS)
        cdef uint64_t three = left + extent + is_minus * (MINUS - extent)
        five, three = five | (span if is_whole else ONLY_5_PRIME), three | ONLY_3_PRIME
        if tags.hits <= 0 and self.guesses:
            tags.hits = 1
            if not self.has_guessed:  # other threads keep their cached copy
                self.has_guessed = True
        if tags.hits > 0 or name_length == 0 or name_length == 1 and name[0] == c"*":
            count = weight_of(count, max(tags.hits, 1))
            weighed.add(five, count)
            if not is_whole:
                weighed.add(three, count)
            return unweighed

        if bases >= length:
            tag = sequence_tag(packed, bases)
        elif not self.met_partial_sequence:
            self.met_partial_sequence = True
        cdef uint64_t read = hash_bytes(name, name_length, mix(self.lane ^ tags.read_group, length))
        unweighed[0] = Unweighed(read << TAG_BITS | tag, five, count, read >> 56)
        if not is_whole:
            unweighed[1] = Unweighed(unweighed.read, three, count, unweighed.bin)
        return unweighed + 2 - is_whole
