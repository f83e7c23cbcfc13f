"""A sequence as a weighted list of rows of a table, and the sum of those rows."""

from libc.stdint cimport int32_t, int64_t, uint8_t

cdef extern from *:
    """typedef float Row __attribute__((vector_size(16), aligned(4)));"""
    ctypedef float Row  # KINDS floats in one register, which C adds and scales as it does one

cpdef enum:
    MAX_K = 6
    HEAD = 12  # dinucleotides at the 5' end whose places count
    TAIL = 4  # and at the 3' end
    THETAS = 5
    KINDS = 4  # the table's columns
    SHORTEST = 19  # MIN_LENGTH and MAX_LENGTH of sequences.py
    LONGEST = 40
    # The rows: 1-mers to MAX_K-mers; place × dinucleotide; length × place × dinucleotide; θ.
    HEAD_ROWS = ((4 << 2 * MAX_K) - 4) // 3
    TAIL_ROWS = HEAD_ROWS + HEAD * 16
    THETA_ROWS = TAIL_ROWS + (LONGEST - SHORTEST + 1) * TAIL * 16
    ROWS = THETA_ROWS + THETAS
    MAX_TERMS = LONGEST + HEAD + TAIL + THETAS


cdef inline int list_terms(
    const uint8_t *bases, int length, const double *thetas, int32_t *rows, float *values
) noexcept nogil:
    """Each base stands for the longest k-mer that ends on it, and so for the shorter ones."""
    cdef int i, n = 0, kmer = 0, first_row = 0
    cdef int tail_row = TAIL_ROWS + (length - SHORTEST) * TAIL * 16
    cdef float share = <float>1 / length
    for i in range(length):
        kmer = (kmer << 2 | bases[i]) & ((1 << 2 * MAX_K) - 1)
        if 0 < i < MAX_K:
            first_row += 1 << 2 * i
        rows[n], values[n] = first_row + kmer, share
        n += 1
    for i in range(HEAD):
        rows[n], values[n] = HEAD_ROWS + 16 * i + 4 * bases[i] + bases[i + 1], 1
        n += 1
    for i in range(TAIL):
        rows[n] = tail_row + 16 * i + 4 * bases[length - 2 - i] + bases[length - 1 - i]
        values[n] = 1
        n += 1
    for i in range(THETAS):
        rows[n], values[n] = THETA_ROWS + i, thetas[i]
        n += 1
    return n


def fill_terms(
    const uint8_t[::1] codes,
    const int64_t[::1] offsets,
    const double[:, ::1] thetas,
    int32_t[:, ::1] rows,
    float[:, ::1] values,
):
    """Write each sequence's terms at the start of a line that is MAX_TERMS long."""
    cdef Py_ssize_t i
    for i in range(rows.shape[0]):
        list_terms(
            &codes[offsets[i]], offsets[i + 1] - offsets[i], &thetas[i, 0],
            &rows[i, 0], &values[i, 0],
        )


def sum_rows(
    const uint8_t[::1] codes,
    const int64_t[::1] offsets,
    const double[:, ::1] thetas,
    const float[:, ::1] table,
    double[:, ::1] sums,
):
    """Write each sequence's sums down a column."""
    cdef int32_t[MAX_TERMS] rows
    cdef float[MAX_TERMS] values
    cdef Row total
    cdef const Row *weights = <const Row *>&table[0, 0]
    cdef Py_ssize_t i, term, kind
    cdef int n
    with nogil:
        for i in range(sums.shape[1]):
            n = list_terms(
                &codes[offsets[i]], offsets[i + 1] - offsets[i], &thetas[i, 0], rows, values
            )
            total = weights[rows[0]] * values[0]
            for term in range(1, n):
                total += weights[rows[term]] * values[term]
            for kind in range(sums.shape[0]):
                sums[kind, i] = (<float *>&total)[kind]
