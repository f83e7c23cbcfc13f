"""One training set, in the form that the solvers work on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from piscan import simd
from piscan.crf._quadratic import worst_violation
from piscan.errors import UsageError

if TYPE_CHECKING:
    from piscan.crf._likelihood import Likelihood

KKT_LIMIT = 1e-6  # times lambda: above this, a fit has not converged
TOLERANCE = KKT_LIMIT / 2  # what the solvers aim for, leaving room for rounding
LARGEST_FEATURE = 1e100
_IMPOSSIBLE = -1e100  # the score of a class that never occurs


@dataclass(frozen=True)
class Settings:
    """What is fitted, and how."""

    fit_intercept: bool = True
    standardize: bool = False
    balance: float = 0.0  # 0 weighs every row alike, 1 every class
    solver: str = "newton"
    symmetric: bool = False  # no baseline: every class has coefficients, as in glmnet
    stands_for: np.ndarray | float = 1.0  # by class, the genes that a row was drawn to represent

    def __post_init__(self) -> None:
        if not 0 <= self.balance <= 1:
            raise UsageError(f"balance must be from 0 to 1, not {self.balance}")

    def class_weights(self, sizes: np.ndarray) -> np.ndarray:
        """The weight of a row in each class. The rows' weights average 1."""
        weights = (sizes * self.stands_for) ** (1.0 - self.balance) / sizes
        return weights * sizes.sum() / (weights @ sizes)


def _reach(X: np.ndarray) -> float:
    return float(max(X.max(), -X.min()))


class Problem:
    """Minimise likelihood(theta) + lam * (penalised @ |theta|). Labels run from 0 without gaps."""

    def __init__(self, X: np.ndarray, labels: np.ndarray, settings: Settings) -> None:
        if not _reach(X) < LARGEST_FEATURE:
            raise UsageError(f"features must be numbers between ±{LARGEST_FEATURE:g}")
        self.rows, self.features = X.shape
        self.width = self.features + settings.fit_intercept
        self.shift, self.scale = np.zeros(self.features), np.ones(self.features)
        if settings.standardize:
            mean, spread = X.mean(axis=0), X.std(axis=0)
            self.scale = np.where(spread > 1e-12 * np.abs(mean), spread, 1)
            self.shift = mean * settings.fit_intercept
            X = (X - self.shift) / self.scale

        sizes = np.bincount(labels)
        weights = settings.class_weights(sizes)
        log_odds = np.log(sizes * weights / (sizes[0] * weights[0]))
        if settings.symmetric:  # the same model, with an extra baseline class that cannot occur
            labels, weights, baseline = labels + 1, np.append(0, weights), _IMPOSSIBLE
        else:
            log_odds, baseline = log_odds[1:], 0.0
        self.likelihood: Likelihood = simd.load("piscan.crf._likelihood").Likelihood(
            X, labels, weights, settings.fit_intercept, baseline
        )
        self.penalised = np.tile(np.arange(self.width) < self.features, len(log_odds)) * 1.0
        if settings.symmetric:  # a shift of all intercepts changes nothing, so hold one at zero
            self.penalised[self.width - 1] = 1
        self.null = np.repeat(log_odds, self.width) * (1 - self.penalised)
        self.lam_max = float(np.abs(self.gradient(self.null) * self.penalised).max())
        if self.lam_max <= 1e-12 * self.rows * (reach := _reach(X)):
            self.lam_max = max(1.0, reach)  # that was only rounding: no lambda selects anything

    def gradient(self, theta: np.ndarray) -> np.ndarray:
        gradient = np.empty(len(theta))
        self.likelihood.evaluate(theta, np.ones(len(theta), bool), gradient)
        return gradient

    def violation(self, theta: np.ndarray, gradient: np.ndarray, lam: float) -> float:
        """The largest breach of the KKT conditions, as a share of lambda."""
        return worst_violation(theta, gradient, lam * self.penalised)[0] / lam

    def coefficients(self, thetas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients and intercepts for the features as they were given."""
        by_class = thetas.reshape(len(thetas), -1, self.width)
        coefs = by_class[..., : self.features] / self.scale
        return coefs, by_class[..., self.features :].sum(axis=2) - coefs @ self.shift
