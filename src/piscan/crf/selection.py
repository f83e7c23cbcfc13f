"""Choosing lambda by stratified cross-validation."""

from dataclasses import dataclass

import numpy as np

from piscan.crf.path import LassoPath, fit_path
from piscan.crf.problem import Settings
from piscan.crf.scores import confusion, log_probabilities
from piscan.errors import UsageError

FOLDS = 10
BALANCE = 0.5  # rare classes are found, without a flood of false calls
_WORST_LOSS = 30.0  # one wild extrapolation must not decide lambda


def default_balance(lam: float | None) -> float:
    """A given lambda is on the paper's scale, where every row weighs the same."""
    return BALANCE if lam is None else 0.0


@dataclass(frozen=True)
class Validation:
    """How each lambda of a path does on rows that were held out."""

    loss: np.ndarray  # mean negative log-likelihood, with rows weighed as in the fit
    standard_error: np.ndarray
    confusions: np.ndarray  # by lambda, true class and predicted class
    converged: np.ndarray  # in the full fit and in every fold

    @property
    def best(self) -> int:
        return int(self.loss.argmin())


def assign_folds(labels: np.ndarray, folds: int, seed: int | None) -> np.ndarray:
    """Deal each class's rows out in turn. A class's only row gets -1: it is never held out."""
    if folds < 2:
        raise UsageError(f"cross-validation needs at least 2 folds, not {folds}")
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    dealt = shuffled[np.argsort(labels[shuffled], kind="stable")]
    assigned = np.argsort(dealt) % folds
    return np.where(np.bincount(labels)[labels] > 1, assigned, -1)


def cross_validate(
    X: np.ndarray,
    labels: np.ndarray,
    path: LassoPath,
    settings: Settings,
    folds: int = FOLDS,
    seed: int | None = 0,
) -> Validation:
    sizes = np.bincount(labels)
    weights = settings.class_weights(sizes)
    assigned = assign_folds(labels, folds, seed)
    total, squares = np.zeros((2, len(path.lams)))
    confusions = np.zeros((len(path.lams), len(sizes), len(sizes)), int)
    converged = path.converged
    for fold in np.unique(assigned[assigned >= 0]):
        held = assigned == fold
        # The likelihood is a sum, so fewer rows need a smaller lambda to mean the same.
        fit = fit_path(X[~held], labels[~held], settings, path.lams * np.mean(~held))
        converged &= fit.converged
        truth = labels[held]
        scores = fit.coefs @ X[held].T + fit.intercepts[..., None]
        if settings.symmetric:
            scores = scores[:, 1:] - scores[:, :1]
        logs = log_probabilities(scores.swapaxes(0, 1))
        losses = np.minimum(-logs[truth, :, np.arange(len(truth))], _WORST_LOSS)
        losses *= weights[truth, None]
        total += losses.sum(axis=0)
        squares += (losses**2).sum(axis=0)
        confusions += [confusion(truth, predicted, len(sizes)) for predicted in logs.argmax(axis=0)]
    count = max((assigned >= 0).sum(), 1)
    variance = np.maximum(squares / count - (total / count) ** 2, 0)
    return Validation(total / count, np.sqrt(variance / count), confusions, converged)
