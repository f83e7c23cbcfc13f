"""Recognises the 3' adapter, known or not, in a sample of reads."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from piscan._records import Records
from piscan.reads._prepare import Adapter
from piscan.reads.kits import KITS, OTHER_ADAPTERS, POLY_A
from piscan.sequences import MAX_LENGTH

KNOWN = tuple(dict.fromkeys([*(k.adapter for k in KITS.values() if k.adapter), *OTHER_ADAPTERS]))
MAX_START = 100  # further in, it is not the adapter of a small RNA
MIN_FAMILIES, MAX_FAMILIES = 20, 500
MIN_UNKNOWN_BASES, ADAPTER_BASES = 8, 21
CONSENSUS, UNANIMOUS = 0.85, 0.95


def adapter_starts(adapter: str, reads: Records) -> np.ndarray:
    starts = np.empty(len(reads), np.int64)
    Adapter(adapter).starts(reads, starts)
    return starts


def inserts(adapter: str | None, reads: Records) -> list[str]:
    """What comes before the adapter, in the reads that plainly have it."""
    if adapter is None:
        return reads.sequences()
    starts = adapter_starts(adapter, reads).tolist()
    pairs = zip(reads.sequences(), starts, strict=True)
    return [read[:start] for read, start in pairs if len(read) - start >= 4]


def families(sequences: Sequence[str]) -> list[str]:
    """Unrelated sequences, so that an abundant RNA and its misreadings get one vote."""
    seen: set[str] = set()
    chosen = []
    for sequence in sequences:
        first, second = sequence[:8], sequence[8:16].lower()  # one misread base spares one of them
        if len(sequence) >= 16 and first not in seen and second not in seen:
            chosen.append(sequence)
            if len(chosen) == MAX_FAMILIES:
                break
        seen.update((first, second))
    return chosen


def typical(values: Sequence[int] | np.ndarray, quantile: float = 0.5) -> int:
    """np.median would import numpy.ma, which takes longer than a small run."""
    return int(np.sort(values)[int(quantile * len(values))])


def find_adapter(reads: Records) -> str | None:
    sequences = reads.sequences()
    voters, look_raw = families(sequences), _look_raw(reads.lengths())
    known, share = _known_adapter(voters or sequences, len(voters) >= MIN_FAMILIES, look_raw)
    if share < 0.5 and look_raw and (unknown := _unknown_adapter(voters)):
        return next((name for name in KNOWN if name.startswith(unknown[:10])), unknown)
    # A rare adapter must be seen whole, since a few reads in a hundred end like one by chance.
    may_be_raw = look_raw or len(set(map(len, sequences))) == 1  # however short the run
    whole = sum(known[:12] in read for read in voters or sequences)
    if share < (0.4 if known == POLY_A else 0.02 if may_be_raw and whole >= 2 else 0.2):
        return None
    if not (may_be_raw or whole):  # 5S rRNA ends with the first eight bases of a cloning linker
        return None
    if not (found := inserts(known, reads)):  # an RNA had its first bases, and went on otherwise
        return None
    before = families(found)
    # An unknown adapter can come before a known one, as QIAseq's does.
    if before and typical([len(insert) for insert in before]) > MAX_LENGTH:
        earlier = _unknown_adapter(before)
        return earlier if earlier and _moves(earlier, before) else known
    return (_barcode(before) + known)[:ADAPTER_BASES]


def _moves(adapter: str, reads: list[str]) -> bool:
    """An adapter starts wherever the insert ends. An abundant RNA behind a long tag stays put."""
    starts = [read.find(adapter[:8]) for read in reads if adapter[:8] in read]
    return bool(starts) and typical(starts, 0.1) < typical(starts, 0.9)


def _look_raw(lengths: np.ndarray) -> bool:
    """Whether most are too long for small RNA, or nearly all as long as a short sequencing run."""
    cycles = typical(lengths, 0.9)
    return typical(lengths) > MAX_LENGTH or (cycles >= 35 and typical(lengths, 0.2) >= cycles - 4)


def _known_adapter(reads: list[str], are_varied: bool, look_raw: bool) -> tuple[str, float]:
    """The one that comes first in the most reads, and their share."""
    # A few RNAs may have runs of A too, and trimmed ones may end like the start of an adapter.
    plainly_raw = are_varied and look_raw
    candidates = [adapter for adapter in KNOWN if are_varied or adapter != POLY_A]
    stubs = {a[:n]: a for a in candidates for n in range(4, 8) if plainly_raw and a != POLY_A}
    votes = Counter({KNOWN[0]: 0})
    for read in reads:
        found = [(at, a) for a in candidates if 0 <= (at := read.find(a[:8])) <= MAX_START]
        found += [(len(read) - n, stubs[read[-n:]]) for n in range(4, 8) if read[-n:] in stubs]
        if found:  # a stub may be chance, so it is half a vote
            start, adapter = min(found)
            votes[adapter] += 2 if len(read) - start >= 8 else 1
    ((best, count),) = votes.most_common(1)
    return best, count / (2 * len(reads))


def _unknown_adapter(reads: list[str]) -> str | None:
    """Grow the commonest word in both directions, for as long as these unrelated reads agree."""
    if len(reads) < MIN_FAMILIES:
        return None
    seed = _shared_word(reads, 10)
    if seed is None and max(map(len, reads)) <= MAX_LENGTH:  # the run ends a few bases into it
        seed = _shared_word(reads, 6)
    if seed is None:
        return None
    holders = [read.partition(seed) for read in reads if seed in read]
    left = _consensus([before[::-1] for before, _, _ in holders], CONSENSUS)[::-1]
    right = _consensus([after for _, _, after in holders], CONSENSUS)
    if typical([len(before) for before, _, _ in holders]) - len(left) < 15 or len(left) > 30:
        return None  # what the reads share is an RNA
    adapter = left + seed + right
    return adapter[:ADAPTER_BASES] if len(adapter) >= MIN_UNKNOWN_BASES else None


def _shared_word(reads: list[str], size: int) -> str | None:
    """Of the words that about the most reads hold, the one that comes first."""
    words: Counter[str] = Counter()
    for read in reads:
        span = range(12, min(len(read), MAX_START) - size + 1)
        words.update(dict.fromkeys((read[i : i + size] for i in span), 1))
    # Not a tail of A, nor the G of dark cycles.
    varied = {w: n for w, n in words.most_common(100) if max(map(w.count, "ACGTN")) < 0.7 * size}
    most = max(varied.values(), default=0)
    if most < max(0.25 * len(reads), MIN_FAMILIES):
        return None
    common = [word for word, n in varied.items() if n >= CONSENSUS * most]
    return min(common, key=lambda word: typical([r.find(word) for r in reads if word in r]))


def _barcode(unrelated: list[str]) -> str:
    """The fixed bases, if any, between these inserts and a known adapter."""
    backwards = [insert[::-1] for insert in unrelated]
    barcode = _consensus(backwards, CONSENSUS)[::-1]
    if len(barcode) < 4:  # so few could be the RNAs' own, like the CCA of tRNAs
        barcode = _consensus(backwards, UNANIMOUS)[::-1]
    return "" if barcode == "CCA" else barcode


def _consensus(texts: list[str], share: float) -> str:
    """The start that this share of the texts agrees on, base by base."""
    agreed = ""
    while len(column := [t[len(agreed)] for t in texts if len(t) > len(agreed)]) >= MIN_FAMILIES:
        ((base, votes),) = Counter(column).most_common(1)
        if votes < share * len(column) or base == "N":
            break
        agreed += base
    return agreed
