"""Adds up the alignments of one bin, and pairs each with its neighbours."""

import numpy as np

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from piscan._memory cimport prefetch
from piscan._records cimport AHEAD
from piscan.evidence._place cimport (
    HALO, MINUS, ONLY_3_PRIME, ONLY_5_PRIME, POSITION_SHIFT, SPAN, UNIT, WINDOW_BITS,
    bin_of, capped_sum, window_of,
)

cdef enum:
    OVERLAPS = 30
    DISTANCES = 51
    WIDTH = (1 << WINDOW_BITS) + 2 * HALO
    SHARE_STEPS = 10
    MIN_PLACES = 20  # in a window whose strands are compared

SHAPES = {"overlaps": OVERLAPS, "distances": DISTANCES, "strands": 2, "windows": SHARE_STEPS}


@cython.final
cdef class Sums:
    """A sum for each 64-bit key but 0."""

    cdef uint64_t[:, ::1] slots  # key, sum
    cdef Py_ssize_t size
    cdef int shift

    def __init__(self, Py_ssize_t expected):
        self.allocate((2 * expected + 16).bit_length())

    cdef allocate(self, int bits):
        self.slots, self.shift = np.zeros((1 << bits, 2), np.uint64), 64 - bits

    cdef inline uint64_t home(self, uint64_t key) noexcept nogil:
        return (key ^ key >> 29) * 0x9E3779B97F4A7C15ull >> self.shift

    cdef inline uint64_t *slot_of(self, const uint64_t[:] keys, Py_ssize_t i) noexcept nogil:
        cdef uint64_t *slots = &self.slots[0, 0]
        cdef uint64_t key = keys[i], at = self.home(key)
        prefetch(slots + 2 * self.home(keys[min(i + AHEAD, keys.shape[0] - 1)]))
        while min(slots[2 * at], slots[2 * at] ^ key):  # neither free nor ours, in one branch
            at = at + 1 & self.slots.shape[0] - 1
        return slots + 2 * at

    def add(self, const uint64_t[:] keys, const uint64_t[:] values):
        cdef Py_ssize_t i = 0, size = self.size, limit = self.slots.shape[0] // 2
        cdef uint64_t *slot
        with nogil:
            while i < keys.shape[0] and size < limit:
                slot = self.slot_of(keys, i)
                size += slot[0] == 0
                slot[0], slot[1] = keys[i], capped_sum(slot[1], values[i])
                i += 1
        self.size = size
        if i < keys.shape[0]:
            old = np.asarray(self.slots)
            old = old[old[:, 0] != 0]
            self.allocate(65 - self.shift)
            self.size = 0
            self.add(old[:, 0], old[:, 1])
            self.add(keys[i:], values[i:])

    def keys(self):
        found = np.empty(self.size + 1, np.uint64)
        cdef uint64_t[::1] view = found
        cdef Py_ssize_t i, size = 0
        with nogil:
            for i in range(self.slots.shape[0]):
                view[size] = self.slots[i, 0]
                size += view[size] != 0
        return found[:size]

    def of(self, const uint64_t[:] keys):
        sums = np.empty(keys.shape[0], np.uint64)
        cdef uint64_t[::1] view = sums
        cdef Py_ssize_t i
        with nogil:
            for i in range(keys.shape[0]):
                view[i] = self.slot_of(keys, i)[1]
        return sums


cdef inline void add_products(
    double *by_reads, uint32_t *by_places, double weight, const double *weights,
    const uint32_t *places, int size,
) noexcept nogil:
    cdef int i
    for i in range(size):
        by_reads[i] += weight * weights[i]
    for i in range(size):
        by_places[i] += places[i]


@cython.final
cdef class Pairer:
    """Lays out one window's 5' ends by position, so that a place's partners lie side by side."""

    # By strand and position. The minus strand runs forwards in [1] and backwards in [2].
    cdef double[3][WIDTH] weights
    cdef uint32_t[3][WIDTH] places
    cdef double[:, ::1] overlaps, distances, strands, windows
    cdef readonly dict totals  # each by reads, then by distinct places

    def __init__(self):
        self.totals = {name: np.zeros((2, size)) for name, size in SHAPES.items()}
        self.overlaps, self.distances, self.strands, self.windows = self.totals.values()

    def pair(self, const uint64_t[::1] places, const uint64_t[::1] weights, uint64_t bin):
        """`places` are sorted, and include those just outside this bin's windows."""
        cdef Py_ssize_t start = 0, end, size = places.shape[0]
        cdef uint64_t place, window, reach = HALO << POSITION_SHIFT
        with nogil:
            while start < size:
                place = places[start]
                window = window_of(place + reach if bin_of(place + reach) == bin else place - reach)
                end = start + 1
                while end < size and window_of(places[end] - reach) <= window:
                    end += 1
                self.pair_window(&places[start], &weights[start], end - start, window)
                start = end

    cdef void pair_window(
        self, const uint64_t *places, const uint64_t *weights, Py_ssize_t size, uint64_t window
    ) noexcept nogil:
        cdef uint64_t origin = (window << WINDOW_BITS) - HALO, reach = HALO << POSITION_SHIFT
        cdef double[OVERLAPS] overlaps
        cdef double[DISTANCES] distances
        cdef uint32_t[OVERLAPS] overlap_places
        cdef uint32_t[DISTANCES] distance_places
        cdef double[2][2] strands
        cdef Py_ssize_t i, x, span, side, gap
        cdef double weight
        memset(strands, 0, sizeof(strands))
        memset(overlaps, 0, sizeof(overlaps))
        memset(distances, 0, sizeof(distances))
        memset(overlap_places, 0, sizeof(overlap_places))
        memset(distance_places, 0, sizeof(distance_places))
        for i in range(size):
            if places[i] & SPAN != ONLY_3_PRIME:
                x, weight = (places[i] >> POSITION_SHIFT) - origin, weights[i] * (1.0 / UNIT)
                side = places[i] & MINUS != 0
                self.weights[side][x] += weight
                self.places[side][x] += 1
                self.weights[2][WIDTH - 1 - x] = self.weights[1][x]
                self.places[2][WIDTH - 1 - x] = self.places[1][x]
        for i in range(size):
            if window_of(places[i]) != window:
                continue
            x, weight = (places[i] >> POSITION_SHIFT) - origin, weights[i] * (1.0 / UNIT)
            span, side = places[i] & SPAN, places[i] & MINUS != 0
            if span != ONLY_3_PRIME:
                strands[0][side] += weight
                strands[1][side] += 1
            if (i == 0 or places[i] - places[i - 1] > reach) and (
                i == size - 1 or places[i + 1] - places[i] > reach
            ):
                continue
            if span != ONLY_3_PRIME and not side:
                add_products(
                    overlaps, overlap_places, weight, &self.weights[1][x], &self.places[1][x],
                    OVERLAPS,
                )
            if span != ONLY_5_PRIME:
                gap = (WIDTH - 1 - x if side else x) + (1 if span == ONLY_3_PRIME else span)
                add_products(
                    distances, distance_places, weight, &self.weights[2 * side][gap],
                    &self.places[2 * side][gap], DISTANCES,
                )
        for i in range(size):
            x = (places[i] >> POSITION_SHIFT) - origin
            self.weights[0][x] = self.weights[1][x] = self.weights[2][WIDTH - 1 - x] = 0
            self.places[0][x] = self.places[1][x] = self.places[2][WIDTH - 1 - x] = 0
        for i in range(OVERLAPS):
            self.overlaps[0, i] += overlaps[i]
            self.overlaps[1, i] += overlap_places[i]
        for i in range(DISTANCES):
            self.distances[0, i] += distances[i]
            self.distances[1, i] += distance_places[i]
        for i in range(2):
            self.strands[i, 0] += strands[i][0]
            self.strands[i, 1] += strands[i][1]
            weight = strands[i][0] + strands[i][1]
            if strands[1][0] + strands[1][1] >= MIN_PLACES:
                x = <Py_ssize_t>(SHARE_STEPS * strands[i][0] / weight)
                self.windows[i, min(x, SHARE_STEPS - 1)] += weight
