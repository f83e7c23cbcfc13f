"""The options of a scan, shared by the commands that make one."""

import argparse
from dataclasses import fields

from piscan.cli.options import Once, add_threads
from piscan.pipeline.settings import Settings
from piscan.reads.kits import KITS
from piscan.reads.options import COUNT_MODES


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading (all found from the data by default)")
    group.add_argument("--kit", metavar="NAME", help=f"auto, {', '.join(KITS)}")
    group.add_argument("--adapter", action=Once, metavar="SEQ", help="the 3' adapter")
    group.add_argument(
        "--cut", type=_cut, metavar="5',3'", help="bases to drop from each end after the adapter"
    )
    group.add_argument("--counts", choices=COUNT_MODES, help="counts in collapsed reads' names")
    group.add_argument("--reference", metavar="FASTA", help="the reference of a CRAM file")


def add_calling(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("calling")
    group.add_argument("--model", metavar="NAME", help="default, paper, or a model file")
    group.add_argument(
        "--prior", type=_prior, metavar="P", help="the share of piRNA to expect (default: auto)"
    )
    group.add_argument(
        "--threshold", type=float, metavar="P", help="probability to call a piRNA (default: 0.5)"
    )
    group.add_argument(
        "--contaminants", action=Once, metavar="FASTA", help="more RNAs that are not piRNA"
    )


def add_resources(parser: argparse.ArgumentParser) -> None:
    add_threads(parser)
    parser.add_argument(
        "--memory", metavar="SIZE", help="for the whole job, as in 4G (default: the job's limit)"
    )
    parser.add_argument("--tmp-dir", metavar="DIR", help="for what does not fit (default: $TMPDIR)")


def settings_from(args: argparse.Namespace) -> Settings:
    given = {field.name: getattr(args, field.name, None) for field in fields(Settings)}
    return Settings(**{name: value for name, value in given.items() if value is not None})


def _prior(text: str) -> float | None:
    try:
        return None if text.lower() == "auto" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither auto nor a number") from None


def _cut(text: str) -> tuple[int, int]:
    five, _, three = text.partition(",")
    if not (five.isdecimal() and three.isdecimal()):
        raise argparse.ArgumentTypeError(f"{text!r} is not two numbers, as in 4,4")
    return int(five), int(three)
