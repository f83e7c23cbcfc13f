"""Each gene's two curves, twenty genes to a page.

The panels are drawn straight onto the page, since matplotlib takes 25 ms to draw an Axes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import TICKDOWN, TICKLEFT

from piscan.crf.curves import Curves
from piscan.crf.labels import meanings
from piscan.crf.plots import LABEL_COLOURS, PAGE

ROWS, COLUMNS = 4, 5
PANELS = ROWS * COLUMNS
# As shares of the page:
LEFTS = np.tile(0.06 + 0.191 * np.arange(COLUMNS), ROWS)
MIDDLES = np.repeat(0.805 - 0.217 * np.arange(ROWS), COLUMNS)
WIDTH, HALF_HEIGHT = 0.156, 0.075


def draw_top_genes(pages: PdfPages, curves: Curves, probabilities: np.ndarray) -> None:
    calls = probabilities.argmax(axis=0)
    for label in (1, 2):
        called = np.flatnonzero(calls == label)
        top = called[np.argsort(-probabilities[label, called], kind="stable")[:PANELS]]
        notes = [f"  p{label} = {p:.3f}" for p in probabilities[label, top]]
        meaning = meanings(curves.design)[label]
        title = f"Label {label}, {meaning}: the likeliest {len(top)} of {len(called):,} genes"
        draw_genes(pages, curves.of(top), title, notes)


def draw_genes(pages: PdfPages, curves: Curves, title: str, notes: Sequence[str] = ()) -> None:
    design = curves.design
    for first in range(0, len(curves.genes), PANELS):
        places = range(first, min(first + PANELS, len(curves.genes)))
        figure = Figure(PAGE)
        figure.suptitle(title, x=0.06, ha="left", size=12)
        figure.supxlabel(f"time ({design.unit})" if design.unit else "time")
        figure.supylabel(f"log2 fold change from time {design.time_names[0]}")
        names = [curves.genes[place][:24] + (notes[place] if notes else "") for place in places]
        means = _draw_panels(figure, curves.of(np.array(places)), names)
        figure.legend(means, design.conditions, loc="upper right", ncols=2, fontsize=11)
        pages.savefig(figure)


def _draw_panels(figure: Figure, curves: Curves, names: list[str]) -> list[Line2D]:
    """Lines for the conditions' means, which are returned, and dots for the replicates."""
    times, groups = curves.design.times, curves.samples.groups
    dots = [
        np.concatenate([curves.logs(group) for group in course]) - levels[0]
        for course, levels in zip(groups, curves.levels, strict=True)
    ]
    reaches = np.nanmax(np.ceil(np.abs(np.vstack(dots)) + 0.1), axis=0, initial=2)
    panels = _Panels(figure, times, reaches)
    panels.draw_frames(names)
    means = []
    for condition, (colour, marker) in enumerate(zip(LABEL_COLOURS[1:], "os", strict=True)):
        style = {"color": colour, "markersize": 3}
        means.append(panels.line(times, curves.changes[condition], marker=marker, **style))
        repeated = np.repeat(times, [len(group) for group in groups[condition]]).tolist()
        panels.line(repeated, dots[condition], marker=".", linestyle="", alpha=0.45, **style)
    return means


class _Panels:
    """One for each gene, from minus to plus its reach. Values are by point and gene."""

    def __init__(self, figure: Figure, times: list[float], reaches: np.ndarray) -> None:
        self.figure, self.times, self.reaches = figure, times, reaches
        margin = (times[-1] - times[0]) / 20
        self.start, self.end = times[0] - margin, times[-1] + margin

    def points(self, times: list[float], values: np.ndarray) -> np.ndarray:
        """Places on the page, by gene, point and coordinate."""
        across = np.interp(times, [self.start, self.end], [0, WIDTH])
        xs = np.add.outer(across, LEFTS[: len(self.reaches)])
        ys = values / self.reaches * HALF_HEIGHT + MIDDLES[: len(self.reaches)]
        return np.array([xs, ys]).T

    def line(self, times: list[float], values: np.ndarray, **style: Any) -> Line2D:
        """All the genes' as one, broken between them."""
        broken = np.insert(self.points(times, values), 0, np.nan, axis=1)
        line = Line2D(*broken.reshape(-1, 2).T, **style)
        self.figure.add_artist(line)
        return line

    def draw_frames(self, names: list[str]) -> None:
        start, end, top = self.start, self.end, self.reaches
        twofold = np.outer([-1, -1, 1, 1], np.ones(len(top)))
        bands = self.points([start, end, end, start], twofold)
        self.figure.add_artist(PolyCollection(list(bands), color="0.94", linewidth=0))
        black = {"color": "black", "linewidth": 0.8, "markeredgewidth": 0.8, "markersize": 3.5}
        self.line([start, start, end], np.outer([1, -1, -1], top), **black)

        times = [self.times[0], self.times[len(self.times) // 2], self.times[-1]]
        below, beside = (times, np.outer([-1] * 3, top)), ([start] * 3, np.outer([-1, 0, 1], top))
        for (at, values), marker in ((below, TICKDOWN), (beside, TICKLEFT)):
            self.line(at, values, marker=marker, linestyle="", **black)
        self.numbers(self.points(*below) - [0, 0.023], np.tile(times, len(top)), "center")
        self.numbers(self.points(*beside) - [0.008, 0.005], beside[1].T.ravel(), "right")
        for name, left, middle in zip(names, LEFTS, MIDDLES, strict=False):
            x, y = left + WIDTH / 2, middle + HALF_HEIGHT + 0.01
            self.figure.text(x, y, name, size=9, ha="center")

    def numbers(self, points: np.ndarray, values: np.ndarray, alignment: str) -> None:
        for (x, y), value in zip(points.reshape(-1, 2), values, strict=True):
            self.figure.text(x, y, f"{value:g}".replace("-", "−"), ha=alignment)
