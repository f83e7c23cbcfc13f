"""Which instruction levels this CPU runs."""

cdef extern from *:
    """
    #ifdef __x86_64__
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    #define HAS_AVX2 (HAS("avx2") && HAS("fma") && HAS("bmi2"))
    #define HAS_AVX512 (HAS("avx512f") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl"))
    """
    bint HAS_AVX2
    bint HAS_AVX512


def levels():
    """The levels available here, slowest first."""
    found = ["baseline"]
    if HAS_AVX2:
        found.append("avx2")
        if HAS_AVX512:
            found.append("avx512")
    return found
