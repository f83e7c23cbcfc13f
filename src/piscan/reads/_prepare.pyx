"""Turns parsed records, in place, into reads that can be counted."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memmove

from piscan._records cimport Record, Records, bases_of, hash_bytes, load64, mix, name_of
from piscan.reads._names cimport count_in, skip, word_end

cdef enum:
    MIN_OVERLAP = 3
    BASES_PER_ERROR = 10


cdef class Adapter:
    """Finds a 3' adapter of up to 64 nt, whole or cut by the read's end, with one error in ten."""

    cdef bytes sequence
    cdef const uint8_t *bases
    cdef Py_ssize_t length
    cdef uint64_t[256] matches  # by letter, a bit for each base that it matches, from the 3' end

    def __init__(self, str sequence):
        self.sequence = sequence.encode()[:64]
        self.bases, self.length = self.sequence, len(self.sequence)
        for bit, base in enumerate(reversed(sequence[:64])):
            for letter in "ACGTN" if base == "N" else base:
                self.matches[ord(letter)] |= 1 << bit

    cdef inline Py_ssize_t find(self, const uint8_t *read, Py_ssize_t length) noexcept nogil:
        """Where the adapter starts, or `length`."""
        cdef Py_ssize_t i
        cdef uint64_t seed
        if self.length >= 8:
            seed = load64(self.bases)
            for i in range(length - 7):
                if load64(read + i) == seed:
                    if memcmp(read + i, self.bases, min(self.length, length - i)) == 0:
                        return i
                    break
        return self.find_with_errors(read, length)

    cdef Py_ssize_t find_with_errors(self, const uint8_t *read, Py_ssize_t length) noexcept nogil:
        """Myers's bit-parallel edit distance, run from the 3' end so that it yields starts."""
        # Starting from a column of zeros lets the adapter's tail hang over the end for free.
        cdef uint64_t rises = 0, falls = 0, equal, down, across, gains, losses
        cdef Py_ssize_t i, overlap, score, errors = 0, best = length, best_score = -64
        cdef int top = self.length - 1
        for i in range(length - 1, -1, -1):
            equal = self.matches[read[i]]
            down = equal | falls
            across = (((equal & rises) + rises) ^ rises) | equal
            gains, losses = falls | ~(across | rises), rises & across
            errors += <Py_ssize_t>(gains >> top & 1) - <Py_ssize_t>(losses >> top & 1)
            rises, falls = losses << 1 | ~(down | gains << 1), gains << 1 & down
            overlap = min(self.length, length - i)
            if errors * BASES_PER_ERROR <= overlap and overlap >= MIN_OVERLAP:
                # A sequencer misreads a base far more often than it adds or drops one.
                score = 2 * overlap - 4 * errors - 3 * (self.mismatches(read + i, overlap) > errors)
                if score >= best_score or best - i > self.length // 2:
                    best, best_score = i, score
        return best

    cdef inline Py_ssize_t mismatches(self, const uint8_t *read, Py_ssize_t length) noexcept nogil:
        cdef Py_ssize_t i, count = 0
        for i in range(length):
            count += not self.matches[read[i]] >> (self.length - 1 - i) & 1
        return count

    def starts(self, Records records, int64_t[::1] found):
        cdef Py_ssize_t i
        for i in range(min(records.size, found.shape[0])):
            found[i] = self.find(bases_of(records.items[i]), records.items[i].length)


cdef class Preparer:
    """Takes the count from the header, keeps the header's first word, trims and hashes."""

    cdef Adapter adapter
    cdef Py_ssize_t cut_5, cut_3
    cdef bytes marker
    cdef bint in_second_word

    def __init__(self, adapter, cut_5, cut_3, marker, in_second_word):
        self.adapter = Adapter(adapter) if adapter else None
        self.cut_5, self.cut_3 = cut_5, cut_3
        self.marker = None if marker is None else marker.encode()
        self.in_second_word = in_second_word

    def prepare(self, Records records, uint64_t first_position):
        """Return the reads, those with the adapter, the position after the last record, the
        least count, and the index of the first header that lacks its count or -1.
        """
        cdef bint counted = self.marker is not None, has_adapter = self.adapter is not None
        cdef bytes marker_bytes = self.marker or b""
        cdef const uint8_t *marker = marker_bytes
        cdef Py_ssize_t marker_size = len(marker_bytes), uncounted = -1
        cdef Py_ssize_t i, name, name_end, end, start
        cdef uint64_t count, hash, reads = 0, with_adapter = 0, end_position = 0, least = 1
        cdef Record *record
        cdef uint8_t *header
        cdef uint8_t *bases
        with nogil:
            for i in range(records.size):
                record = records.items[i]
                header, bases = name_of(record), bases_of(record)
                name = skip(header, 0, record.name_length, True)
                name_end = word_end(header, name, record.name_length)
                if record.count == 0:
                    count = 1
                    if counted and not count_in(
                        header, record.name_length, marker, marker_size, self.in_second_word, &count
                    ):
                        uncounted = i if uncounted < 0 else uncounted
                    record.count = count

                end = record.length
                if has_adapter:
                    end = self.adapter.find(bases, end)
                    with_adapter += record.count if end < record.length else 0
                start = min(self.cut_5, end)
                record.length = max(end - self.cut_3 - start, 0)
                hash = hash_bytes(bases + start, record.length, 0)
                if start or name_end - name != record.name_length:
                    record.name_length = name_end - name
                    if name:
                        memmove(header, header + name, record.name_length)
                    memmove(bases_of(record), bases + start, record.length)

                record.position += first_position
                end_position = max(end_position, record.position + 1)
                reads, least = min(reads + record.count, 1ull << 63), min(least, record.count)
                record.hash = hash ^ hash >> 32
                if record.read_key:  # reads that share a name but not a sequence are two
                    record.read_key = mix(record.read_key, hash) | 1ull << 63
        return reads, with_adapter, end_position, least, uncounted
