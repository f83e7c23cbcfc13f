"""PseKNC features and RBF scoring. docs/paper-model.md derives the arithmetic."""

import numpy as np

cimport cython
from libc.math cimport exp
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from piscan._memory cimport prefetch
from piscan._tiles cimport (
    END_MARK, GROUP, RUN, TILE, WORDS, Query, add_four_thetas, add_series, exp_of_negative,
    start_z, sum_lanes, sum_rows,
)

cdef enum:
    MAX_KMERS = 4096  # K = 6
    BLOCK = 128  # queries scored against a tile while it is in cache
    GAPS = 5  # θ terms summed in one pass
    NO_DIMER = 16  # at no distance from any other

SUPPORT_TILE, LANE_PADDING, SCRATCH_PADDING = TILE, RUN, GAPS


cdef inline Py_ssize_t list_kmers(
    const uint8_t *bases, Py_ssize_t length, int k, uint32_t *kmers
) noexcept nogil:
    """Write the index of each overlapping k-mer, and return how many there are."""
    cdef uint32_t window = 0, mask = (1 << 2 * k) - 1
    cdef Py_ssize_t i
    for i in range(k - 1):
        window = window << 2 | bases[i]
    for i in range(k - 1, length):
        window = window << 2 | bases[i]
        kmers[i - k + 1] = window & mask
    return length - k + 1


def count_kmers(
    const uint8_t[::1] codes,
    const int64_t[::1] offsets,
    int k,
    uint32_t[::1] scratch,
    double[:, :] counts,
):
    """Add each sequence's k-mers to its row. `scratch` is as long as the longest sequence."""
    cdef Py_ssize_t row, i, n
    with nogil:
        for row in range(counts.shape[0]):
            n = list_kmers(&codes[offsets[row]], offsets[row + 1] - offsets[row], k, &scratch[0])
            for i in range(n):
                counts[row, scratch[i]] += 1


def fill_thetas(
    const uint8_t[::1] codes,
    const int64_t[::1] offsets,
    const double[:, ::1] distance,
    uint32_t[::1] scratch,
    double[:, :] thetas,
):
    """Write θ_1, θ_2, ... across each sequence's row. `distance` has a last column of zeros."""
    cdef uint32_t *dimers = &scratch[0]
    cdef const double *distances
    cdef double totals[GAPS]
    cdef Py_ssize_t row, gap, i, j, n
    with nogil:
        for row in range(thetas.shape[0]):
            n = list_kmers(&codes[offsets[row]], offsets[row + 1] - offsets[row], 2, dimers)
            for j in range(GAPS):
                dimers[n + j] = NO_DIMER
            gap = 1
            while gap <= thetas.shape[1]:
                for j in range(GAPS):
                    totals[j] = 0
                i = 0
                while dimers[i + gap] != NO_DIMER:
                    distances = &distance[dimers[i], 0]
                    for j in range(GAPS):
                        totals[j] += distances[dimers[i + gap + j]]
                    i += 1
                for j in range(GAPS):
                    if gap + j <= thetas.shape[1]:
                        thetas[row, gap + j - 1] = totals[j] / (n - gap - j)
                gap += GAPS


cdef aligned(array, dtype):
    """A copy that starts on a cache line, so that no vector load straddles two."""
    size = array.size * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    copy = raw[-raw.ctypes.data % 64:][:size].view(dtype).reshape(array.shape)
    copy[...] = array
    return copy


@cython.final
cdef class RbfKernel:
    """The decision function of one RBF member; piscan.scoring.rbf prepares its tables."""

    cdef int k, lam
    cdef double weight, gamma, intercept, coefficient_sum, centre_norm, gradient_at_centre
    cdef double max_count_norm, max_z_squared
    cdef Py_ssize_t n_support
    cdef bint sparse, paired  # how the k-mer counts are laid out: see scoring/rbf.py
    cdef const uint8_t[:, :, ::1] rows
    cdef const uint32_t[:, ::1] starts
    cdef const uint8_t[::1] lanes
    cdef const double[:, :, ::1] terms  # tile, (coefficient, scale, shift, θ...), support vector
    cdef const float[:, :, ::1] terms32  # each group in the order that start_z takes its bytes
    cdef const double[::1] centre, gradient

    def __init__(
        self, k, lam, weight, gamma, intercept, n_support, counts, terms, centre, gradient,
        max_count_norm, max_z,
    ):
        self.k, self.lam, self.weight, self.gamma = k, lam, weight, gamma
        self.intercept, self.n_support = intercept, n_support
        self.sparse = isinstance(counts, tuple)
        if self.sparse:
            self.starts, self.lanes = counts
        else:
            self.rows, self.paired = aligned(counts, np.uint8), counts.shape[1] > 4 ** k
        self.terms = aligned(terms, np.float64)
        by_byte = terms.reshape(-1, WORDS, 4).transpose(0, 2, 1).reshape(terms.shape)
        self.terms32 = aligned(by_byte, np.float32)
        self.centre, self.gradient = centre, gradient
        self.max_count_norm, self.max_z_squared = max_count_norm, max_z * max_z
        self.coefficient_sum = terms[:, 0].sum()
        self.centre_norm = centre[:4 ** k] @ centre[:4 ** k]
        self.gradient_at_centre = gradient @ centre

    def decide(
        self,
        const uint8_t[::1] codes,
        const int64_t[::1] offsets,
        const double[:, ::1] thetas,
        const int64_t[::1] order,
        double[::1] decisions,
    ):
        """Score sequences of 19 to 40 nt in this order, given at least their first λ θ terms."""
        cdef Query queries[BLOCK]
        cdef uint8_t tally[MAX_KMERS]
        cdef Py_ssize_t first = 0, n, i, row, tile, line
        with nogil:
            memset(tally, 0, sizeof(tally))
            while first < decisions.shape[0]:
                n = min(<Py_ssize_t>BLOCK, decisions.shape[0] - first)
                for i in range(n):
                    row = order[first + i]
                    self.prepare(
                        &queries[i], &codes[offsets[row]],
                        offsets[row + 1] - offsets[row], &thetas[row, 0], tally,
                    )
                for tile in range(self.terms.shape[0]):
                    for i in range(n):
                        if tile == 0 and first + n + i < decisions.shape[0]:
                            row = order[first + n + i]  # of the next block
                            prefetch(&codes[offsets[row]])
                            for line in range(0, self.lam + 7, 8):
                                prefetch(&thetas[row, 0] + line)
                        self.add_remainder(&queries[i], tile)
                for i in range(n):
                    decisions[order[first + i]] = self.intercept + self.finish(&queries[i])
                first += n

    cdef inline void prepare(
        self, Query *query, const uint8_t *bases, Py_ssize_t length, const double *thetas,
        uint8_t *tally,
    ) noexcept nogil:
        """Work out all that needs no loop over support vectors. `tally` is zero, and stays so."""
        cdef const double *centre = &self.centre[0]
        cdef const double *gradient = &self.gradient[0]
        cdef Py_ssize_t n_kmers = list_kmers(bases, length, self.k, query.kmers)
        cdef Py_ssize_t i, columns = 1 << 2 * self.k, count_norm = n_kmers
        cdef double theta_sum = 0, on_centre = 0, on_gradient = 0, term
        cdef uint32_t kmer
        for i in range(n_kmers):
            kmer = query.kmers[i]
            on_centre += centre[kmer]
            on_gradient += gradient[kmer]
            count_norm += 2 * tally[kmer]
            tally[kmer] += 1
        for i in range(n_kmers):
            tally[query.kmers[i]] = 0
        query.kmers[n_kmers] = END_MARK
        if self.paired:
            for i in range(n_kmers >> 1):
                kmer = query.kmers[2 * i] << 2 | query.kmers[2 * i + 1] & 3
                query.kmers[i] = columns + kmer
            query.kmers[n_kmers >> 1] = query.kmers[n_kmers & ~1]
            query.kmers[(n_kmers >> 1) + 1] = END_MARK
        for i in range(self.lam):
            theta_sum += thetas[i]

        cdef double share = 1 / (1 + self.weight * theta_sum)
        cdef double per_kmer = share / n_kmers
        cdef double spread = per_kmer * (per_kmer * count_norm - 2 * on_centre) + self.centre_norm
        on_gradient *= per_kmer
        for i in range(4):
            query.thetas[self.lam + i] = 0
        for i in range(self.lam):
            term = share * self.weight * thetas[i]
            on_gradient += term * gradient[columns + i]
            term -= centre[columns + i]
            spread += term * term
            query.thetas[i] = 2 * self.gamma * term
        query.scale = 2 * self.gamma * per_kmer
        query.shift = -query.scale * on_centre
        query.exponent = -self.gamma * spread
        query.linear = self.coefficient_sum + on_gradient - self.gradient_at_centre
        query.remainder = query.largest = 0
        # By Cauchy-Schwarz, below this no count of shared k-mers overflows a byte.
        query.overflows = count_norm * self.max_count_norm >= 256 * 256

    cdef inline void add_remainder(self, Query *query, Py_ssize_t tile) noexcept nogil:
        """One tile's share of the remainder, by its series in float32."""
        cdef uint32_t shared[TILE >> 2]
        cdef float zs[TILE]
        cdef const float *terms = &self.terms32[tile, 0, 0]
        cdef Py_ssize_t i, left = self.n_support - tile * TILE
        cdef Py_ssize_t groups = min(<Py_ssize_t>TILE, left + GROUP - 1) // GROUP
        if self.sparse:
            sum_lanes(&self.starts[tile, 0], &self.lanes[0], query.kmers, <uint8_t *>shared)
        elif groups <= 2:
            sum_rows(&self.rows[tile, 0, 0], query.kmers, 2 * GROUP, <uint8_t *>shared)
        else:
            sum_rows(&self.rows[tile, 0, 0], query.kmers, TILE, <uint8_t *>shared)
        if self.lam <= 1:
            start_z(query, shared, terms, groups, 1, zs)
        else:
            start_z(query, shared, terms, groups, 5, zs)
        for i in range(5, self.lam, 4):
            add_four_thetas(&query.thetas[i], terms + (3 + i) * TILE, groups, zs)
        add_series(query, terms, zs, groups)

    cdef inline double finish(self, const Query *query) noexcept nogil:
        if query.overflows or query.largest > self.max_z_squared:
            return self.sum_in_float64(query)
        return exp(query.exponent) * (query.linear + query.remainder / 720)

    cdef double sum_in_float64(self, const Query *query) noexcept nogil:
        """The plain kernel sum, for queries too far from the centre for the series."""
        cdef uint16_t shared[TILE]
        cdef double zs[TILE]
        cdef const double *terms
        cdef Py_ssize_t tile, i, s
        cdef double total = 0
        for tile in range(self.terms.shape[0]):
            terms = &self.terms[tile, 0, 0]
            if self.sparse:
                sum_lanes(&self.starts[tile, 0], &self.lanes[0], query.kmers, &shared[0])
            else:
                sum_rows(&self.rows[tile, 0, 0], query.kmers, TILE, &shared[0])
            for s in range(TILE):
                zs[s] = (
                    query.scale * terms[TILE + s] * shared[s] + query.shift + terms[2 * TILE + s]
                )
            for i in range(self.lam):
                for s in range(TILE):
                    zs[s] += query.thetas[i] * terms[(3 + i) * TILE + s]
            for s in range(min(<Py_ssize_t>TILE, self.n_support - tile * TILE)):
                total += terms[s] * exp_of_negative(zs[s] + query.exponent)
        return total
