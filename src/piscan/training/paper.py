"""The recipe of Liu, Yang and Chou 2017: a vote of RBF machines on PseKNC vectors."""

from functools import partial

from piscan.pseknc import Composition
from piscan.scoring.model import Model
from piscan.scoring.rbf import RbfLayer, Setting
from piscan.training.labelled import Labelled, Task
from piscan.training.parallel import run_all
from piscan.training.svm import fit_member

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
