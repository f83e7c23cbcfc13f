"""Charts as inline SVG, styled by the page."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from piscan.output.pages import PAGES

WIDTH, HEIGHT = 440, 230
LEFT, RIGHT, TOP, BOTTOM = 50, 432, 12, 188  # the edges of the plotting area


class Series(NamedTuple):
    name: str
    colour: str
    values: Sequence[float]


def columns(series: Sequence[Series], xs: Sequence[int], x_label: str, y_label: str) -> Markup:
    """Stacked columns of percentages, one at each of the evenly spaced `xs`."""
    return _chart("columns", series, xs, x_label, y_label)


def lines(series: Sequence[Series], xs: Sequence[int], x_label: str, y_label: str) -> Markup:
    return _chart("lines", series, xs, x_label, y_label)


def _chart(
    kind: str, series: Sequence[Series], xs: Sequence[int], x_label: str, y_label: str
) -> Markup:
    values = np.array([one.values for one in series], float).reshape(len(series), len(xs))
    tops = values.cumsum(axis=0) if kind == "columns" else values
    ticks = _ticks(tops.max(initial=0) or 100)
    scale, step = (BOTTOM - TOP) / ticks[-1], (RIGHT - LEFT) / len(xs)
    centres = (LEFT + step * (np.arange(len(xs)) + 0.5)).round(1).tolist()
    marks = np.stack([BOTTOM - scale * tops, scale * values, values], axis=2).round(2).tolist()
    return Markup(
        PAGES.get_template("chart.svg").render(
            kind=kind,
            size=(WIDTH, HEIGHT),
            area=(LEFT, RIGHT, TOP, BOTTOM),
            labels=(x_label, y_label),
            x_ticks=[
                (x, centre)
                for x, centre in zip(xs, centres, strict=True)
                if x % 5 == 0 or (centre == centres[0] and x % 5 < 3)
            ],
            y_ticks=[(f"{tick:g}", round(BOTTOM - scale * tick, 1)) for tick in ticks],
            column_width=round(0.82 * step, 1),
            series=[
                (one, [*zip(xs, centres, own, strict=True)])
                for one, own in zip(series, marks, strict=True)
            ],
        )
    )


def _ticks(highest: float) -> list[float]:
    """At most five round steps from 0."""
    highest *= 1 - 1e-9  # shares that add up to a hair over 100 still end there
    power = 10 ** math.floor(math.log10(highest / 5))
    step = next(factor * power for factor in (1, 2, 5, 10) if 5 * factor * power >= highest)
    return [step * i for i in range(math.ceil(highest / step) + 1)]
