"""What the commands that read an experiment share. Heavy imports wait until they are needed."""

import argparse
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from piscan.files import STANDARD_STREAM, output_file, refuse_overwriting

if TYPE_CHECKING:
    from matplotlib.backends.backend_pdf import PdfPages

    from piscan.crf.curves import Curves
    from piscan.crf.design import Samples

DEMO = "demo/expression.tsv --samples demo/samples.tsv"


def number(condition: Callable[[float], bool], wording: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not (math.isfinite(float(text)) and condition(float(text))):
            raise argparse.ArgumentTypeError(f"{text!r} is not {wording}")
        return float(text)

    parse.__name__ = "number"  # argparse calls a value that float() refuses an "invalid number"
    return parse


fraction = number(lambda value: 0 <= value <= 1, "from 0 to 1")


def add_experiment(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table",
        metavar="TABLE",
        help="a matrix of genes by samples, a Cuffdiff file or a folder of htseq-count files",
    )
    add = parser.add_argument_group("the experiment").add_argument
    add("--samples", required=True, metavar="SHEET", help="columns: sample, condition, time")
    add("--treatment", metavar="NAME", help="the condition in which label 1 responds")
    add("--control", metavar="NAME", help="the condition in which label 2 responds")
    for column in ("sample", "condition", "time"):
        add(f"--{column}-column", metavar="NAME", help=f"the sheet's heading, if not {column}")
    add("--gene-column", metavar="NAME", help="the table's heading (default: gene, or the first)")
    add(
        "--values",
        choices=("auto", "counts", "normalised", "log2"),
        default="auto",
        help="what the table holds; counts are corrected for library size (default: auto)",
    )
    add(
        "--max-p",
        type=fraction,
        metavar="P",
        help="for a Cuffdiff .diff: keep genes that have a test with p below P (the paper: 0.05)",
    )


def add_feature_set(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--features",
        choices=("default", "paper"),
        default="default",
        help="log ratios and sizes of changes, or the paper's raw ratios",
    )


def add_solver(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--solver",
        choices=("newton", "proximal"),
        default="newton",
        help="the exact one (default), or the paper's, which seldom converges",
    )


def pdf_name(text: str) -> str:
    if not text.lower().endswith(".pdf"):
        raise argparse.ArgumentTypeError(f"{text!r} does not end in .pdf")
    return text


def add_plots(parser: argparse.ArgumentParser, showing: str) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--plots", type=pdf_name, metavar="FILE.pdf", help=f"{showing} (default: OUTPUT.pdf)"
    )
    choice.add_argument("--no-plots", action="store_true", help="draw nothing")


def plots_path(args: argparse.Namespace) -> str | None:
    if args.plots or args.no_plots or args.output in (None, STANDARD_STREAM):
        return args.plots
    output = Path(args.output)
    is_stream = output.exists() and (not output.is_file() or output.parent.is_relative_to("/dev"))
    return None if is_stream else f"{args.output}.pdf"


@contextmanager
def plot_pages(path: str) -> Iterator["PdfPages"]:
    from piscan.crf.plots import pdf_pages

    with output_file(path) as file, pdf_pages(file) as pages:
        yield pages


def read_design(args: argparse.Namespace, treatment: str | None, control: str | None) -> "Samples":
    from piscan.crf.design import read_samples

    columns = (args.sample_column, args.condition_column, args.time_column)
    return read_samples(args.samples, treatment, control, *columns)


def read_curves(
    args: argparse.Namespace,
    outputs: Sequence[str | None],
    other_input: str | None = None,
    samples: "Samples | None" = None,
) -> "Curves":
    """Read the experiment, once sure that no output would replace an input."""
    from piscan.crf.curves import make_curves
    from piscan.crf.tables import read_expression, source_files

    samples = samples or read_design(args, args.treatment, args.control)
    inputs = [*source_files(args.table, samples.names), args.samples, other_input]
    refuse_overwriting(inputs, outputs)
    expression = read_expression(args.table, samples.names, args.gene_column, args.max_p)
    return make_curves(args.table, expression, samples, args.values)


def columns(rows: Iterable[Sequence[str]], alignments: str) -> str:
    """Rows of text as lines, with each column aligned left (<) or right (>)."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{side}{width}" for side, width in zip(alignments, widths, strict=True)]
    return "".join("  ".join(map(format, row, formats)).rstrip() + "\n" for row in rows)
