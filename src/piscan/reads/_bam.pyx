"""Inflated BAM, in the two steps that _text.pyx describes."""

from array import array

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memmove

from piscan._memory cimport prefetch
from piscan._records cimport Record, Records, end_of, hash_bytes, mix, name_of
from piscan.reads._alignment cimport (
    HARD_CLIP, REVERSE, SECONDARY, SUPPLEMENTARY, UNMAPPED, Alignment, Tags,
    is_second_mate, is_shortstack_name, load32, read_tags,
)

from piscan.reads.faults import MAX_HEADER_BYTES, MAX_RECORD_BYTES, TOO_LARGE, BadInput, bad_record

cdef Py_ssize_t SLACK = 32

cdef enum:  # in the order of KINDS
    ALIGNED
    HARD_CLIPPED
    OTHER_ALIGNMENT
    SECOND_MATE
    NO_SEQUENCE
    N_KINDS

KINDS = ("aligned", "hard_clipped", "secondary_or_supplementary", "second_mate", "no_sequence")

# The two letters that a byte stands for, as stored and as their reverse complement.
STORED, COMPLEMENT = b"=ACMGRSVTWYHKDBN", b"=TGKCYSBAWRDMHVN"
FORWARD = [STORED[i // 2 >> (0 if i % 2 else 4) & 15] for i in range(512)]
BACKWARD = [COMPLEMENT[i // 2 >> (4 if i % 2 else 0) & 15] for i in range(512)]
cdef uint8_t[1024] LETTERS = FORWARD + BACKWARD


cdef inline void write_bases(
    const uint8_t *packed, Py_ssize_t length, bint reverse, uint8_t *to
) noexcept nogil:
    """May overwrite one byte before the bases, and SLACK after them."""
    # Without a branch on the strand or the exact length, which the CPU could not foresee.
    cdef Py_ssize_t i, size = (length + 1) // 2, step = 1 - 2 * reverse
    cdef const uint8_t *letters = LETTERS + 512 * reverse
    packed += reverse * (size - 1)
    to -= reverse & length
    for i in range((size + 15) & ~15 if length >= 16 else size):  # stays within the record
        memcpy(to + 2 * i, letters + 2 * packed[i * step], 2)


cdef inline bint is_hard_clipped(const uint8_t *cigar, Py_ssize_t size) noexcept nogil:
    return size and (cigar[0] & 15 == HARD_CLIP or cigar[4 * size - 4] & 15 == HARD_CLIP)


cdef class BamParser:
    cdef uint64_t lane
    cdef bint use_shares, in_reference
    cdef bytes carry
    cdef int64_t header_bytes, to_skip, references_left
    cdef uint64_t name_hash
    cdef readonly Py_ssize_t records
    cdef readonly object references  # a hash of each one's name

    def __init__(self, lane, use_shares):
        self.lane, self.use_shares = lane, use_shares
        self.carry, self.references = b"", array("Q")
        self.to_skip, self.references_left = 4, -2  # the magic, then two lengths to read first

    cdef Py_ssize_t skip_header(self, const uint8_t *data, Py_ssize_t size) except -1:
        """Return how many of these bytes belong to the header."""
        cdef Py_ssize_t used = 0, step
        cdef int64_t value
        while True:
            step = min(self.to_skip, size - used)
            if self.in_reference:
                self.hash_reference(data + used, step)
            used += step
            self.to_skip -= step
            if self.to_skip or not self.references_left or size - used < 4:
                return used
            value = load32(data + used)
            used += 4
            if self.references_left == -2:
                self.to_skip, self.references_left = value, -1
            elif self.references_left == -1:
                self.references_left = value
            else:
                self.to_skip, self.references_left = value + 4, self.references_left - 1
                self.in_reference, self.name_hash = True, 0
            self.header_bytes += 4 + self.to_skip
            if self.header_bytes + 8 * self.references_left > MAX_HEADER_BYTES:
                raise BadInput("the BAM header is damaged, or larger than the limit of 1 GiB")

    cdef hash_reference(self, const uint8_t *data, Py_ssize_t size):
        """Take the next bytes of a reference's entry: its name, then four for its length."""
        for letter in data[:max(min(size, self.to_skip - 4), 0)]:
            self.name_hash = mix(self.name_hash, letter)
        if size == self.to_skip:
            self.references.append(self.name_hash)
            self.in_reference = False

    def frame(self, block, bint final):
        cdef bytes data = self.carry + block
        cdef const uint8_t *text = data
        cdef Py_ssize_t size = len(data), start = self.skip_header(text, size)
        cdef Py_ssize_t used = start, found = 0, limit = MAX_RECORD_BYTES, record_size = 36
        cdef bint in_header = self.to_skip or self.references_left
        with nogil:
            while not in_header and size - used >= 4:
                prefetch(text + used + 1024)
                record_size = 4 + <Py_ssize_t>load32(text + used)
                if not <Py_ssize_t>sizeof(Alignment) <= record_size <= min(limit, size - used):
                    break
                used += record_size
                found += 1
        if not <Py_ssize_t>sizeof(Alignment) <= record_size <= limit:
            raise bad_record(self.records + found, f"it is damaged, or {TOO_LARGE}")
        if final and in_header:
            raise BadInput("the file ends in the middle of its header")
        if final and used < size:
            raise bad_record(self.records + found, "the file ends in the middle of this record")
        frame = data, start, found, self.records
        self.carry = data[used:]
        self.records += found
        return frame

    def extract(self, frame):
        cdef bytes data
        cdef Py_ssize_t start, size, first, i, kept = 0
        data, start, size, first = frame
        cdef uint8_t[::1] memory = np.empty(len(data) + SLACK, np.uint8)
        cdef uint64_t[::1] addresses = np.empty(size, np.uint64)
        cdef int64_t[::1] kinds = np.zeros(N_KINDS, np.int64)
        cdef const uint8_t *at = <const uint8_t *>data + start
        cdef Record *record = <Record *>&memory[0]
        cdef int outcome = 0
        with nogil:
            for i in range(size):
                outcome = self.extract_one(<Alignment *>at, record, &kinds[0])
                if outcome < 0:
                    break
                if outcome:
                    record.position = first + i
                    addresses[kept] = <uint64_t>record
                    record = <Record *>end_of(record)
                    kept += 1
                at += 4 + load32(at)
        if outcome < 0:
            raise bad_record(first + i, "its fields do not add up to its size")
        return Records(addresses[:kept], memory), dict(zip(KINDS, kinds))

    cdef inline int extract_one(
        self, const Alignment *alignment, Record *record, int64_t *kinds
    ) noexcept nogil:
        """1 if a read was written, 0 if this record is none, -1 if it is damaged."""
        cdef const uint8_t *name = <uint8_t *>alignment + sizeof(Alignment)
        cdef const uint8_t *cigar = name + alignment.name_size
        cdef const uint8_t *packed = cigar + 4 * alignment.cigar_size
        cdef const uint8_t *end = <uint8_t *>alignment + 4 + alignment.size
        cdef int64_t length = alignment.length, name_length = alignment.name_size - 1
        cdef int flag = alignment.flag
        cdef Tags tags
        if name_length < 0 or (length + 1) // 2 + length > end - packed:
            return -1
        if not read_tags(packed + (length + 1) // 2 + length, end, &tags):
            return -1

        cdef bint has_share = (
            tags.share >= 0 and self.use_shares and is_shortstack_name(name, name_length)
        )
        if (tags.share == 0) if has_share else (flag & (SECONDARY | SUPPLEMENTARY) != 0):
            kinds[OTHER_ALIGNMENT] += 1
            return 0
        if is_second_mate(flag):
            kinds[SECOND_MATE] += 1
            return 0
        if length == 0:
            kinds[NO_SEQUENCE] += 1
            return 0
        kinds[ALIGNED] += not flag & UNMAPPED
        kinds[HARD_CLIPPED] += is_hard_clipped(cigar, alignment.cigar_size)

        if name_length == 1 and name[0] == c"*":
            name_length = 0
        write_bases(packed, length, flag & REVERSE != 0, name_of(record) + name_length)
        record[0] = Record(0, tags.share if has_share else 0, 0, 0, length, name_length)
        memmove(name_of(record), name, name_length)  # GCC would inline memcpy, slowly
        if name_length and not (has_share or tags.hits == 1 or flag & UNMAPPED):
            record.read_key = hash_bytes(name, name_length, self.lane ^ tags.read_group) | 1
        return 1
