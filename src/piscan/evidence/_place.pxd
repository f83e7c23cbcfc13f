# A place is where an alignment lies, in 64 bits that sort along the genome:
# reference (25 bits), 5' position (32), strand (1), span (6).
# A weight is a whole number of UNITs, so that a sum is the same in any order.

from libc.stdint cimport uint64_t


cdef enum:
    POSITION_SHIFT = 7
    REFERENCE_SHIFT = 39
    MINUS = 64
    SPAN = 63
    # A spliced alignment's ends are too far apart for one place, so each gets its own.
    ONLY_5_PRIME = 0
    ONLY_3_PRIME = 63
    HALO = 128  # alignments whose 5' ends are this far apart form no pair
    WINDOW_BITS = 13
    BINS = 256
    UNIT = 720720 * 256  # every number of hits up to 16 divides it


cdef inline uint64_t window_of(uint64_t place) noexcept nogil:
    return place >> POSITION_SHIFT + WINDOW_BITS


cdef inline uint64_t bin_of(uint64_t place) noexcept nogil:
    """Neighbouring windows go to different bins."""
    return (window_of(place) + 97 * (place >> REFERENCE_SHIFT)) % BINS


cdef inline uint64_t capped_sum(uint64_t a, uint64_t b) noexcept nogil:
    return a + b if a + b >= a else ~0ull
