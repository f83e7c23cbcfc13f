# One record of a BAM file.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from piscan._records cimport hash_bytes


cdef enum:
    PAIRED = 0x1
    UNMAPPED = 0x4
    REVERSE = 0x10
    FIRST_MATE = 0x40
    LAST_MATE = 0x80
    SECONDARY = 0x100
    SUPPLEMENTARY = 0x800

cdef enum:  # CIGAR operations, and sets of them as bits
    HARD_CLIP = 5
    IN_READ = 0b110110011
    CLIPS = 0b000110000
    IN_REFERENCE = 0b110001101

cdef packed struct Alignment:  # then its name, CIGAR, bases, qualities and tags
    uint32_t size
    int32_t reference, start
    uint8_t name_size, mapping_quality
    uint16_t bin, cigar_size, flag
    uint32_t length
    int32_t mate_reference, mate_start, template_length

cdef struct Tags:
    int64_t hits  # NH, or 0
    int64_t share  # ShortStack's XW, or -1
    uint64_t read_group  # a hash of RG


cdef inline uint32_t load32(const uint8_t *data) noexcept nogil:
    cdef uint32_t word
    memcpy(&word, data, 4)
    return word


cdef inline int64_t integer_value(uint8_t type, const uint8_t *value) noexcept nogil:
    """-1 if the tag holds something else."""
    if type == c"c" or type == c"C":
        return <int8_t>value[0] if type == c"c" else <int64_t>value[0]
    if type == c"s" or type == c"S":
        return value[0] | (<int8_t>value[1] if type == c"s" else <int16_t>value[1]) * 256
    if type == c"i" or type == c"I":
        return <int32_t>load32(value) if type == c"i" else <int64_t>load32(value)
    return -1


cdef inline int value_size(uint8_t type) noexcept nogil:
    """0 if it has no fixed size."""
    if type == c"C" or type == c"c" or type == c"A":
        return 1
    if type == c"S" or type == c"s":
        return 2
    return 4 if type == c"I" or type == c"i" or type == c"f" else 8 if type == c"d" else 0


cdef inline bint read_tags(const uint8_t *at, const uint8_t *end, Tags *tags) noexcept nogil:
    """Whether they are well formed."""
    cdef const uint8_t *value
    cdef int64_t size
    tags[0] = Tags(0, -1, 0)
    while end - at >= 4:
        value, size = at + 3, value_size(at[2])
        if at[2] == c"Z" or at[2] == c"H":
            size = 1  # most are too short to be worth a call of memchr
            while size <= end - value and value[size - 1]:
                size += 1
        elif at[2] == c"B" and end - value >= 5:
            size = 5 + <int64_t>value_size(value[0]) * load32(value + 1)
        if not 0 < size <= end - value:
            return False
        if at[0] == c"N" and at[1] == c"H":
            tags.hits = integer_value(at[2], value)
        elif at[0] == c"X" and at[1] == c"W":
            tags.share = integer_value(at[2], value)
        elif at[0] == c"R" and at[1] == c"G":
            tags.read_group = hash_bytes(value, size, 0)
        at = value + size
    return at == end


cdef inline bint is_shortstack_name(const uint8_t *name, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(length - 2):
        if name[i] == c"_" and name[i + 1] == c"C" and name[i + 2] == c"d":
            return True
    return False


cdef inline bint is_second_mate(int flag) noexcept nogil:
    return flag & (PAIRED | FIRST_MATE | LAST_MATE) == PAIRED | LAST_MATE
