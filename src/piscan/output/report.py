"""The library report: one offline HTML page, made from a summary alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from piscan.evidence.profile import LONGEST, PIRNA_SIZES, WEIGHTINGS, Json, share
from piscan.evidence.signals import MIN_PAIRS, PHASING_BIN, PING_PONG_BIN
from piscan.output.charts import Series, columns
from piscan.output.pages import PAGES, number, percent
from piscan.output.palette import ACCENT, BASE_COLOURS, CLASS_COLOURS, MUTED

USUAL_LENGTHS = 15, 40  # always shown; others only if they would be seen
POSITIONS = range(1, PIRNA_SIZES.start + 1)


class Panel(NamedTuple):
    title: str
    note: str
    chart: Markup


class Figure(NamedTuple):
    panels: list[Panel]
    legend: list[Series]


def render_report(summary: Json) -> str:
    figures = {
        "classes": _lengths(summary["length_by_class"], CLASS_COLOURS),
        "first_bases": _lengths(summary["length_by_first_base"], BASE_COLOURS),
        "sized_bases": _bases(summary["composition"]["piRNA_sized"]),
        "pirna_bases": _bases(summary["composition"]["piRNA"]),
    }
    if ping_pong := summary["ping_pong"]:
        figures |= {
            "ping_pong": _pairs(ping_pong, "overlaps", 1, PING_PONG_BIN, "5′ overlap (nt)"),
            "phasing": _pairs(summary["phasing"], "distances", 0, PHASING_BIN, "3′ to 5′ gap (nt)"),
            "strands": _strands(summary["strands"]),
        }
    sizes = f"{PIRNA_SIZES[0]}–{PIRNA_SIZES[-1]} nt"
    return PAGES.get_template("report.html").render(
        summary, figures=figures, sizes=sizes, share=share
    )


def _figure(
    tables: Sequence[np.ndarray],
    colours: Mapping[str, str],
    draw: Callable[[list[Series]], Markup],
    notes: Sequence[str] = ("", ""),
    unit: str = "sequences",
) -> Figure | None:
    """`tables` hold percentages by reads and by distinct, with a row for each colour."""
    if not tables[0].any():
        return None
    panels = []
    for title, table, note in zip(("Reads", f"Distinct {unit}"), tables, notes, strict=True):
        rows = zip(colours.items(), table.tolist(), strict=True)
        series = [Series(name.replace("_", " "), colour, row) for (name, colour), row in rows]
        panels.append(Panel(title, note, draw(series)))
    is_seen = np.max(tables, axis=(0, 2)) >= 0.05
    legend = [one for one, seen in zip(series, is_seen, strict=True) if seen]
    return Figure(panels, legend)


def _percents(table: Sequence, axis: int | None = None) -> np.ndarray:
    totals = np.sum(table, axis, float, keepdims=True)
    return 100 * np.array(table, float) / np.where(totals, totals, 1)


def _lengths(counts: Json, colours: Mapping[str, str]) -> Figure | None:
    tables = np.array([_percents([counts[w][name] for name in colours]) for w in WEIGHTINGS])
    shown = [*USUAL_LENGTHS, *np.flatnonzero(tables.sum(axis=1).max(axis=0) >= 0.5)]
    xs = range(min(shown), max(shown) + 1)
    label = f"Length (nt; {LONGEST} includes longer)" if LONGEST in xs else "Length (nt)"
    return _figure([*tables[:, :, xs]], colours, lambda s: columns(s, xs, label, "% of library"))


def _bases(composition: Json) -> Figure | None:
    found = [composition[weighting] for weighting in WEIGHTINGS]
    return _figure(
        [
            _percents([one["by_position"][base][: len(POSITIONS)] for base in BASE_COLOURS], axis=0)
            for one in found
        ],
        BASE_COLOURS,
        lambda series: columns(series, POSITIONS, "Position from the 5′ end", "% of bases"),
        [f"1U {percent(one['1U'])}, 10A {percent(one['10A'])}" for one in found],
    )


def _pairs(signal: Json, name: str, first: int, peak: int, label: str) -> Figure | None:
    if signal["pairs"] < MIN_PAIRS:
        return None
    found, xs = [signal, signal["distinct"]], range(first, first + len(signal[name]))
    is_peak = np.arange(len(xs)) == peak
    figure = _figure(
        [_percents(one[name]) * [is_peak, ~is_peak] for one in found],
        {"the signal": ACCENT, "background": MUTED},
        lambda series: columns(series, xs, label, "% of pairs"),
        [
            f"Z = {number(signal['z'], 1)}",
            f"Z = {number(found[1]['z'], 1)}, {signal['pairs']:,} pairs",
        ],
        unit="alignments",
    )
    return figure and figure._replace(legend=[])


def _strands(strands: Json) -> Figure | None:
    xs = range(5, 100, 10)  # the middle of each step
    figure = _figure(
        [_percents([strands[weighting]["by_window"]]) for weighting in WEIGHTINGS],
        {"windows": ACCENT},
        lambda series: columns(series, xs, "Plus strand in the window (%)", "% in such windows"),
        unit="alignments",
    )
    return figure and figure._replace(legend=[])
