"""Ping-pong, phasing and strand balance, from the totals of a library's alignments."""

import numpy as np

from piscan.evidence.profile import WEIGHTINGS, Json, share

PING_PONG_BIN, PHASING_BIN = 9, 0  # an overlap of 10 nt, and a gap of none
MIN_PAIRS = 10  # of distinct alignments, for a Z


def signals(totals: dict[str, np.ndarray] | None) -> Json:
    if totals is None:
        return dict.fromkeys(["ping_pong", "phasing", "strands"])
    strands = {
        weighting: {
            "plus": plus,
            "minus": minus,
            "plus_share": share(plus, plus + minus),
            "by_window": _rounded(windows),
        }
        for weighting, (plus, minus), windows in zip(
            WEIGHTINGS, map(_rounded, totals["strands"]), totals["windows"], strict=True
        )
    }
    return {
        "ping_pong": _histogram("overlaps", totals["overlaps"], PING_PONG_BIN),
        "phasing": _histogram("distances", totals["distances"], PHASING_BIN),
        "strands": strands,
    }


def _histogram(name: str, totals: np.ndarray, peak: int) -> Json:
    pairs = int(totals[1].sum())
    by_reads, distinct = (
        {name: _rounded(values), "z": _z(values, peak) if pairs >= MIN_PAIRS else None}
        for values in totals
    )
    return {**by_reads, "pairs": pairs, "distinct": distinct}


def _z(values: np.ndarray, peak: int) -> float | None:
    others = np.delete(values, peak)
    spread = others.std(ddof=1)
    is_flat = spread <= 1e-12 * others.mean()  # but for rounding
    return None if is_flat else round(float((values[peak] - others.mean()) / spread), 6)


def _rounded(values: np.ndarray) -> list[float]:
    return [float(f"{value:.12g}") for value in values]
