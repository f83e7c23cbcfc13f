import argparse
import logging

from piscan.cli.options import add_threads
from piscan.errors import UsageError
from piscan.files import STANDARD_STREAM, refuse_overwriting
from piscan.pipeline.features import write_features
from piscan.pseknc import Composition
from piscan.resources import cpu_budget

EXAMPLE = "piscan features reads.fa -k 2 --lambda 5 --weight 0.3 -o features.tsv"
MAX_LAMBDA = 100_000

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="sequences, in any format that run reads")
    parser.add_argument(
        "-o", "--output", default=STANDARD_STREAM, metavar="FILE", help="default: stdout"
    )
    parser.add_argument("-k", type=int, default=2, help="k-mer length, 1 to 6 (default: 2)")
    parser.add_argument(
        "--lambda", dest="lam", type=int, default=5, metavar="N", help="θ terms (default: 5)"
    )
    parser.add_argument(
        "--weight", type=float, default=0.3, metavar="W", help="of the θ terms (default: 0.3)"
    )
    add_threads(parser)


def execute(args: argparse.Namespace) -> None:
    if args.lam > MAX_LAMBDA:
        raise UsageError(f"lambda may be at most {MAX_LAMBDA:,}")
    composition = Composition(args.k, args.lam, args.weight)
    refuse_overwriting([args.input], [args.output])
    rows, blank = write_features(args.input, args.output, composition, cpu_budget(args.threads))
    log.info(f"{rows:,} sequences, {composition}")
    if blank:
        log.info(f"{blank:,} are NA: under {composition.min_length} nt, or with an ambiguous base")
