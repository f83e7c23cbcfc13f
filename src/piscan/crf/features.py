"""The feature sets: what the CRF sees of a gene's two curves."""

from collections.abc import Callable, Iterator

import numpy as np

from piscan.crf.curves import Curves
from piscan.crf.design import Design, Samples

Features = Iterator[tuple[str, np.ndarray]]  # one at a time, so that predicting holds only one
PAPER_OFFSET = 1e-6


def paper_features(curves: Curves) -> Features:
    """x_ij = g_i(treatment) / g_j(control) for i >= j, where g is relative to the first time."""
    levels = np.nan_to_num(curves.over_replicates(curves.normalised)) + PAPER_OFFSET
    treatment, control = levels / levels[:, :1]
    for name, i, j in _ratios(curves):
        yield name, treatment[i] / control[j]


def default_features(curves: Curves) -> Features:
    """The paper's ratios as log2, and the sizes of changes, whichever way they go."""
    treatment, control = curves.changes
    for name, i, j in _ratios(curves):
        if i:  # the first time's ratio is always 1
            yield name, treatment[i] - control[j]
    times = curves.design.time_names[1:]
    for subject, changes in (
        *zip(curves.design.conditions, curves.changes, strict=True),
        (" / ".join(curves.design.conditions), treatment - control),
    ):
        sizes = np.abs(changes[1:])
        yield from zip((f"|{subject} {time}|" for time in times), sizes, strict=True)
        peak = sizes.max(axis=0)
        yield f"max |{subject}|", peak
        yield f"mean |{subject}|", sizes.mean(axis=0)
        for fold in (2, 4):  # so that a huge response need not outweigh a clear one
            yield f"max |{subject}| up to {fold}-fold", np.minimum(peak, np.log2(fold))


FEATURE_SETS: dict[str, Callable[[Curves], Features]] = {
    "default": default_features,
    "paper": paper_features,
}


def feature_matrix(curves: Curves, feature_set: str) -> np.ndarray:
    """By gene and feature."""
    return np.column_stack([column for _, column in FEATURE_SETS[feature_set](curves)])


def feature_names(design: Design, feature_set: str) -> list[str]:
    one_sample = Samples(design, [""], [[[0]] * len(design.seconds)] * 2)
    one_gene = Curves([""], one_sample, np.ones((1, 1)), np.ones(1), "counts")
    return [name for name, _ in FEATURE_SETS[feature_set](one_gene)]


def _ratios(curves: Curves) -> Iterator[tuple[str, int, int]]:
    treatment, control = curves.design.conditions
    times = curves.design.time_names
    for i, later in enumerate(times):
        for j, earlier in enumerate(times[: i + 1]):
            yield f"{treatment} {later} / {control} {earlier}", i, j
