"""From samples to each gene's two curves: normalisation, replicates and missing values."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from piscan.crf.design import Design, Samples, listing
from piscan.crf.tables import Expression
from piscan.errors import PiscanError
from piscan.files import StrPath

log = logging.getLogger(__name__)

# What is added before taking logs, so that noise near zero does not look like a response.
PSEUDOCOUNTS = {"counts": 5.0, "normalised": 1.0, "log2": 1e-6}
MIN_REFERENCE_GENES = 20


@dataclass(frozen=True)
class Curves:
    """Arrays have the genes last: by condition (treatment, control), time and gene."""

    genes: list[str]
    samples: Samples
    values: np.ndarray  # by sample and gene, on a linear scale; NaN where missing
    factors: np.ndarray  # by sample, what its values are divided by
    kind: str  # what the table held: counts, normalised or log2

    @property
    def design(self) -> Design:
        return self.samples.design

    def parts(self, size: int) -> Iterator["Curves"]:
        for first in range(0, len(self.genes), size):
            genes = slice(first, first + size)
            yield replace(self, genes=self.genes[genes], values=self.values[:, genes])

    def of(self, places: np.ndarray) -> "Curves":
        genes = [self.genes[place] for place in places]
        return replace(self, genes=genes, values=self.values.take(places, axis=1))

    def normalised(self, group: list[int]) -> np.ndarray:
        return self.values[group] / self.factors[group, None]

    def logs(self, group: list[int]) -> np.ndarray:
        return np.log2(self.normalised(group) + PSEUDOCOUNTS[self.kind])

    def over_replicates(self, measure: Callable[[list[int]], np.ndarray]) -> np.ndarray:
        """The mean of the replicates that have a value; NaN where none has."""
        means = np.empty((2, len(self.design.seconds), len(self.genes)))
        for condition, time in np.ndindex(means.shape[:2]):
            means[condition, time] = _mean(measure(self.samples.groups[condition][time]))
        return means

    @cached_property
    def levels(self) -> np.ndarray:
        """Mean logs, which one wild replicate moves little. A gap is bridged: it is no response."""
        levels = self.over_replicates(self.logs)
        for course in levels:
            _bridge_gaps(course, np.array(self.design.seconds))
        return levels

    @cached_property
    def changes(self) -> np.ndarray:
        """Log2 fold changes from the first time."""
        changes = self.levels - self.levels[:, :1]
        if (unknown := np.isnan(changes)).any():  # a condition without any value
            changes = np.nan_to_num(np.where(unknown, changes[::-1], changes))
        return changes

    def standard_errors(self) -> np.ndarray:
        """Of each gene's changes, from the scatter of its replicates; 0 without replicates."""
        squares, freedom = np.zeros((2, len(self.genes)))
        groups = {tuple(group) for course in self.samples.groups for group in course}
        for group in sorted(groups):
            logs = self.logs(list(group))
            squares += np.nansum((logs - _mean(logs)) ** 2, axis=0)
            freedom += np.maximum(np.isfinite(logs).sum(axis=0) - 1, 0)
        replicates = 1 + freedom / len(groups)
        return np.sqrt(squares / np.maximum(freedom, 1) * 2 / replicates)


def make_curves(path: StrPath, expression: Expression, samples: Samples, kind: str) -> Curves:
    """`kind` says what the values are: auto, counts, normalised or log2."""
    values = expression.values
    if kind == "log2":
        _refuse(path, expression, samples, values > 64, "which is too large for a log2")
        values = np.exp2(values)
    else:
        _refuse(path, expression, samples, values < 0, "and only --values log2 can be negative")
    if empty := [samples.names[place] for place in np.flatnonzero(~(values > 0).any(axis=1))]:
        raise PiscanError(f"{path}: no gene is expressed in {listing(empty)}; leave it out")
    if kind == "auto":
        kind = _recognise(path, values)
    factors, how = np.ones(len(values)), f"values taken as {kind} already"
    if kind == "counts":
        factors = size_factors(values)
        how = f"counts, divided by size factors of {factors.min():.2f} to {factors.max():.2f}"
    log.info(f"{len(expression.genes):,} genes; {how}")
    return Curves(expression.genes, samples, values, factors, kind)


def _refuse(
    path: StrPath, table: Expression, samples: Samples, wrong: np.ndarray, why: str
) -> None:
    if wrong.any():
        sample, gene = np.unravel_index(wrong.argmax(), wrong.shape)
        found = f"{table.values[sample, gene]:g} in {samples.names[sample]!r}"
        raise PiscanError(f"{path}: gene {table.genes[gene]!r} has {found}, {why}")


def size_factors(counts: np.ndarray) -> np.ndarray:
    """DESeq's median of ratios, or library totals where too few genes are in every sample."""
    everywhere = (counts > 0).all(axis=0)
    if everywhere.sum() >= MIN_REFERENCE_GENES:
        typical = np.exp(sum(np.log(row[everywhere]) for row in counts) / len(counts))
        return np.array([_geometric_median(row[everywhere] / typical) for row in counts])
    totals = np.nansum(counts, axis=1)
    return totals / np.exp(np.log(totals).mean())


def _geometric_median(ratios: np.ndarray) -> float:
    middle = len(ratios) // 2
    ratios.partition(middle)  # several times as fast as np.median, which partitions at three places
    return np.sqrt(ratios[: len(ratios) - middle].max() * ratios[middle])


def _recognise(path: StrPath, values: np.ndarray) -> str:
    genes = values.shape[1]
    some = values[:, :: 1 + genes // 2000]
    positive = some[some > 0]
    # Salmon and RSEM share out ambiguous reads, but leave many counts whole. FPKM and TPM don't.
    if (positive == np.round(positive)).sum() >= len(positive) / 4:
        return "counts"
    if genes >= 1000 and np.nanmax(values) < 30:
        raise PiscanError(
            f"{path}: no value reaches 30, as in logs; give --values log2 or normalised"
        )
    # Length-scaled counts are never whole, but a whole genome's worth shows their unequal depths.
    uneven = genes >= 5000 and np.ptp(np.log2(size_factors(values))) > 1
    return "counts" if uneven else "normalised"


def _mean(rows: np.ndarray) -> np.ndarray:
    mean = rows.mean(axis=0)
    if (gaps := np.isnan(mean)).any():
        with np.errstate(invalid="ignore"):
            mean[gaps] = np.nansum(rows[:, gaps], axis=0) / np.isfinite(rows[:, gaps]).sum(axis=0)
    return mean


def _bridge_gaps(course: np.ndarray, times: np.ndarray) -> None:
    known = ~np.isnan(course)
    for gene in np.flatnonzero(known.any(axis=0) & ~known.all(axis=0)):
        course[:, gene] = np.interp(times, times[known[:, gene]], course[known[:, gene], gene])
