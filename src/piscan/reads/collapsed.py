"""Recognises counts in the names of collapsed reads."""

import re
from itertools import pairwise
from typing import NamedTuple

from piscan.reads.faults import BadInput


class Convention(NamedTuple):
    name: str
    pattern: str  # how a whole header starts
    marker: str  # what comes right before the count; "" when it is a word of its own
    in_second_word: bool = False

    def fits(self, headers: list[str]) -> int:
        pattern = re.compile(rf"\s*(?:{self.pattern})(\s|$)", re.ASCII)
        return sum(1 for header in headers if pattern.match(header))


FASTX = Convention("FASTX", r"\d+-\d+", "-")
UNMISTAKABLE = (
    Convention("miRDeep2", r"\S*_x\d+", "_x"),
    Convention("ShortStack", r"\S*_Cd\d+_\d+", "_"),
    Convention("USEARCH", r"(\S*;)?size=\d+(;\S*)?", "size="),
    Convention("tinyRNA", r"\d+_count=\d+", "_count="),
    Convention("sequence@count", r"[ACGTUN]+@\d+", "@"),
    Convention("Tally", r"trn_\d+\s+\d+", "", in_second_word=True),
    Convention("SPORTS", r"t\d+\s+\d+", "", in_second_word=True),
    FASTX,
)
ON_REQUEST = (
    Convention("bare number", r"\d+", ""),
    Convention("second word", r"\S+\s+\d+", "", in_second_word=True),
    Convention("name-count", r"\S*-\d+", "-"),
    Convention("name_count", r"\S*_\d+", "_"),
)
NO_COUNT = "--counts header takes such a read once, and --counts none takes every record once"


def find_convention(headers: list[str], mode: str) -> Convention | None:
    """`mode` is auto, none or header; `headers` are the input's first."""
    if mode == "none" or not headers:
        return None
    if mode == "header":
        for candidates in (UNMISTAKABLE, ON_REQUEST):
            best = max(candidates, key=lambda convention: convention.fits(headers))
            if best.fits(headers):
                return best
        raise BadInput(f"record 1: --counts header finds no count in {headers[0][:80]!r}")
    for convention in UNMISTAKABLE:
        # Names without a count are refused as they are met, since most have one.
        if 2 * convention.fits(headers) > len(headers):
            return None if convention is FASTX and _are_not_ranks(headers) else convention
    return None


def _are_not_ranks(headers: list[str]) -> bool:
    """Serial numbers (1-1, 1-2) and coordinates (1000-1029) only look like a rank and a count."""
    matches = (re.match(r"\s*(\d{1,18})-(\d{1,18})", header) for header in dict.fromkeys(headers))
    pairs = [(int(match[1]), int(match[2])) for match in matches if match]
    steps = [(after[0] - before[0], after[1] - before[1]) for before, after in pairwise(pairs)]
    are_serial = 2 * sum(rank == 0 for rank, _ in steps) > len(steps)
    rise_together = sum(rank * count > 0 for rank, count in steps) > 0.9 * len(steps)
    are_spans = all(start < end for start, end in pairs) and max(pairs, default=(0,))[0] > 10 * len(
        pairs
    )
    return are_serial or (rise_together and are_spans)
