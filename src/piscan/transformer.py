"""PseKNC as a scikit-learn transformer."""

from collections.abc import Iterable

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from piscan.errors import UsageError
from piscan.pseknc import Composition
from piscan.sequences import Sequences


class PseKNC(TransformerMixin, BaseEstimator):
    """Turns RNA or DNA strings into vectors of 4^k k-mer frequencies and `lam` θ terms."""

    def __init__(self, k: int = 2, lam: int = 5, weight: float = 0.3) -> None:
        self.k = k
        self.lam = lam
        self.weight = weight

    def fit(self, X: Iterable[str], y: object = None) -> "PseKNC":
        """Check the parameters; there is nothing to learn."""
        self._composition()
        return self

    def transform(self, X: Iterable[str]) -> np.ndarray:
        strings = np.asarray(X, dtype=object)
        if strings.ndim == 0 or strings.size != len(strings):
            raise UsageError("PseKNC takes a list or a single column of sequences")
        return self._composition().vectors(Sequences.from_strings(map(str, strings.ravel())))

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        return np.array(self._composition().names(), dtype=object)

    def _composition(self) -> Composition:
        return Composition(self.k, self.lam, self.weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags
