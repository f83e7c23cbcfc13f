"""Genes' curves, the coefficient path and the cross-validation curve, as pages of a PDF."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from piscan.crf.curves import Curves
from piscan.crf.labels import meanings
from piscan.crf.scores import precision_and_recall

if TYPE_CHECKING:
    from piscan.crf.training import Training

PAGE = (11.7, 8.3)
ROWS, COLUMNS = 4, 5
NAMED_FEATURES = 8
CONDITION_STYLES = (("#d55e00", "o"), ("#0072b2", "s"))
LABEL_COLOURS = ("#555555", "#d55e00", "#0072b2")
STYLE = {
    "text.parse_math": False,  # a gene's name is not a formula
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@contextmanager
def pdf_pages(file: BinaryIO) -> Iterator[PdfPages]:
    with mpl.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        with PdfPages(file, metadata={"CreationDate": None}) as pages:
            yield pages


def draw_genes(
    pages: PdfPages, curves: Curves, genes: np.ndarray, title: str, notes: Sequence[str] = ()
) -> None:
    """Each gene's two curves, with its replicates as dots."""
    design = curves.design
    figure = Figure(PAGE)
    panels = figure.subplots(ROWS, COLUMNS).ravel()
    figure.subplots_adjust(0.06, 0.08, 0.98, 0.88, 0.22, 0.45)
    figure.suptitle(title, x=0.06, ha="left", size=12)
    figure.supxlabel(f"time ({design.unit})" if design.unit else "time")
    figure.supylabel(f"log2 fold change from time {design.time_names[0]}")
    lines = [_empty_curves(panel, curves) for panel in panels]  # reused, as axes are slow to make
    figure.legend(lines[0][::2], design.conditions, loc="upper right", ncols=2, fontsize=11)
    for first in range(0, len(genes), len(panels)):
        for place, (panel, panel_lines) in enumerate(zip(panels, lines, strict=True), first):
            panel.set_visible(place < len(genes))
            if place < len(genes):
                panel.set_title(f"{curves.genes[genes[place]][:24]}{notes[place] if notes else ''}")
                _show_gene(panel, panel_lines, curves, genes[place])
        pages.savefig(figure)


def _empty_curves(panel: Axes, curves: Curves) -> list[Line2D]:
    times = curves.design.times
    panel.axhspan(-1, 1, color="0.94", linewidth=0)
    panel.set_xticks([times[0], times[len(times) // 2], times[-1]])
    lines = []
    for (colour, marker), course in zip(CONDITION_STYLES, curves.samples.groups, strict=True):
        dots = np.repeat(times, [len(group) for group in course])
        lines += panel.plot(times, np.zeros(len(times)), color=colour, marker=marker, markersize=3)
        lines += panel.plot(dots, 0 * dots, ".", color=colour, markersize=3, alpha=0.45)
    return lines


def _show_gene(panel: Axes, lines: list[Line2D], curves: Curves, gene: int) -> None:
    reach = 2.0
    for condition, course in enumerate(curves.samples.groups):
        logs = np.concatenate([curves.logs(group, gene) for group in course])
        dots = logs - curves.levels[condition, 0, gene]
        lines[2 * condition].set_ydata(curves.changes[condition, :, gene])
        lines[2 * condition + 1].set_ydata(dots)
        reach = np.nanmax(np.ceil(np.abs(dots) + 0.1), initial=reach)
    panel.set(ylim=(-reach, reach), yticks=[-reach, 0, reach])


def draw_top_genes(pages: PdfPages, curves: Curves, probabilities: np.ndarray) -> None:
    calls = probabilities.argmax(axis=0)
    for label in (1, 2):
        called = np.flatnonzero(calls == label)
        top = called[np.argsort(-probabilities[label, called], kind="stable")[: ROWS * COLUMNS]]
        notes = [f"  p{label} = {p:.3f}" for p in probabilities[label, top]]
        meaning = meanings(curves.design)[label]
        title = f"Label {label}, {meaning}: the likeliest {len(top)} of {len(called):,} genes"
        draw_genes(pages, curves, top, title, notes)


def draw_training(pages: PdfPages, training: "Training") -> None:
    figure = Figure(PAGE, layout="constrained")
    paths = len(training.model.labels) - 1
    panels = figure.subplot_mosaic([["0", str(paths - 1)], ["loss", "classes"]], sharex=True)
    for row in range(paths):
        _draw_path(panels[str(row)], training, row)
    _draw_validation(panels["loss"], panels["classes"], training)
    for panel in panels.values():
        panel.axvline(training.model.lam, color="black", linestyle=":", linewidth=1)
        panel.set(xscale="log", xlabel="lambda (dotted: the model's)")
        panel.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        panel.xaxis.set_minor_formatter("")
    panels["loss"].invert_xaxis()
    pages.savefig(figure)


def _draw_path(panel: Axes, training: "Training", row: int) -> None:
    lams, effects = training.path.lams, training.path.coefs[:, row] * training.spreads
    strength = np.abs(effects[training.chosen])
    named = [column for column in np.argsort(-strength)[:NAMED_FEATURES] if strength[column]]
    panel.plot(lams, effects[:, effects.any(axis=0)], color="0.82", linewidth=0.7)
    if named:
        lines = panel.plot(lams, effects[:, named])
        names = [training.features[column] for column in named]
        panel.legend(lines, names, loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=2)
    label = training.model.labels[row + 1]
    panel.set_title(f"Coefficients of label {label}, {meanings(training.model.design)[label]}")
    panel.set_ylabel("log odds per standard deviation of the feature")


def _draw_validation(losses: Axes, classes: Axes, training: "Training") -> None:
    lams, validation = training.path.lams, training.validation
    loss, error = validation.loss, validation.standard_error
    losses.fill_between(lams, loss - error, loss + error, color="0.88")
    losses.plot(lams, loss, color="black")
    losses.set(title="Cross-validated loss", ylabel="negative log-likelihood ± standard error")
    rates = np.array([precision_and_recall(counts) for counts in validation.confusions])
    for place, label in enumerate(training.model.labels):
        for measure, (name, style) in enumerate((("precision", "-"), ("recall", "--"))):
            colour, text = LABEL_COLOURS[label], f"label {label} {name}"
            classes.plot(lams, rates[:, measure, place], style, color=colour, label=text)
    classes.set(title="Cross-validated precision and recall", ylim=(-0.02, 1.02))
    classes.legend(loc="lower right")
