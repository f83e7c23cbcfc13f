"""Fits one member: an RBF support vector machine with Platt probabilities."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from piscan.pseknc import Composition
from piscan.scoring.rbf import RbfMember, Setting, Support
from piscan.sequences import Sequences
from piscan.training.labelled import Task, splits

# libsvm's time grows faster than the square of the size, so larger sets are fitted in parts.
PART_SIZE = 4000
PLATT_PER_CLASS = 1500  # held-out sequences that are enough to fit two numbers


def fit_member(task: Task, seed: int, setting: Setting) -> RbfMember:
    """The mean of one machine per part, which is itself a machine."""
    fits = list(_fit_parts(task, seed, setting))
    support = np.concatenate([part[machine.support_] for part, machine in fits])
    coefficients = sparse.hstack([sparse.csr_array(machine.dual_coef_) for _, machine in fits])
    return RbfMember(
        setting,
        Support.of(task.sequences.take(support), setting.composition),
        coefficients.toarray()[0] / len(fits),
        float(np.mean([machine.intercept_ for _, machine in fits])),
        *platt(*_held_out_decisions(task, seed, setting)),
    )


def _held_out_decisions(task: Task, seed: int, setting: Setting) -> tuple[np.ndarray, np.ndarray]:
    decisions, truth = np.empty(0), np.empty(0, bool)
    for train, held in splits(task.sequences, task.truth, seed):
        vectors = feature_matrix(setting.composition, task.sequences.take(held))
        fits = _fit_parts(task.take(train), seed, setting)
        mean = np.mean([machine.decision_function(vectors) for _, machine in fits], axis=0)
        decisions, truth = np.append(decisions, mean), np.append(truth, task.truth[held])
        if min(truth.sum(), (~truth).sum()) >= PLATT_PER_CLASS:
            break
    return decisions, truth


def _fit_parts(task: Task, seed: int, setting: Setting) -> Iterator[tuple[np.ndarray, SVC]]:
    for part in _parts(task.truth, seed):
        vectors = feature_matrix(setting.composition, task.sequences.take(part))
        yield part, SVC(C=setting.cost, gamma=setting.gamma).fit(vectors, task.truth[part])


def _parts(truth: np.ndarray, seed: int) -> list[np.ndarray]:
    """Deal out each class at random, again from the top if it is too rare to reach every part."""
    count = -(-len(truth) // PART_SIZE)
    order = np.random.default_rng(seed).permutation(len(truth))
    classes = [order[truth[order] == side] for side in (False, True)]
    deck = np.concatenate([np.resize(cards, max(len(cards), count)) for cards in classes])
    return [np.sort(deck[start::count]) for start in range(count)]


def platt(decisions: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Slope and offset of the log odds. Platt's soft targets keep them finite on separable data."""
    targets = np.where(truth, 1 - 1 / (truth.sum() + 2), 1 / ((~truth).sum() + 2))
    fit = LogisticRegression(C=1e9, tol=1e-9).fit(
        np.tile(decisions, 2)[:, None],
        np.repeat([True, False], len(truth)),
        sample_weight=np.concatenate([targets, 1 - targets]),
    )
    # Further digits depend on the BLAS build, and would make model files differ.
    return round(float(fit.coef_[0, 0]), 6), round(float(fit.intercept_[0]), 6)


def feature_matrix(composition: Composition, sequences: Sequences) -> np.ndarray | sparse.csr_array:
    """PseKNC vectors; from K=5 they are nearly all zeros, so sparse and built in blocks."""
    if composition.k < 5:
        return composition.vectors(sequences)
    blocks = np.array_split(np.arange(len(sequences)), len(sequences) // 500 + 1)
    return sparse.vstack([sparse.csr_array(composition.vectors(sequences.take(b))) for b in blocks])
