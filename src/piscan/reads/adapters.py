"""Recognises the 3' adapter, known or not, in a sample of reads."""

from collections import Counter

import numpy as np

from piscan._records import Records
from piscan.reads._prepare import Adapter
from piscan.reads.kits import KITS, OTHER_ADAPTERS, POLY_A
from piscan.sequences import MAX_LENGTH

KNOWN = tuple(dict.fromkeys([*(k.adapter for k in KITS.values() if k.adapter), *OTHER_ADAPTERS]))
MIN_EVIDENCE = 8  # bases of adapter; shorter matches happen by chance
MAX_START = 100  # further in, it is not the adapter of a small RNA
ABSENT = MAX_START + 1
MIN_FAMILIES = 20
MAX_FAMILIES = 500
FAMILY_BASES = 12
SEED_BASES = 10
ADAPTER_BASES = 21
CONSENSUS = 0.85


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
    return [read[:start] for read, start in pairs if len(read) - start >= min(len(adapter), 6)]


def find_adapter(reads: Records) -> str | None:
    sequences = reads.sequences()
    known = _known_adapter(reads, sequences)
    if known is None:
        return _unknown_adapter(sequences) if _look_raw(sequences) else None
    before = inserts(known, reads)
    # An unknown adapter can come before a known one, as QIAseq's does.
    if np.median([len(insert) for insert in before]) > MAX_LENGTH:
        return _unknown_adapter(before) or known
    barcode = _consensus([insert[::-1] for insert in _families(before)])[::-1]
    # Three bases would take the CCA of a tRNA library for a barcode.
    return (barcode + known)[:ADAPTER_BASES] if len(barcode) >= 4 else known


def _known_adapter(reads: Records, sequences: list[str]) -> str | None:
    """Of those that enough reads hold, the one that comes first in them."""
    lengths = reads.lengths()
    # By distinct sequence, so that one abundant RNA that resembles an adapter counts once.
    distinct = np.fromiter({s: i for i, s in enumerate(sequences)}.values(), np.int64)
    look_raw = _look_raw(sequences)
    enough = (0.02 if look_raw else 0.2) * len(distinct)
    starts = {}
    for adapter in KNOWN:
        if adapter == POLY_A and not (look_raw and len(distinct) >= MIN_FAMILIES):
            continue  # RNAs have runs of A too
        if sum(adapter[:MIN_EVIDENCE] in sequences[i] for i in distinct) >= enough / 2:
            found = adapter_starts(adapter, reads)
            plain = (lengths - found >= MIN_EVIDENCE) & (found <= MAX_START)
            starts[adapter] = np.where(plain, found, ABSENT)[distinct]
    if not starts:
        return None
    earliest = np.min(list(starts.values()), axis=0)
    leads = {name: np.sum((found == earliest) & (found < ABSENT)) for name, found in starts.items()}
    best = max(leads, key=leads.__getitem__)
    return best if leads[best] >= enough else None


def _look_raw(sequences: list[str]) -> bool:
    """Whether most are too long for small RNA, or all as long as a short sequencing run."""
    lengths = np.array([len(sequence) for sequence in sequences])
    typical = np.median(lengths)
    return bool(typical > MAX_LENGTH or (typical >= 33 and np.mean(lengths == typical) >= 0.8))


def _families(sequences: list[str]) -> list[str]:
    """One sequence for each 5' end, so that an abundant RNA does not pass for the adapter."""
    families = {s[:FAMILY_BASES]: s for s in sequences if len(s) >= FAMILY_BASES}
    return list(families.values())[:MAX_FAMILIES]


def _unknown_adapter(sequences: list[str]) -> str | None:
    """Grow the commonest word in both directions, for as long as unrelated reads agree."""
    families = _families(sequences)
    words: Counter[str] = Counter()
    for read in families:
        span = range(FAMILY_BASES, min(len(read), MAX_START) - SEED_BASES + 1)
        words.update(dict.fromkeys((read[i : i + SEED_BASES] for i in span), 1))
    # Not a tail of A, nor the G of dark cycles.
    varied = {word: n for word, n in words.most_common(100) if len(set(word)) > 2}
    most = max(varied.values(), default=0)
    if len(families) < MIN_FAMILIES or most < 0.25 * len(families):
        return None
    common = [word for word, n in varied.items() if n >= CONSENSUS * most]
    seed = min(common, key=lambda word: np.mean([r.find(word) for r in families if word in r]))
    holders = [read.partition(seed) for read in families if seed in read]
    left = _consensus([before[::-1] for before, _, _ in holders])[::-1]
    right = _consensus([after for _, _, after in holders])
    if np.median([len(before) for before, _, _ in holders]) - len(left) < 15:
        return None  # what the reads share is an RNA, from near their start
    return (left + seed + right)[:ADAPTER_BASES]


def _consensus(texts: list[str]) -> str:
    """The start that nearly all texts share."""
    agreed = ""
    while len(column := [t[len(agreed)] for t in texts if len(t) > len(agreed)]) >= MIN_FAMILIES:
        ((base, votes),) = Counter(column).most_common(1)
        if votes < CONSENSUS * len(column) or base == "N":
            break
        agreed += base
    return agreed
