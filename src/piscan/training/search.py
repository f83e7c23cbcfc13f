"""The paper's whole procedure: tune 150 members, cluster them, and weigh the exemplars."""

import logging
import warnings
from functools import partial
from itertools import combinations_with_replacement, product

import numpy as np
from sklearn.cluster import AffinityPropagation

from piscan.pseknc import Composition
from piscan.scoring.model import Model
from piscan.training.labelled import Labelled, Task, splits
from piscan.training.paper import Votes, fit_layer
from piscan.training.parallel import run_all
from piscan.training.tuning import tune

log = logging.getLogger(__name__)

GRID = [
    Composition(*choice)
    for choice in product(range(1, 7), range(1, 18, 4), (0.1, 0.3, 0.5, 0.7, 0.9))
]
SAMPLE_PER_CLASS = 1500  # bounds the search's time and its kernel matrices
MAX_VOTERS = 8
VOTE_STEPS = 10  # votes are tenths, as in Table 4
DAMPINGS = (0.5, 0.7, 0.9)


def fit(labelled: Labelled, seed: int, threads: int) -> Model:
    layers = []
    for number, task in enumerate(labelled.tasks(), 1):
        votes = choose(task.sample(SAMPLE_PER_CLASS, seed), seed, threads, f"layer {number}")
        layers.append(fit_layer(task, votes, seed, threads))
    return Model("paper", *layers)


def choose(task: Task, seed: int, threads: int, name: str) -> Votes:
    folds = splits(task.sequences, task.truth, seed)
    candidates = run_all(partial(tune, task, folds), GRID, threads, f"tuning {name}", "members")
    # From here on, each probability is the one given to the wrong class.
    wrong = np.abs(np.array([each.probabilities for each in candidates]) - task.truth)
    errors = np.mean(wrong > 0.5, axis=1)
    centres = exemplars(complementing_degrees(wrong), seed)
    voters = np.sort(centres[np.argsort(errors[centres], kind="stable")][:MAX_VOTERS])
    votes = {}
    for voter, vote in zip(voters, best_votes(wrong[voters]).tolist(), strict=True):
        setting = candidates[voter].setting
        log.info(
            f"{name}: {setting.composition} C={setting.cost:g} γ={setting.gamma:g}, "
            f"accuracy {1 - errors[voter]:.1%}, vote {vote:g}"
        )
        if vote:
            votes[setting] = vote
    return votes


def complementing_degrees(wrong: np.ndarray) -> np.ndarray:
    """Eq. 11-12, from each member's (row's) probabilities for the wrong class."""
    fails = wrong > 0.5
    joint = (wrong * fails) @ fails.T
    return 1 - (joint + joint.T) / (2 * wrong.shape[1])


def exemplars(degrees: np.ndarray, seed: int) -> np.ndarray:
    """The centres of the clusters of members that complement the others in the same way."""
    for damping in DAMPINGS:
        # scikit-learn only warns when it has not converged, or cannot tell members apart.
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            try:
                clusters = AffinityPropagation(damping=damping, random_state=seed).fit(degrees)
            except UserWarning:
                continue
        return clusters.cluster_centers_indices_
    log.warning("affinity propagation found no clusters, so the most accurate members vote")
    return np.arange(len(degrees))


def best_votes(wrong: np.ndarray) -> np.ndarray:
    """Of all votes in tenths, those with the fewest errors, then the least squared error."""
    ballots = combinations_with_replacement(range(len(wrong)), VOTE_STEPS)

    def loss(votes: np.ndarray) -> tuple[int, float]:
        fused = votes @ wrong
        return int(np.count_nonzero(fused > 0.5)), fused @ fused

    return min((np.bincount(b, minlength=len(wrong)) / VOTE_STEPS for b in ballots), key=loss)
