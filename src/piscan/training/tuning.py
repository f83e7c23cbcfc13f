"""Finds C and γ for one member by walking uphill on libsvm's usual grid."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC

from piscan.pseknc import Composition
from piscan.scoring.rbf import Setting
from piscan.training.labelled import Split, Task
from piscan.training.svm import feature_matrix, platt

LOG_COSTS = range(-5, 16, 2)
LOG_GAMMAS = range(-15, 4, 2)
# Good settings lie along a ridge of constant C × γ, so the walk goes across it and along it.
# The long step gets it off the plateau where C is so high that it no longer matters.
STEPS = ((-2, 0), (2, 0), (-2, 2), (2, -2), (-4, 0))
MIN_GAIN = 0.001  # in AUC
TRIAL_FOLDS = 2  # a neighbour that is behind after these gets no more

Point = tuple[int, int]  # log2 of C and of γ


@dataclass(frozen=True)
class Candidate:
    setting: Setting
    probabilities: np.ndarray  # each from the machine that did not see that sequence


def tune(task: Task, folds: list[Split], composition: Composition) -> Candidate:
    vectors = feature_matrix(composition, task.sequences)
    distances = euclidean_distances(vectors, squared=True).astype(np.float32)  # as libsvm keeps

    def decisions(point: Point) -> Iterator[np.ndarray]:
        kernel = np.exp(-(2.0 ** point[1]) * distances)
        for train, held in folds:
            columns = kernel.take(train, axis=1)
            machine = SVC(C=2.0 ** point[0], kernel="precomputed", tol=0.1)
            yield machine.fit(columns[train], task.truth[train]).decision_function(columns[held])

    def mean_auc(per_fold: list[np.ndarray]) -> float:
        pairs = zip(folds, per_fold, strict=False)
        return float(np.mean([roc_auc_score(task.truth[held], d) for (_, held), d in pairs]))

    point = _start(float(distances.mean()))
    best = list(decisions(point))
    seen = {point}
    while untried := next((near for near in _neighbours(point) if near not in seen), None):
        seen.add(untried)
        remaining = decisions(untried)
        trial = list(islice(remaining, TRIAL_FOLDS))
        if mean_auc(trial) > mean_auc(best[:TRIAL_FOLDS]):
            trial += remaining
            if mean_auc(trial) > mean_auc(best) + MIN_GAIN:
                point, best = untried, trial

    pooled = np.empty(len(task.truth))
    pooled[np.concatenate([held for _, held in folds])] = np.concatenate(best)
    slope, offset = platt(pooled, task.truth)
    setting = Setting(composition, 2.0 ** point[0], 2.0 ** point[1])
    return Candidate(setting, expit(slope * pooled + offset))


def _start(mean_distance: float) -> Point:
    """The ridge is near C × γ × mean squared distance = 16, whatever the composition."""
    return min(LOG_COSTS, key=lambda cost: abs(cost + 1 + np.log2(mean_distance / 16))), 1


def _neighbours(point: Point) -> list[Point]:
    moved = [(point[0] + cost, point[1] + gamma) for cost, gamma in STEPS]
    if point[0] == LOG_COSTS[-1]:  # only γ can still cross the ridge
        moved.append((point[0], point[1] + 2))
    return [(cost, gamma) for cost, gamma in moved if cost in LOG_COSTS and gamma in LOG_GAMMAS]
