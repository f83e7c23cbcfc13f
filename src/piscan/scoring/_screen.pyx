"""A set of hashed k-mers, each with a label from 0 to 7, and the search for reads in it.

`slots` is an open-addressed table of fingerprints. `sieve` is a Bloom filter, which turns away
nearly every absent k-mer before the table is touched. It also holds seeds, two thirds of a k-mer
each. One changed base leaves a seed whole, so a few absent seeds rule out all of a read's k-mers
and their neighbours.
"""

from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from piscan._memory cimport prefetch

cdef extern from *:
    int lowest_bit "__builtin_ctzll"(uint64_t bits) nogil

cpdef enum:
    K = 18

cdef enum:
    LABEL_MASK = 7
    ABSENT = -1
    BATCH = 3 * K  # a k-mer's neighbours, and the most k-mers that a read may have
    THIRD = K // 3
    SEED = 2 * THIRD
    MAX_SEEDS = 4 + BATCH // (THIRD + 1)
    GROUP = 64  # reads whose seeds are fetched from memory together

cdef uint64_t KMER_MASK = (<uint64_t>1 << 2 * K) - 1
cdef uint64_t THIRD_MASK = (1 << 2 * THIRD) - 1, SEED_MASK = (1 << 2 * SEED) - 1

cdef uint64_t[54] CHANGES = [int(by) << 2 * i for i in reversed(range(K)) for by in (1, 2, 3)]
cdef uint64_t[1024] PATTERNS  # of up to five bits


cdef void fill_patterns() noexcept:
    cdef uint64_t i, state = 1
    for i in range(5 * 1024):
        state = scatter(state) + 1
        PATTERNS[i // 5] |= <uint64_t>1 << (state >> 58)


fill_patterns()


cdef struct Table:
    const uint64_t *sieve
    const uint32_t *slots
    uint64_t words, size


cdef inline uint64_t scatter(uint64_t kmer) noexcept nogil:
    return kmer * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t place(uint64_t hashed, uint64_t size) noexcept nogil:
    return (hashed >> 32) * size >> 32


cdef inline uint64_t sieve_bits(uint64_t hashed) noexcept nogil:
    return PATTERNS[hashed >> 27 & 1023]


cdef inline uint32_t fingerprint(uint64_t hashed) noexcept nogil:
    return <uint32_t>(hashed << 4) | (LABEL_MASK + 1)  # never 0, which marks a free slot


cdef inline uint64_t find_slot(const Table *table, uint64_t hashed) noexcept nogil:
    """Where this k-mer is, or else the free slot where it would go."""
    cdef uint64_t at = place(hashed, table.size)
    while table.slots[at] and (table.slots[at] ^ fingerprint(hashed)) > LABEL_MASK:
        at = at + 1 if at + 1 < table.size else 0
    return at


cdef inline bint passes_sieve(const Table *table, uint64_t hashed) noexcept nogil:
    return sieve_bits(hashed) & ~table.sieve[place(hashed, table.words)] == 0


cdef inline int label_of(const Table *table, uint64_t hashed) noexcept nogil:
    cdef uint32_t slot = table.slots[find_slot(table, hashed)]
    return <int>(slot & LABEL_MASK) if slot else ABSENT


cdef inline uint64_t packed(const uint8_t *bases, int length) noexcept nogil:
    cdef uint64_t word = 0
    cdef int i
    for i in range(length):
        word = word << 2 | bases[i]
    return word


cdef inline uint64_t last_seed(uint64_t bases) noexcept nogil:
    return scatter(bases & SEED_MASK | <uint64_t>1 << 2 * K)


cdef inline uint64_t outer_seed(uint64_t kmer) noexcept nogil:
    """Without the middle third."""
    return scatter(kmer & ~(THIRD_MASK << 2 * THIRD) | <uint64_t>2 << 2 * K)


cdef inline int list_seeds(const uint8_t *read, int length, uint64_t *seeds) noexcept nogil:
    """One without each third of the first k-mer, then enough to put one in every later k-mer."""
    cdef uint64_t kmer = packed(read, K)
    cdef int start = THIRD, n = 3
    seeds[0], seeds[1], seeds[2] = last_seed(kmer), outer_seed(kmer), last_seed(kmer >> 2 * THIRD)
    while n == 3 or start < length - K:
        start = min(start + THIRD + 1, length - SEED)
        seeds[n] = last_seed(packed(read + start, SEED))
        n += 1
    return n


cdef int covering_label(
    const Table *table, uint64_t kmer, const uint8_t *read, int length, int needed, int *covered_to
) noexcept nogil:
    """The lowest label among the known k-mers of `kmer` + read[K:], if they cover enough."""
    cdef uint64_t[BATCH] hashes
    cdef uint64_t passed = 0  # as bits: no branch or address waits on a load, so the loads overlap
    cdef int i, label, lowest = LABEL_MASK, covered = 0
    for i in range(length - K + 1):
        hashes[i] = scatter(kmer)
        passed |= <uint64_t>passes_sieve(table, hashes[i]) << i
        kmer = (kmer << 2 | read[min(K + i, length - 1)]) & KMER_MASK
    covered_to[0] = 0
    while passed:
        i = lowest_bit(passed)
        passed &= passed - 1
        label = label_of(table, hashes[i])
        if label != ABSENT:
            lowest = min(lowest, label)
            covered += min(<int>K, K + i - covered_to[0])
            covered_to[0] = K + i
    return lowest if covered >= needed else ABSENT


cdef int match_read(
    const Table *table, const uint8_t *read, int length, int needed, int seeds
) noexcept nogil:
    """Try the read as it is, then with one base changed.

    That base must make the first k-mer a known one, or lie in or just after a later known k-mer.
    `seeds` has a bit for each of list_seeds that the sieve let through.
    """
    cdef uint64_t[BATCH] neighbours
    cdef uint8_t[BATCH + K] edited
    cdef uint64_t change, passed = 0, kmer = packed(read, K)
    cdef int i, third, _unused, label = ABSENT, end = 0, found = 0
    for third in range(3):
        if seeds >> third & 1:
            for i in range(3 * THIRD * third, 3 * THIRD * (third + 1)):
                passed |= <uint64_t>passes_sieve(table, scatter(kmer ^ CHANGES[i])) << i
    while passed:
        neighbours[found] = kmer ^ CHANGES[lowest_bit(passed)]
        prefetch(&table.slots[place(scatter(neighbours[found]), table.size)])
        passed &= passed - 1
        found += 1

    if seeds & ~0b110:  # each k-mer of the read holds one of the other seeds
        label = covering_label(table, kmer, read, length, needed, &end)
    for i in range(found):
        if label == ABSENT and label_of(table, scatter(neighbours[i])) != ABSENT:
            label = covering_label(table, neighbours[i], read, length, needed, &_unused)
    for i in range(K, min(end + 1, length)):
        for change in range(1, 4):
            if label == ABSENT:
                memcpy(edited, read, length)
                edited[i] ^= change
                label = covering_label(table, kmer, edited, length, needed, &_unused)
    return label


cdef void match_group(
    const Table *table, const uint8_t *codes, const int64_t *offsets, int size, int percent,
    int8_t *labels,
) noexcept nogil:
    cdef uint64_t seeds[GROUP * MAX_SEEDS]
    cdef int ends[GROUP + 1]
    cdef int i, j, length, found
    ends[0] = 0
    for i in range(size):
        length, ends[i + 1] = offsets[i + 1] - offsets[i], ends[i]
        if K <= length < K + BATCH:
            ends[i + 1] += list_seeds(codes + offsets[i], length, seeds + ends[i])
    for j in range(ends[size]):  # no branch waits on these loads, so they overlap
        seeds[j] = passes_sieve(table, seeds[j])
    for i in range(size):
        length, found = offsets[i + 1] - offsets[i], 0
        for j in range(ends[i + 1] - ends[i]):
            found |= seeds[ends[i] + j] << j
        labels[i] = ABSENT if not found else match_read(
            table, codes + offsets[i], length, (length * percent + 99) // 100, found
        )


cdef inline void add_to_sieve(uint64_t[::1] sieve, uint64_t hashed) noexcept:
    sieve[place(hashed, sieve.shape[0])] |= sieve_bits(hashed)


def insert(uint64_t[::1] sieve, uint32_t[::1] slots, const uint8_t[::1] codes, int label):
    """Add the k-mers that hold no code above 3; one already there keeps its label.

    The caller leaves a slot free. Returns how many were new.
    """
    cdef Table table = Table(&sieve[0], &slots[0], len(sieve), len(slots))
    cdef uint64_t at, hashed, kmer = 0
    cdef int64_t i, run = 0, added = 0
    for i in range(len(codes)):
        kmer = (kmer << 2 | codes[i] & 3) & KMER_MASK
        run = run + 1 if codes[i] < 4 else 0
        if run >= SEED:
            add_to_sieve(sieve, last_seed(kmer))
        if run >= K:
            hashed = scatter(kmer)
            at = find_slot(&table, hashed)
            if not slots[at]:
                slots[at] = fingerprint(hashed) | label
                add_to_sieve(sieve, hashed)
                add_to_sieve(sieve, outer_seed(kmer))
                added += 1
    return added


def match(
    const uint64_t[::1] sieve,
    const uint32_t[::1] slots,
    const uint8_t[::1] codes,
    const int64_t[::1] offsets,
    int percent,
    int8_t[::1] labels,
):
    """Label each read that known k-mers cover to `percent`, and give the others -1."""
    cdef Table table = Table(&sieve[0], &slots[0], len(sieve), len(slots))
    cdef Py_ssize_t first = 0, size = labels.shape[0]
    with nogil:
        while first < size:
            match_group(
                &table, &codes[0], &offsets[first], min(<Py_ssize_t>GROUP, size - first), percent,
                &labels[first],
            )
            first += GROUP
