"""The coefficient path and the cross-validation curves, on one page."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from piscan.crf.labels import meanings
from piscan.crf.plots import LABEL_COLOURS, PAGE
from piscan.crf.scores import precision_and_recall
from piscan.crf.training import Training

NAMED_FEATURES = 8


def draw_training(pages: PdfPages, training: Training) -> None:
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


def _draw_path(panel: Axes, training: Training, row: int) -> None:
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


def _draw_validation(losses: Axes, classes: Axes, training: Training) -> None:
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
