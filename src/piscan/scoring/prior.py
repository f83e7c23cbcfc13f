"""How a library's scores become probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from piscan.scoring.survey import Survey, logit
from piscan.sequences import Sequences

MIN_READS, MIN_DISTINCT = 200, 50


def is_library(reads: int, distinct: int) -> bool:
    """With fewer of either, it is only a list."""
    return reads >= MIN_READS and distinct >= MIN_DISTINCT


@dataclass(frozen=True)
class Prior:
    """Turns scores into probabilities. With neither field set, it leaves them as they are."""

    fixed: float | None = None  # the user's, which comes first
    survey: Survey | None = None
    is_list: bool = False  # too few sequences for a survey

    def probabilities(self, sequences: Sequences, score: np.ndarray) -> np.ndarray:
        if self.fixed is not None:
            log_odds = logit(score) + logit(np.array(self.fixed))
        elif self.survey:
            log_odds = self.survey.log_odds(sequences, logit(score))
        else:
            return score.copy()
        return (1 / (1 + np.exp(-log_odds))).astype(np.float32)

    @property
    def kind(self) -> str:
        return "fixed" if self.fixed is not None else "library" if self.survey else "neutral"

    def describe(self) -> str:
        if self.fixed is not None:
            return f"fixed at {self.fixed:g}"
        if self.survey:
            apart = "; its most abundant unnamed sequences look like background"
            return f"estimated from this library{apart if self.survey.abundant else ''}"
        reason = ", as there are too few sequences to estimate it" if self.is_list else ""
        return f"neutral{reason}: probability equals score"

    def to_json(self) -> dict[str, Any]:
        shares = self.survey.shares_to_json() if self.survey and self.fixed is None else None
        return {"kind": self.kind, "fixed": self.fixed, "by_signature_and_length": shares}
