"""Recognises counts in the names of collapsed reads."""

import re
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
            return None if convention is FASTX and _are_serial_numbers(headers) else convention
    return None


def _are_serial_numbers(headers: list[str]) -> bool:
    """In 1-1, 1-2, 1-3 it is the second number that tells reads apart, so it is no count."""
    pairs = {match.groups() for header in headers if (match := re.match(r"(\d+)-(\d+)", header))}
    return len({first for first, _ in pairs}) < len({second for _, second in pairs})
