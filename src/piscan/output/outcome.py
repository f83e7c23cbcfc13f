"""What a scan found, and the few lines that tell the user."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from piscan.reads.reader import Lane
from piscan.scoring.calls import CALLS, REASONS, UNSCORED_REASONS
from piscan.scoring.classifier import Classifier
from piscan.scoring.prior import Prior
from piscan.scoring.verdict import Verdict, judge

SKIPPED = {
    "secondary_or_supplementary": "secondary or supplementary",
    "repeated_name": "further alignments of a read",
    "second_mate": "second mates",
    "no_sequence": "without a sequence",
}


@dataclass(frozen=True)
class Outcome:
    lanes: list[Lane]
    classifier: Classifier
    prior: Prior
    tally: np.ndarray  # reads, by call and reason
    distinct: int
    repeats: int  # further alignments of a read that no flag marked as such

    @property
    def reads(self) -> int:
        return int(self.tally.sum())

    @property
    def by_call(self) -> dict[str, int]:
        return dict(zip(CALLS, self.tally.sum(axis=1).tolist(), strict=True))

    @property
    def by_reason(self) -> dict[str, int]:
        return dict(zip(REASONS, self.tally.sum(axis=0).tolist(), strict=True))

    @property
    def verdict(self) -> Verdict:
        return judge(self.by_call, self.by_reason, self.prior)

    @property
    def records(self) -> Counter[str]:
        """The lanes' tallies together."""
        return sum((lane.tally for lane in self.lanes), Counter(repeated_name=self.repeats))

    def lines(self) -> Iterator[str]:
        for lane in self.lanes:
            yield _describe(lane)
        records, by_call, by_reason = self.records, self.by_call, self.by_reason
        if skipped := [
            f"{records[kind]:,} {text}" for kind, text in SKIPPED.items() if records[kind]
        ]:
            yield f"records that are not reads: {', '.join(skipped)}"
        if clipped := records["hard_clipped"]:
            yield f"warning: hard-clipped reads, scored without the lost bases: {clipped:,}"
        yield f"reads: {self.reads:,}; distinct sequences: {self.distinct:,}"
        causes = ", ".join(f"{by_reason[r]:,} {r}" for r in UNSCORED_REASONS if by_reason[r])
        for call in reversed(CALLS):
            share = f"{by_call[call] / self.reads:.1%}" if self.reads else "NA"
            detail = f"  ({causes})" if call == "unscored" and causes else ""
            yield f"  {call:<9} {by_call[call]:>13,} {share:>7}{detail}"
        if by_call["unscored"] < self.reads:
            yield f"scored reads: {self.verdict.composition}"
            yield f"prior: {self.prior.describe()}"
            yield f"verdict: {self.verdict.headline}"


def _describe(lane: Lane) -> str:
    layout, parts = lane.layout, [f"{lane.name}: {lane.format}"]
    if lane.convention:
        parts.append(f"collapsed, with counts from the names ({lane.convention.name} style)")
    parts.append(f"trimmed {layout.describe()}" if any(layout) else "not trimmed")
    if layout.adapter and lane.tally["reads"]:
        parts.append(f"adapter in {lane.tally['with_adapter'] / lane.tally['reads']:.1%}")
    if layout.has_umi:
        parts.append("UMIs only removed, not used in counting")
    return "; ".join(parts)
