"""The table of totals and the comparison report, both from the samples' summaries."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.resources import files

import numpy as np

from piscan.batch.plan import REPORT
from piscan.batch.samples import Sample
from piscan.evidence.profile import CLASSES, PIRNA_SIZES, WEIGHTINGS, Json, share
from piscan.output.charts import Series, lines
from piscan.output.pages import PAGES
from piscan.output.palette import ACCENT, CLASS_COLOURS, MUTED
from piscan.output.report import USUAL_LENGTHS, Figure, Panel
from piscan.reads.kits import Layout
from piscan.sheets import as_text

SAMPLE_COLOURS = [*CLASS_COLOURS.values()][:9]
VERDICTS = {
    "rich": "piRNA-rich",
    "present": "minor population",
    "absent": "no population",
    "too_few": "too few sequences",
    "not_judged": "not judged",
}
WITH_PIRNA = ("rich", "present")


def totals(summaries: list[Json]) -> Iterator[list[object]]:
    yield ["sample", "reads", *CLASSES]
    for summary in summaries:
        by_class = summary["classes"]["reads"]
        yield [as_text(summary["sample"]), summary["reads"], *(by_class[name] for name in CLASSES)]


def render_comparison(summaries: list[Json], missing: dict[str, str]) -> str:
    template = files("piscan.batch").joinpath("templates/comparison.html").read_text("utf-8")
    return PAGES.from_string(template).render(
        samples=summaries,
        missing=missing,
        with_pirna=[one for one in summaries if one["verdict"]["status"] in WITH_PIRNA],
        verdicts=VERDICTS,
        all_lengths=_lengths(summaries, CLASSES),
        pirna_lengths=_lengths(summaries, ["piRNA"]),
        sizes=f"{PIRNA_SIZES[0]}–{PIRNA_SIZES[-1]} nt",
        report_of=lambda name: f"samples/{Sample(name).folder_name}/{REPORT}",
        trimmings=_trimmings(summaries),
        share=share,
    )


def _trimmings(summaries: list[Json]) -> dict[str, list[str]]:
    """The samples that were trimmed in each way."""
    names = defaultdict(list)
    for summary in summaries:
        layouts = {Layout(*map(lane.get, Layout._fields)) for lane in summary["inputs"]}
        for layout in sorted(one.describe() if any(one) else "none" for one in layouts):
            names[layout].append(summary["sample"])
    return names


def _lengths(summaries: list[Json], classes: Sequence[str]) -> Figure:
    """A colour for each sample, or for each kind of sample when they are too many to tell apart."""
    if len(summaries) <= len(SAMPLE_COLOURS):
        colours = SAMPLE_COLOURS[: len(summaries)]
        legend = [Series(s["sample"], c, []) for s, c in zip(summaries, colours, strict=True)]
    else:
        colours = [ACCENT if s["verdict"]["status"] in WITH_PIRNA else MUTED for s in summaries]
        legend = [Series("with a piRNA population", ACCENT, []), Series("others", MUTED, [])]
    xs = range(USUAL_LENGTHS[0], USUAL_LENGTHS[1] + 1)
    panels = []
    for title, weighting in zip(("Reads", "Distinct sequences"), WEIGHTINGS, strict=True):
        series = []
        for summary, colour in zip(summaries, colours, strict=True):
            counts = np.sum([summary["length_by_class"][weighting][name] for name in classes], 0)
            percents = 100.0 * counts[xs] / max(summary[weighting], 1)
            series.append(Series(summary["sample"], colour, percents.tolist()))
        panels.append(Panel(title, "", lines(series, xs, "Length (nt)", "% of library")))
    return Figure(panels, legend)
