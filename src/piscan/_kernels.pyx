"""PseKNC features and RBF scoring. docs/paper-model.md derives the arithmetic."""

import numpy as np

from libc.math cimport exp, fmaxf
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

cdef enum:
    MAX_KMERS = 4096  # K = 6
    END_MARK = 4096
    MAX_BASES = 40  # in a scored sequence
    MAX_THETAS = 41  # the most that MAX_BASES allows, padded to 1 + 4n
    TILE = 256  # support vectors whose byte sums fit in vector registers
    BLOCK = 128  # queries scored against a tile while it is in cache

SUPPORT_TILE = TILE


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


cdef inline double theta(
    const uint32_t *dimers, Py_ssize_t n, Py_ssize_t gap, const double *distance
) noexcept nogil:
    """The mean distance between dinucleotides `gap` apart."""
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(n - gap):
        total += distance[dimers[i] * 16 + dimers[i + gap]]
    return total / (n - gap)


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
    """Write θ_1, θ_2, ... across each sequence's row."""
    cdef Py_ssize_t row, j, n
    with nogil:
        for row in range(thetas.shape[0]):
            n = list_kmers(&codes[offsets[row]], offsets[row + 1] - offsets[row], 2, &scratch[0])
            for j in range(thetas.shape[1]):
                thetas[row, j] = theta(&scratch[0], n, j + 1, &distance[0, 0])


ctypedef fused total_t:
    uint8_t
    uint16_t


cdef inline void sum_rows(
    const uint8_t *counts, const uint32_t *kmers, total_t *shared
) noexcept nogil:
    """The dot product of a query's k-mer counts with those of a tile of support vectors."""
    cdef const uint8_t *row = counts + <Py_ssize_t>kmers[0] * TILE
    cdef const uint8_t *second = counts + <Py_ssize_t>kmers[1] * TILE
    cdef Py_ssize_t s
    for s in range(TILE):
        shared[s] = row[s] + second[s]
    kmers += 2
    # An end mark, not a count: GCC fuses rounds of a counted loop, then fails to vectorise them.
    while kmers[0] != END_MARK:
        row = counts + <Py_ssize_t>kmers[0] * TILE
        for s in range(TILE):
            shared[s] += row[s]
        kmers += 1


cdef struct Query:
    # Against support vector s: z = scale * scale_s * shared k-mers + shift + shift_s + θ·θ_s
    uint32_t kmers[MAX_BASES + 1]
    Py_ssize_t n_kmers
    double scale, shift
    double thetas[MAX_THETAS]
    double exponent  # −γ |x − centre|²
    double linear  # the sum of coefficient × (1 + z)
    double remainder  # the sum of coefficient × (e^z − 1 − z)
    bint needs_float64


cdef aligned(array, dtype):
    """A copy that starts on a cache line, so that no vector load straddles two."""
    size = array.size * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    copy = raw[-raw.ctypes.data % 64:][:size].view(dtype).reshape(array.shape)
    copy[...] = array
    return copy


cdef class RbfKernel:
    """The decision function of one RBF member; piscan.scoring.rbf prepares its tables."""

    cdef int k, lam
    cdef double weight, gamma, intercept, coefficient_sum, centre_norm, gradient_at_centre
    cdef double max_count_norm, max_z_squared
    cdef Py_ssize_t n_support
    cdef const uint8_t[:, :, ::1] counts  # tile, k-mer, support vector
    cdef const double[:, :, ::1] terms  # tile, (coefficient, scale, shift, θ...), support vector
    cdef const float[:, :, ::1] terms32
    cdef const double[::1] centre, gradient

    def __init__(
        self, k, lam, weight, gamma, intercept, n_support, counts, terms, centre, gradient,
        max_count_norm, max_z,
    ):
        self.k, self.lam, self.weight, self.gamma = k, lam, weight, gamma
        self.intercept, self.n_support = intercept, n_support
        self.counts, self.terms = aligned(counts, "uint8"), terms
        self.terms32 = aligned(terms, "float32")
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
        double[::1] decisions,
    ):
        """Score sequences of at most 40 nt, given at least their first λ θ terms."""
        cdef Query queries[BLOCK]
        cdef uint8_t tally[MAX_KMERS]
        cdef Query *query
        cdef Py_ssize_t first = 0, n, i, row, tile
        with nogil:
            memset(tally, 0, sizeof(tally))
            while first < decisions.shape[0]:
                n = min(<Py_ssize_t>BLOCK, decisions.shape[0] - first)
                for i in range(n):
                    row = first + i
                    query = &queries[i]
                    query.n_kmers = list_kmers(
                        &codes[offsets[row]], offsets[row + 1] - offsets[row], self.k, query.kmers
                    )
                    self.prepare(query, &thetas[row, 0], tally)
                for tile in range(self.counts.shape[0]):
                    for i in range(n):
                        self.add_remainder(&queries[i], tile)
                for i in range(n):
                    query = &queries[i]
                    decisions[first + i] = self.intercept + (
                        self.sum_in_float64(query) if query.needs_float64
                        else exp(query.exponent) * (query.linear + query.remainder)
                    )
                first += n

    cdef inline void prepare(
        self, Query *query, const double *thetas, uint8_t *tally
    ) noexcept nogil:
        """Work out all that needs no loop over support vectors. `tally` is zero, and stays so."""
        cdef const double *centre = &self.centre[0]
        cdef const double *gradient = &self.gradient[0]
        cdef Py_ssize_t i, first_theta = 1 << 2 * self.k, count_norm = 0
        cdef double theta_sum = 0, on_centre = 0, on_gradient = 0, term
        cdef uint32_t kmer
        for i in range(query.n_kmers):
            kmer = query.kmers[i]
            count_norm += 2 * tally[kmer] + 1
            tally[kmer] += 1
            on_centre += centre[kmer]
            on_gradient += gradient[kmer]
        for i in range(query.n_kmers):
            tally[query.kmers[i]] = 0
        query.kmers[query.n_kmers] = END_MARK
        for i in range(self.lam):
            theta_sum += thetas[i]

        cdef double share = 1 / (1 + self.weight * theta_sum)
        cdef double per_kmer = share / query.n_kmers
        cdef double spread = per_kmer * (per_kmer * count_norm - 2 * on_centre) + self.centre_norm
        on_gradient *= per_kmer
        for i in range(self.lam):
            term = share * self.weight * thetas[i]
            on_gradient += term * gradient[first_theta + i]
            term -= centre[first_theta + i]
            spread += term * term
            query.thetas[i] = 2 * self.gamma * term
        for i in range(self.lam, self.terms.shape[1] - 3):
            query.thetas[i] = 0
        query.scale = 2 * self.gamma * per_kmer
        query.shift = -query.scale * on_centre
        query.exponent = -self.gamma * spread
        query.linear = self.coefficient_sum + on_gradient - self.gradient_at_centre
        query.remainder = 0
        # By Cauchy-Schwarz, below this no count of shared k-mers overflows a byte.
        query.needs_float64 = count_norm * self.max_count_norm >= 256 * 256

    cdef inline void add_remainder(self, Query *query, Py_ssize_t tile) noexcept nogil:
        """The hot loops: one tile's share of the remainder, by its series in float32."""
        cdef uint8_t shared[TILE]
        cdef float zs[TILE]
        cdef const float *terms = &self.terms32[tile, 0, 0]
        cdef const float *more
        cdef Py_ssize_t i, s
        cdef Py_ssize_t width = min(<Py_ssize_t>TILE, (self.n_support - tile * TILE + 31) & ~31)
        cdef float scale = query.scale, shift = query.shift, a = query.thetas[0], b, c, d
        cdef float z, square, total = 0, largest = 0
        cdef float c2 = 1 / 2., c3 = 1 / 6., c4 = 1 / 24., c5 = 1 / 120., c6 = 1 / 720.

        sum_rows(&self.counts[tile, 0, 0], query.kmers, &shared[0])
        for s in range(width):
            zs[s] = (
                scale * (terms[TILE + s] * shared[s]) + shift
                + terms[2 * TILE + s] + a * terms[3 * TILE + s]
            )
        for i in range(1, self.lam, 4):
            more = terms + (3 + i) * TILE
            a, b = query.thetas[i], query.thetas[i + 1]
            c, d = query.thetas[i + 2], query.thetas[i + 3]
            for s in range(width):
                zs[s] += (
                    a * more[s] + b * more[TILE + s]
                    + c * more[2 * TILE + s] + d * more[3 * TILE + s]
                )
        for s in range(width):
            z = zs[s]
            square = z * z
            largest = fmaxf(largest, square)
            total += terms[s] * square * (c2 + z * (c3 + z * (c4 + z * (c5 + z * c6))))
        query.remainder += total
        query.needs_float64 |= largest > self.max_z_squared

    cdef double sum_in_float64(self, const Query *query) noexcept nogil:
        """The plain kernel sum, for queries too far from the centre for the series."""
        cdef uint16_t shared[TILE]
        cdef double zs[TILE]
        cdef const double *terms
        cdef Py_ssize_t tile, i, s
        cdef double total = 0
        for tile in range(self.counts.shape[0]):
            terms = &self.terms[tile, 0, 0]
            sum_rows(&self.counts[tile, 0, 0], query.kmers, &shared[0])
            for s in range(TILE):
                zs[s] = (
                    query.scale * terms[TILE + s] * shared[s] + query.shift + terms[2 * TILE + s]
                )
            for i in range(self.lam):
                for s in range(TILE):
                    zs[s] += query.thetas[i] * terms[(3 + i) * TILE + s]
            for s in range(min(<Py_ssize_t>TILE, self.n_support - tile * TILE)):
                total += terms[s] * exp(zs[s] + query.exponent)
        return total
