"""Applies a model's screen, layers and prior to the sequences of one library."""

import numpy as np
from numpy.typing import NDArray

from piscan.errors import UsageError
from piscan.files import StrPath
from piscan.scoring.calls import NON_PIRNA, PIRNA, Calls
from piscan.scoring.model import load_model
from piscan.scoring.prior import Prior, is_library
from piscan.scoring.screen import built_in_screen, contaminant_screen
from piscan.scoring.signature import founders
from piscan.scoring.survey import is_short_list_of_21u, survey
from piscan.sequences import Sequences

PRIOR_SAMPLE = 50_000


class Classifier:
    def __init__(
        self,
        model: StrPath = "default",
        prior: float | None = None,
        threshold: float = 0.5,
        contaminants: StrPath | None = None,
    ) -> None:
        if prior is not None and not 0 < prior < 1:
            raise UsageError(f"the prior must be above 0 and below 1, not {prior}")
        if not 0 <= threshold <= 1:
            raise UsageError(f"the threshold must be from 0 to 1, not {threshold}")
        self.model = load_model(model)
        self.fixed_prior = prior
        self.threshold = threshold
        self.contaminants = None if contaminants is None else contaminant_screen(contaminants)

    def fit_prior(self, sample: Sequences, counts: np.ndarray) -> Prior:
        """`sample` is the library's PRIOR_SAMPLE most abundant sequences, most abundant first."""
        if self.model.score_weight is None:
            return Prior(self.fixed_prior)
        if not is_library(counts.sum(), len(sample)):
            return Prior(self.fixed_prior, is_list=True)
        # Families are formed before the screen, so that a known RNA's variants leave with it.
        is_founder, founds_length = founders(sample)
        chosen = founds_length & (self._reasons(sample) == 0)
        kept = sample.take(chosen), counts[chosen], is_founder[chosen]
        if is_short_list_of_21u(kept[0], len(sample)):
            return Prior(self.fixed_prior, is_list=True)
        return Prior(self.fixed_prior, survey(*kept, self.model.first, self.model.score_weight))

    def call(self, sequences: Sequences, prior: Prior) -> Calls:
        reason = self._reasons(sequences)
        first_layer, second_layer = self.model.scores(sequences)
        score = first_layer.astype(np.float32)
        probability = np.where(reason == 0, prior.probabilities(sequences, score), np.float32(0))
        is_pirna = (probability >= self.threshold) & (reason == 0)
        function_score = np.full_like(score, np.nan)
        function_score[is_pirna] = second_layer(is_pirna)
        call = np.where(is_pirna, PIRNA, NON_PIRNA).astype(np.uint8)
        return Calls(call, reason, score, probability, function_score)

    def _reasons(self, sequences: Sequences) -> NDArray[np.uint8]:
        reason = np.zeros(len(sequences), np.uint8)
        if self.model.score_weight is not None:
            reason = built_in_screen().reasons(sequences)
        if self.contaminants:
            own = self.contaminants.reasons(sequences)
            reason = np.where(own, own, reason)
        return reason
