"""The recipe of Liu, Yang and Chou 2017: a vote of RBF machines on PseKNC vectors."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC

from piscan.pseknc import Composition
from piscan.scoring.model import Model
from piscan.scoring.rbf import RbfLayer, RbfMember, Setting, Support
from piscan.sequences import Sequences
from piscan.training.labelled import Labelled, Task, splits
from piscan.training.parallel import run_all

Votes = dict[Setting, float]

TABLE_4: list[Votes] = [
    {
        Setting(Composition(2, 1, 0.1), 2**7, 2): 0.2,
        Setting(Composition(2, 5, 0.3), 2**15, 0.5): 0.1,
        Setting(Composition(3, 5, 0.1), 2**13, 0.5): 0.3,
        Setting(Composition(4, 1, 0.3), 2**13, 0.5): 0.4,
    },
    {
        Setting(Composition(2, 1, 0.9), 2**13, 2): 0.1,
        Setting(Composition(3, 5, 0.1), 2**9, 2): 0.8,
        Setting(Composition(6, 5, 0.7), 2**7, 8): 0.0,
        Setting(Composition(6, 17, 0.9), 2**11, 8): 0.1,
    },
]


def fit(labelled: Labelled, seed: int, threads: int) -> Model:
    tasks = zip(labelled.tasks(), TABLE_4, strict=False)
    return Model("paper", *(fit_layer(task, votes, seed, threads) for task, votes in tasks))


def fit_layer(task: Task, votes: Votes, seed: int, threads: int) -> RbfLayer:
    members = run_all(partial(fit_member, task, seed), list(votes), threads, "fitting", "members")
    return RbfLayer(tuple(members), tuple(votes.values()))


def fit_member(task: Task, seed: int, setting: Setting) -> RbfMember:
    machine = SVC(C=setting.cost, gamma=setting.gamma)
    folds = splits(task.sequences, task.truth, seed)
    calibrated = CalibratedClassifierCV(machine, cv=folds, ensemble=False)
    calibrated.fit(feature_matrix(setting.composition, task.sequences), task.truth)
    (fitted,) = calibrated.calibrated_classifiers_
    machine, (platt,) = fitted.estimator, fitted.calibrators
    return RbfMember(
        setting,
        Support.of(task.sequences.take(machine.support_), setting.composition),
        sparse.csr_array(machine.dual_coef_).toarray()[0],
        float(machine.intercept_[0]),
        -float(platt.a_),
        -float(platt.b_),
    )


def feature_matrix(composition: Composition, sequences: Sequences) -> np.ndarray | sparse.csr_array:
    """PseKNC vectors. From K=5 they are nearly all zeros, and never dense all at once."""
    if composition.k < 5:
        return composition.vectors(sequences)
    blocks = np.array_split(np.arange(len(sequences)), len(sequences) // 500 + 1)
    return sparse.vstack([sparse.csr_array(composition.vectors(sequences.take(b))) for b in blocks])
