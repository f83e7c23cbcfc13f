"""Applies a model's layers to the sequences of one library."""

from dataclasses import dataclass

import numpy as np

from piscan.files import StrPath
from piscan.scoring.calls import NON_PIRNA, PIRNA, Calls
from piscan.scoring.model import load_model
from piscan.sequences import Sequences

PRIOR_SAMPLE = 50_000


@dataclass(frozen=True)
class Prior:
    """What the library as a whole says about its sequences. The paper's model asks nothing."""


class Classifier:
    def __init__(
        self,
        model: StrPath = "default",
        prior: float | None = None,
        threshold: float = 0.5,
        contaminants: StrPath | None = None,
    ) -> None:
        self.model = load_model(model)
        self.threshold = threshold

    def fit_prior(self, sample: Sequences, counts: np.ndarray) -> Prior:
        """`sample` is the library's PRIOR_SAMPLE most abundant sequences, most abundant first."""
        return Prior()

    def call(self, sequences: Sequences, prior: Prior) -> Calls:
        score = self.model.first.probabilities(sequences).astype(np.float32)
        is_pirna = score >= self.threshold
        function_score = np.full_like(score, np.nan)
        if self.model.second:
            function_score[is_pirna] = self.model.second.probabilities(sequences.take(is_pirna))
        call = np.where(is_pirna, PIRNA, NON_PIRNA).astype(np.uint8)
        return Calls(call, np.zeros_like(call), score, score, function_score)
