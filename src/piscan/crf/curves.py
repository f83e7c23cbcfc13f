"""From samples to each gene's two curves: normalisation, replicates and missing values."""

import logging
from dataclasses import dataclass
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
    values: np.ndarray  # by sample and gene, normalised, on a linear scale; NaN where missing
    pseudocount: float

    @property
    def design(self) -> Design:
        return self.samples.design

    @cached_property
    def means(self) -> np.ndarray:
        """Over the replicates that have a value; NaN where none has."""
        return np.array([[_mean(self.values[g]) for g in course] for course in self.samples.groups])

    @cached_property
    def changes(self) -> np.ndarray:
        """Log2 fold changes from the first time. A gap is bridged, so it adds no response."""
        logs = np.log2(self.means + self.pseudocount)
        for course in logs:
            _bridge_gaps(course, np.array(self.design.seconds))
        changes = logs - logs[:, :1]
        if (unknown := np.isnan(changes)).any():  # a condition without any value
            changes = np.nan_to_num(np.where(unknown, changes[::-1], changes))
        return changes

    @cached_property
    def standard_errors(self) -> np.ndarray:
        """Of each gene's changes, from the scatter of its replicates; 0 without replicates."""
        squares, freedom = np.zeros((2, len(self.genes)))
        groups = {tuple(group) for course in self.samples.groups for group in course}
        for group in sorted(groups):
            logs = np.log2(self.values[list(group)] + self.pseudocount)
            squares += np.nansum((logs - _mean(logs)) ** 2, axis=0)
            freedom += np.maximum(np.isfinite(logs).sum(axis=0) - 1, 0)
        replicates = 1 + freedom / len(groups)
        return np.sqrt(squares / np.maximum(freedom, 1) * 2 / replicates)


def make_curves(
    path: StrPath, expression: Expression, samples: Samples, kind: str = "auto"
) -> Curves:
    """`kind` says what the values are: auto, counts, normalised or log2."""
    values = expression.values.T
    if empty := [samples.names[place] for place in np.flatnonzero(~(values > 0).any(axis=1))]:
        raise PiscanError(f"{path}: no gene is expressed in {listing(empty)}; leave it out")
    if kind == "auto":
        kind = _recognise(path, values)
    if kind == "counts":
        factors = size_factors(values)
        values = values / factors[:, None]
        how = f"counts, divided by size factors of {factors.min():.2f} to {factors.max():.2f}"
    elif kind == "log2":
        if np.nanmax(values) > 64:
            raise PiscanError(f"{path}: a value of {np.nanmax(values):g} is too large to be a log2")
        values, how = np.exp2(values), "log2 values"
    else:
        how = "values taken as normalised already"
    log.info(f"{len(expression.genes):,} genes; {how}")
    return Curves(expression.genes, samples, values, PSEUDOCOUNTS[kind])


def size_factors(counts: np.ndarray) -> np.ndarray:
    """DESeq's median of ratios, or library totals where too few genes are in every sample."""
    everywhere = (counts > 0).all(axis=0)
    if everywhere.sum() >= MIN_REFERENCE_GENES:
        logs = np.log(counts.compress(everywhere, axis=1))
        logs -= logs.mean(axis=0)
        return np.exp(np.median(logs, axis=1, overwrite_input=True))
    totals = np.nansum(counts, axis=1)
    return totals / np.exp(np.log(totals).mean())


def _recognise(path: StrPath, values: np.ndarray) -> str:
    some = values[:, :: 1 + values.shape[1] // 5000]
    positive = some[some > 0]
    # Salmon and RSEM share out ambiguous reads, but leave many counts whole. FPKM and TPM don't.
    if (positive == np.round(positive)).sum() >= len(positive) / 4:
        return "counts"
    if values.shape[1] >= 1000 and np.nanmax(values) < 30:
        raise PiscanError(
            f"{path}: no value reaches 30, as on a log scale; give --values log2 or normalised"
        )
    factors = size_factors(some)
    return (
        "counts" if values.shape[1] >= 5000 and factors.max() > 2 * factors.min() else "normalised"
    )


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
