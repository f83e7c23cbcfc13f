"""From linear scores to probabilities, and from predictions to how good they are."""

import numpy as np


def log_probabilities(scores: np.ndarray) -> np.ndarray:
    """For every class, from the scores of classes 1 and up, which run along the first axis."""
    scores = np.concatenate([np.zeros_like(scores[:1]), scores])
    scores -= scores.max(axis=0)
    return scores - np.log(np.exp(scores).sum(axis=0))


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts by true class and predicted class."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """part / whole, and NaN for 0 / 0."""
    with np.errstate(invalid="ignore"):
        return np.divide(part, whole)


def precision_and_recall(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    correct = counts.diagonal()
    return share(correct, counts.sum(axis=0)), share(correct, counts.sum(axis=1))


def not_converged(lam: float, violation: float) -> str:
    return (
        f"the fit at lambda {lam:.4g} did not converge: its KKT violation is {violation:.2g} "
        "times lambda. The newton solver on standardised features avoids this."
    )
