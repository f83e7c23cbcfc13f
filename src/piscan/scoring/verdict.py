"""What a library is made of, and whether it shows a piRNA population."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from piscan.scoring.calls import KNOWN_CLASSES
from piscan.scoring.prior import Prior
from piscan.scoring.survey import Population

RICH = 0.1  # of the scored reads
HEADLINES = {
    "rich": "piRNA-rich library",
    "present": "a minor piRNA population",
    "absent": "no sign of a piRNA population",
    "too_few": "too few distinct sequences to tell whether there is a piRNA population",
    "not_judged": "this model does not test for a piRNA population",
}


@dataclass(frozen=True)
class Verdict:
    status: str  # a key of HEADLINES
    shares: dict[str, float]  # of the scored reads: piRNA, the known classes and `unassigned`
    population: Population | None

    @property
    def headline(self) -> str:
        if not (found := self.population):
            return HEADLINES[self.status]
        lengths = "-".join(map(str, sorted({found.shortest, found.longest})))
        return (
            f"{HEADLINES[self.status]}: {found.families:,} sequence families, mostly {lengths} nt; "
            f"{found.one_u:.0%} have 1U, and {found.ten_a:.0%} of the rest 10A"
        )

    @property
    def composition(self) -> str:
        """The piRNA share, then the others that would not round to nothing, largest first."""
        others = [name for name, share in self.shares.items() if name != "piRNA" and share >= 5e-4]
        names = ["piRNA", *sorted(others, key=lambda name: -self.shares[name])]
        return ", ".join(f"{self.shares[name]:.1%} {name}" for name in names)

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "headline": self.headline}


def judge(by_call: Mapping[str, int], by_reason: Mapping[str, int], prior: Prior) -> Verdict:
    """From the numbers of reads under the names in CALLS and in REASONS."""
    pirna = by_call.get("piRNA", 0)
    reads = {"piRNA": pirna, **{name: by_reason.get(name, 0) for name in KNOWN_CLASSES}}
    reads["unassigned"] = by_reason.get("model", 0) - pirna
    shares = {name: count / max(sum(reads.values()), 1) for name, count in reads.items()}
    if not prior.survey:
        return Verdict("too_few" if prior.is_list else "not_judged", shares, None)
    if not prior.survey.population:
        return Verdict("absent", shares, None)
    status = "rich" if shares["piRNA"] >= RICH else "present"
    return Verdict(status, shares, prior.survey.population)
