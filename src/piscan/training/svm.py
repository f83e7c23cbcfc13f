"""Fits one member: an RBF support vector machine with Platt probabilities."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from piscan.pseknc import Composition, thetas
from piscan.scoring.rbf import RbfMember, Setting, Support
from piscan.sequences import Sequences
from piscan.training.labelled import Task, splits

# libsvm's time grows faster than the square of the size, so larger sets are fitted in parts.
PART_SIZE = 4000
PLATT_PER_CLASS = 1500  # held-out sequences that are enough to fit two numbers


def fit_member(task: Task, seed: int, setting: Setting) -> RbfMember:
    decisions, truth = np.empty(0), np.empty(0, bool)
    for train, held in splits(task.sequences, task.truth, seed):
        member, unseen = _fit_machine(task.take(train), seed, setting), task.take(held)
        terms = thetas(unseen.sequences, max(1, setting.composition.lam))
        decisions = np.append(decisions, member.decisions(unseen.sequences, terms))
        truth = np.append(truth, unseen.truth)
        if min(truth.sum(), (~truth).sum()) >= PLATT_PER_CLASS:
            break
    slope, offset = platt(decisions, truth)
    return replace(_fit_machine(task, seed, setting), slope=slope, offset=offset)


def _fit_machine(task: Task, seed: int, setting: Setting) -> RbfMember:
    """The mean of one machine per part, which is itself a machine. It is not yet calibrated."""
    parts = _parts(task.truth, seed)
    support, coefficients, intercept = [], [], 0.0
    for part in parts:
        vectors = feature_matrix(setting.composition, task.sequences.take(part))
        machine = SVC(C=setting.cost, gamma=setting.gamma).fit(vectors, task.truth[part])
        support.append(part[machine.support_])
        coefficients.append(sparse.csr_array(machine.dual_coef_).toarray()[0] / len(parts))
        intercept += float(machine.intercept_[0]) / len(parts)
    vectors = Support.of(task.sequences.take(np.concatenate(support)), setting.composition)
    return RbfMember(setting, vectors, np.concatenate(coefficients), intercept, 1.0, 0.0)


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
    return float(fit.coef_[0, 0]), float(fit.intercept_[0])


def feature_matrix(composition: Composition, sequences: Sequences) -> np.ndarray | sparse.csr_array:
    """PseKNC vectors; sparse from K=5, where that makes libsvm faster."""
    vectors = composition.vectors(sequences)
    return sparse.csr_array(vectors) if composition.k >= 5 else vectors
