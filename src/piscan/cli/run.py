import argparse
import logging
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from piscan.cli import scan_options
from piscan.errors import UsageError
from piscan.files import STANDARD_STREAM
from piscan.pipeline.job import Outputs, run_job
from piscan.pipeline.settings import Settings

EXAMPLE = "piscan run reads.bam -o calls.tsv"

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="BAM, CRAM, SAM, FASTQ, FASTA or a list; several are one library's lanes; - is stdin",
    )
    add_outputs(parser)
    parser.add_argument("--per-read", action="store_true", help="one row per read, in input order")
    scan_options.add_reading(parser)
    scan_options.add_calling(parser)
    scan_options.add_resources(parser)


def add_outputs(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("outputs (compressed if the name ends in .gz)")
    group.add_argument(
        "-o",
        "--output",
        dest="calls",
        default=STANDARD_STREAM,
        metavar="FILE",
        help="the calls table (default: stdout)",
    )
    group.add_argument("--report", metavar="FILE.html", help="the library's signatures, plotted")
    group.add_argument("--summary", metavar="FILE.json", help="the report's numbers and settings")
    group.add_argument("--fasta", metavar="FILE.fa", help="the piRNAs, with counts in their names")
    group.add_argument("--multiqc", metavar="DIR", help="sections for MultiQC")
    group.add_argument(
        "--sample", metavar="NAME", help="the library's name in these (default: its first file's)"
    )


def execute(args: argparse.Namespace) -> None:
    scan_and_write(args, scan_options.settings_from(args))


def scan_and_write(args: argparse.Namespace, settings: Settings) -> None:
    _refuse_repeats([path for path in args.inputs if isinstance(path, str)])
    given = {field.name: vars(args)[field.name] for field in fields(Outputs) if field.name in args}
    for line in run_job(args.inputs, settings, Outputs(**given)).lines():
        log.info(line)


def _refuse_repeats(paths: Sequence[str]) -> None:
    """As when two patterns match one file, whose reads would then count twice."""
    seen = set()
    for path in map(Path, paths):
        if path.is_file() and path.resolve() in seen:
            raise UsageError(f"{path}: this file is given twice")
        seen.add(path.resolve())
