"""`piscan crf propose`"""

import argparse
import logging
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from piscan.cli.crf import common
from piscan.cli.options import add_seed, positive_integer
from piscan.errors import PiscanError, UsageError
from piscan.sheets import as_text, read_sheet, write_sheet

if TYPE_CHECKING:
    import numpy as np

    from piscan.crf.curves import Curves

log = logging.getLogger(__name__)

EXAMPLE = f"piscan crf propose {common.DEMO} -o demo/proposed.tsv"
MOST_GENES = 5000
HEADER = ("gene", "label", "source", "stands_for", "treatment_peak_log2", "control_peak_log2")


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_experiment(parser)
    parser.add_argument("-o", "--output", metavar="FILE", default="-", help="default: stdout")
    parser.add_argument(
        "--genes",
        type=positive_integer,
        default=200,
        metavar="N",
        help=f"how many, up to {MOST_GENES} (default: 200)",
    )
    parser.add_argument(
        "--fold-change",
        type=common.number(lambda value: value > 1, "above 1"),
        default=2.0,
        metavar="F",
        help="the change that the rule counts as a response (default: 2)",
    )
    common.add_plots(parser, "each gene's two curves")
    add_seed(parser)


def execute(args: argparse.Namespace) -> None:
    from piscan.crf.labels import RULE_LABELLED, choose_varied, meanings, rule_labels

    if args.genes > MOST_GENES:
        raise UsageError(f"--genes may be at most {MOST_GENES}")
    plots = common.plots_path(args)
    curves = common.read_curves(args, [args.output, plots])
    labels = rule_labels(curves, args.fold_change)
    chosen = choose_varied(curves, labels, args.genes, args.seed)
    totals = [int((labels == label).sum()) for label in range(len(chosen))]
    rows = [
        (
            as_text(curves.genes[gene]),
            label,
            RULE_LABELLED,
            round(totals[label] / len(genes)),
            *_peaks(curves, gene),
        )
        for label, genes in enumerate(chosen)
        for gene in genes
    ]
    if plots:
        _draw(plots, curves, chosen)
    proposed = {(curves.genes[gene], str(labels[gene])) for genes in chosen for gene in genes}
    _keep_corrections(Path(args.output), proposed)
    write_sheet(args.output, [HEADER, *rows])
    for label, meaning in enumerate(meanings(curves.design)):
        log.info(f"label {label}, {meaning}: {len(chosen[label])} of {totals[label]:,} genes")
    log.info(
        f"These labels are a rule's. Correct them{f' against {plots}' if plots else ''}, then fit."
    )


def _peaks(curves: "Curves", gene: int) -> list[float]:
    return [round(max(course.tolist(), key=abs), 2) for course in curves.changes[..., gene]]


def _draw(path: str, curves: "Curves", chosen: list["np.ndarray"]) -> None:
    from piscan.crf.gene_plots import draw_genes
    from piscan.crf.labels import meanings

    with common.plot_pages(path) as pages:
        for label, meaning in enumerate(meanings(curves.design)):
            draw_genes(pages, curves.of(chosen[label]), f"Rule-labelled {label}: {meaning}")


def _keep_corrections(path: Path, proposed: set[tuple[str, str]]) -> None:
    """Labels that someone has corrected cannot be made again, so copy them out of the way."""
    if not path.is_file():
        return
    with suppress(PiscanError):  # a sheet with a slip in it is worth keeping too
        if {row.cells for row in read_sheet(path, "gene", "label").rows} == proposed:
            return
    if content := path.read_bytes():
        names = (path.with_stem(f"{path.stem}.old{number}") for number in count(1))
        copy = next(name for name in names if not name.exists())
        copy.touch(path.stat().st_mode)
        copy.write_bytes(content)
        log.warning(f"{path} held other labels; they are now in {copy}")
