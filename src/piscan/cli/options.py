"""Argument types and options that several commands share."""

import argparse
from typing import Any


class Once(argparse.Action):
    """For options that other tools let users repeat, where argparse would drop all but the last."""

    def __call__(self, parser: Any, args: Any, value: Any, option: str | None = None) -> None:
        if getattr(args, self.dest) is not None:
            raise argparse.ArgumentError(self, "may be given only once")
        setattr(args, self.dest, value)


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_threads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads",
        type=positive_integer,
        metavar="N",
        help="CPUs for all processes and threads together (default: what this job is given)",
    )


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=_seed, default=0, metavar="N", help="for all random choices (default: 0)"
    )


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**32 - 1}")
    return int(text)
