# The inner loops of _kernels.pyx: one query against one tile of support vectors.

from libc.math cimport fmax, fmaxf
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

cdef enum:
    END_MARK = 4096  # follows a query's last k-mer
    MAX_BASES = 40  # in a scored sequence
    MAX_THETAS = 44  # more than MAX_BASES allows, and padding
    TILE = 256  # support vectors whose byte sums fit in vector registers
    GROUP = 32  # support vectors in one round of the float32 loops
    WORDS = 8  # 32-bit words that hold a group's byte sums
    RUN = 16  # the longest list of lanes that is copied in one move

cdef struct Query:
    # Against support vector s: z = scale * scale_s * shared k-mers + shift + shift_s + θ·θ_s
    uint32_t kmers[MAX_BASES + 1]
    double scale, shift
    double thetas[MAX_THETAS]
    double exponent  # −γ |x − centre|²
    double linear  # the sum of coefficient × (1 + z)
    double remainder  # 720 times the sum of coefficient × (e^z − 1 − z)
    float largest  # z²
    bint overflows


ctypedef fused total_t:
    uint8_t
    uint16_t


cdef inline void sum_rows(
    const uint8_t *counts, const uint32_t *kmers, Py_ssize_t width, total_t *shared
) noexcept nogil:
    """The dot products of a query's k-mer counts with those of a tile of support vectors."""
    cdef const uint8_t *row = counts + <Py_ssize_t>kmers[0] * TILE
    cdef const uint8_t *second = counts + <Py_ssize_t>kmers[1] * TILE
    cdef Py_ssize_t s
    for s in range(width):
        shared[s] = row[s] + second[s]
    kmers += 2
    # An end mark, not a count: GCC fuses rounds of a counted loop, then fails to vectorise them.
    while kmers[0] != END_MARK:
        row = counts + <Py_ssize_t>kmers[0] * TILE
        for s in range(width):
            shared[s] += row[s]
        kmers += 1


cdef inline void sum_lanes(
    const uint32_t *starts, const uint8_t *lanes, const uint32_t *kmers, total_t *shared
) noexcept nogil:
    """The same from sparse counts. Gathering the short lists first spares a branch on each."""
    cdef uint8_t gathered[TILE + RUN]
    cdef Py_ssize_t i, start, end, n = 0
    for i in range(TILE):
        shared[i] = 0
    while kmers[0] != END_MARK:
        start, end = starts[kmers[0]], starts[kmers[0] + 1]
        if end - start > RUN or n > TILE:
            for i in range(start, end):
                shared[lanes[i]] += 1
        else:
            memcpy(gathered + n, lanes + start, RUN)
            n += end - start
        kmers += 1
    for i in range(n):
        shared[gathered[i]] += 1


cdef inline void start_z(
    const Query *query, const uint32_t *shared, const float *terms, Py_ssize_t groups,
    int n_thetas, float *zs,
) noexcept nogil:
    """z with its first θ terms. Shifting bytes out of words is cheaper than widening them."""
    cdef float scale = query.scale, shift = query.shift, z
    cdef float thetas[5]
    cdef Py_ssize_t group, byte, word, s, i
    cdef int count
    for i in range(n_thetas):
        thetas[i] = query.thetas[i]
    for group in range(groups):
        for word in range(WORDS):
            for byte in range(4):
                s = group * GROUP + byte * WORDS + word
                z = shift + terms[2 * TILE + s]
                for i in range(n_thetas):
                    z += thetas[i] * terms[(3 + i) * TILE + s]
                count = shared[group * WORDS + word] >> 8 * byte & 255
                zs[s] = z + scale * (terms[TILE + s] * count)


cdef inline void add_four_thetas(
    const double *thetas, const float *terms, Py_ssize_t groups, float *zs
) noexcept nogil:
    cdef float a = thetas[0], b = thetas[1], c = thetas[2], d = thetas[3]
    cdef Py_ssize_t s
    for s in range(groups * GROUP):
        zs[s] += (
            a * terms[s] + b * terms[TILE + s] + c * terms[2 * TILE + s] + d * terms[3 * TILE + s]
        )


cdef inline float series(float z) noexcept nogil:
    """720 (e^z − 1 − z) / z², to z^4."""
    cdef float c2 = 360, c3 = 120, c4 = 30, c5 = 6
    return c2 + z * (c3 + z * (c4 + z * (c5 + z)))


cdef inline void add_series(
    Query *query, const float *coefficients, const float *zs, Py_ssize_t groups
) noexcept nogil:
    cdef float front, back, total = 0, other_total = 0, largest = query.largest
    cdef Py_ssize_t s, half = groups * (GROUP >> 1)
    for s in range(half):  # two sums, so that neither waits on its last addition
        front, back = zs[s] * zs[s], zs[half + s] * zs[half + s]
        largest = fmaxf(largest, fmaxf(front, back))
        total += coefficients[s] * front * series(zs[s])
        other_total += coefficients[half + s] * back * series(zs[half + s])
    query.remainder += total + other_total
    query.largest = largest


cdef inline double exp_of_negative(double x) noexcept nogil:
    """e^x as (e^(x/256))^256, good to 13 digits. Unlike a call to libm, it vectorises."""
    cdef double t = fmax(x, -50) / 256, power = 1
    cdef int i
    for i in range(10, 0, -1):
        power = 1 + power * t * (1. / i)
    for _ in range(8):
        power *= power
    return power
