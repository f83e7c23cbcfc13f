import argparse
import logging

from piscan.cli import scan_options
from piscan.files import STANDARD_STREAM, refuse_overwriting
from piscan.output.table import calls_table
from piscan.pipeline.scan import scan_library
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
    parser.add_argument(
        "-o",
        "--output",
        default=STANDARD_STREAM,
        metavar="FILE",
        help="the calls table, compressed if it ends in .gz (default: stdout)",
    )


def execute(args: argparse.Namespace) -> None:
    scan_and_write(args, scan_options.settings_from(args), args.per_read)


def scan_and_write(args: argparse.Namespace, settings: Settings, per_read: bool = False) -> None:
    refuse_overwriting([*args.inputs, *settings.files()], [args.output])
    with calls_table(args.output, per_read) as table:
        if per_read:
            outcome = scan_library(args.inputs, settings, per_read=table)
        else:
            outcome = scan_library(args.inputs, settings, [table])
    for line in outcome.lines():
        log.info(line)
