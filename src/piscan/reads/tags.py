"""Finds the bases that a kit put on each end of the inserts."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from math import sqrt
from operator import lt
from random import Random

import numpy as np

from piscan.reads.adapters import MIN_FAMILIES, families
from piscan.reads.kits import POLY_A, QIASEQ, ZAMORE_3_PRIME, ZAMORE_5_PRIME

# Inserts that agree on 12 bases this far in are taken for copies of one RNA.
DEPTHS, ANCHOR_BASES = (8, 20), 12
SHORTEST = DEPTHS[0] + ANCHOR_BASES
MAX_PAIRS = 1000
MAX_PAIRS_OF_ONE = 5  # or one abundant RNA with a ragged tail would speak for the library
# How often two copies agree on a random base, and on their own near each end. Cells vary 3' ends.
BY_CHANCE, OWN_5, OWN_3 = 0.3, 0.92, 0.7
MANY_FAMILIES = 100  # enough to overrule reads that seem to be trimmed
SURE = 5  # a log likelihood ratio; also what a tag of an unusual length must earn


class Contradiction(Exception):
    """The reads have a tag, but do not show how long it is."""


def find_cuts(adapter: str | None, inserts: list[str]) -> tuple[int, int] | None:
    """How many bases to drop from each end, or None if the inserts give no evidence."""
    if _share(ZAMORE_5_PRIME, inserts) > 0.5:
        return 15, 15 * (adapter is not None or _share(f".+{ZAMORE_3_PRIME}$", inserts) > 0.5)
    usable = [insert for insert in inserts if len(insert) >= SHORTEST]
    if not usable:  # nothing here is long enough for a tag to hide a piRNA
        return 0, 0
    is_sorted = are_sorted(usable)
    # In a file sorted by sequence, neighbouring copies of an RNA share even their random bases.
    Random(0).shuffle(usable)
    distinct = list(dict.fromkeys(usable))
    if adapter != POLY_A and not is_sorted and _have_fixed_tag(distinct):
        raise Contradiction
    if adapter is None or adapter == QIASEQ:  # whose kit puts no tag on the inserts
        return _plain_cuts(distinct, is_sorted)
    if (start := _start(adapter, usable, distinct)) is None:
        return None
    return (start, 0) if adapter == POLY_A else _with_end(start, distinct)


def are_reversed(reads: list[str]) -> bool:
    """Whether 1U shows as a last A, and copies of an RNA are ragged at their start, not end."""
    usable = [read for read in reads if len(read) >= SHORTEST]
    ends = families([read[::-1] for read in usable[: 2 * MAX_PAIRS]])
    if len(ends) < MANY_FAMILIES or _share("A(?!CC)", ends) < 0.4:
        return False
    heads, tails = {read[:SHORTEST] for read in usable}, {read[-SHORTEST:] for read in usable}
    relatives = 2 * len(set(usable)) - len(heads) - len(tails)
    return len(heads) - len(tails) > 3 * sqrt(relatives)


def _with_end(start: int, distinct: list[str]) -> tuple[int, int] | None:
    end = _random_bases([insert[::-1] for insert in distinct], OWN_3, {0, start})
    if end is None:
        return (start, start) if start in (0, 4) else None
    # An RNA's own last base can vary as freely as a tag's, and kits' tags are even in length.
    return start, end if end == start else end - end % 2


def _start(adapter: str, inserts: list[str], distinct: list[str]) -> int | None:
    unrelated = families(distinct)
    random, peak = _random_bases(distinct, OWN_5, {0, 4}), _uridine_peak(unrelated)
    if adapter == POLY_A and (switch := _template_switch(unrelated)):
        random = switch
    elif len(unrelated) >= MIN_FAMILIES and _is_mostly_one([read[:2] for read in unrelated]):
        raise Contradiction
    if random is not None and peak not in (None, random):
        raise Contradiction
    if random is None and peak is None:
        # Whole reads that repeat have no random bases. A few RNAs must at least not suggest 4N.
        plausible = len(unrelated) > 5 or _share("T", inserts) >= _share("....T", inserts)
        plain = _random_bases(inserts, OWN_5, {0, 4}) == 0 or _share("T", inserts) == 1
        return 0 if plain and plausible else None
    return peak if random is None else random


def _template_switch(unrelated: list[str]) -> int | None:
    """Where the three bases end, mostly G, that template switching adds, perhaps after a UMI."""
    is_g = (_letters(unrelated, SHORTEST) == ord("G")).mean(axis=0) > 0.4
    ends = [end for end in range(3, SHORTEST) if is_g[end - 3 : end].all()]
    return ends[0] if ends and (ends[0] == 3 or len(unrelated) >= MANY_FAMILIES) else None


def _plain_cuts(distinct: list[str], is_sorted: bool) -> tuple[int, int] | None:
    """These inserts stay as they are, unless they plainly have a tag."""
    unrelated = families(distinct)
    random, peak = _random_bases(distinct, OWN_5, {0}, MIN_FAMILIES), _uridine_peak(unrelated)
    if random is None:  # a file sorted by position may start with a single RNA
        random = _random_bases(distinct, OWN_5, {0}, MANY_FAMILIES, MAX_PAIRS)
    if random and (peak == random or (peak is None and random > 1)):
        return _with_end(random, distinct)
    if random is None and peak == 4 and len(unrelated) >= 200:
        return _with_end(4, distinct)
    if peak and len(unrelated) >= MANY_FAMILIES and not is_sorted:
        raise Contradiction
    # A large file sorted by sequence starts with one tag, and only its 3' ends give the kit away.
    if (_random_bases([read[::-1] for read in distinct], OWN_5, {0}, MIN_FAMILIES) or 0) >= 4:
        raise Contradiction
    return 0, 0


def _have_fixed_tag(distinct: list[str]) -> bool:
    """Reads that end in unrelated ways do not start alike, but for a barcode or a 5' adapter."""
    ends = families([read[::-1] for read in distinct[: 2 * MAX_PAIRS]])
    return len(ends) >= MANY_FAMILIES and _is_mostly_one([end[-3:] for end in ends])


def are_sorted(reads: list[str]) -> bool:
    """By sequence, either way: perhaps by count or length first, or stirred by an aligner."""
    distinct = list(dict.fromkeys(reads))
    return any(
        abs(2 * sum(map(lt, distinct, distinct[gap:])) - len(distinct)) > len(distinct) / 2
        for gap in (1, len(distinct) // 16 + 1)
    )


def _random_bases(
    sequences: list[str],
    own: float,
    usual: set[int],
    min_pairs: int = 1,
    max_of_one: int = MAX_PAIRS_OF_ONE,
) -> int | None:
    """Copies of one RNA agree on its own bases, and only by chance on a kit's random ones."""
    is_tagged = False
    for depth in DEPTHS:
        pairs = list(islice(_copies(sequences, depth, max_of_one), MAX_PAIRS))
        if len(pairs) < min_pairs:
            continue
        first, second = (_letters(list(side), depth) for side in zip(*pairs, strict=True))
        agreeing = (first == second).mean(axis=0)
        for_random = agreeing * np.log(BY_CHANCE / own)
        for_random += (1 - agreeing) * np.log((1 - BY_CHANCE) / (1 - own))
        # Many pairs are copies of the same few RNAs, so they count for no more than twenty.
        evidence = np.append(0, for_random.cumsum()) * min(len(pairs), MIN_FAMILIES)
        evidence -= [SURE * (length not in usual) for length in range(depth + 1)]
        runner_up, best = evidence.argsort()[-2:].tolist()
        is_sure = evidence[best] - evidence[runner_up] >= SURE or len(pairs) >= MIN_FAMILIES
        if best < depth and is_sure and (best in usual or _ends_sharply(agreeing, best, own)):
            return best
        is_tagged |= len(pairs) >= MIN_FAMILIES and agreeing[:4].mean() < 0.35
    if is_tagged:
        raise Contradiction
    return None


def _ends_sharply(agreeing: np.ndarray, length: int, own: float) -> bool:
    """Repeats and related RNAs also differ towards their ends, but by degrees."""
    return bool(agreeing[:length].mean() < 0.4 and agreeing[length] > own - 0.2)


def _copies(sequences: list[str], depth: int, max_of_one: int) -> Iterator[tuple[str, str]]:
    latest: dict[str, str] = {}
    paired: Counter[str] = Counter()
    for sequence in sequences:
        if len(anchor := sequence[depth : depth + ANCHOR_BASES]) == ANCHOR_BASES:
            if anchor in latest and paired[anchor] < max_of_one:
                paired[anchor] += 1
                yield latest[anchor], sequence
            latest[anchor] = sequence


def _uridine_peak(unrelated: list[str]) -> int | None:
    """The one position, if any, at which unrelated reads favour U, as piRNAs' first does."""
    share = (_letters(unrelated, SHORTEST - 2) == ord("T")).mean(axis=0)
    usual = max(np.sort(share)[len(share) // 2], 0.25)
    noise = np.sqrt(usual * (1 - usual) / len(unrelated))
    is_peak = share > usual + max(0.2, 4 * noise)
    return 0 if is_peak[0] else int(share.argmax()) if is_peak.sum() == 1 else None


def _is_mostly_one(words: list[str]) -> bool:
    return max(Counter(words).values()) > 0.8 * len(words)


def _share(pattern: str, sequences: list[str]) -> float:
    return sum(map(bool, map(re.compile(pattern).match, sequences))) / max(len(sequences), 1)


def _letters(sequences: list[str], width: int) -> np.ndarray:
    text = "".join(sequence[:width] for sequence in sequences).encode()
    return np.frombuffer(text, np.uint8).reshape(-1, width)
