"""How well a model, or a recipe under cross-validation, tells labelled sequences apart."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import accuracy_score, matthews_corrcoef, recall_score, roc_auc_score

from piscan.scoring.model import Model
from piscan.training.labelled import FOLDS, Labelled, splits
from piscan.training.recipes import Recipe

log = logging.getLogger(__name__)

THRESHOLD = 0.5


@dataclass(frozen=True)
class Predictions:
    """One layer's probabilities, beside the truth."""

    truth: np.ndarray
    ensemble: np.ndarray
    members: dict[str, np.ndarray]


def predict(model: Model, labelled: Labelled) -> list[Predictions]:
    """An entry for each layer that both the model and the labels have."""
    return [
        Predictions(
            task.truth,
            layer.probabilities(task.sequences),
            layer.member_probabilities(task.sequences),
        )
        for layer, task in zip([model.first, model.second], labelled.tasks(), strict=False)
        if layer
    ]


def cross_validate(
    recipe: Recipe, labelled: Labelled, seed: int, threads: int
) -> list[Predictions]:
    """Predict each fold with a model that the whole recipe made from the other folds."""
    folds = []
    for number, (train, held) in enumerate(splits(labelled.sequences, labelled.labels, seed), 1):
        log.info(f"fold {number} of {FOLDS}")
        folds.append(predict(recipe(labelled.take(train), seed, threads), labelled.take(held)))
    return [_pool(layer) for layer in zip(*folds, strict=True)]


def _pool(folds: Sequence[Predictions]) -> Predictions:
    # A search may choose other members in each fold.
    shared = [name for name in folds[0].members if all(name in fold.members for fold in folds)]
    return Predictions(
        np.concatenate([fold.truth for fold in folds]),
        np.concatenate([fold.ensemble for fold in folds]),
        {name: np.concatenate([fold.members[name] for fold in folds]) for name in shared},
    )


def metrics(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """The paper's Eq. 15, and the area under the ROC curve."""
    called = probabilities >= THRESHOLD
    return {
        "sn": float(recall_score(truth, called)),
        "sp": float(recall_score(~truth, ~called)),
        "acc": float(accuracy_score(truth, called)),
        "mcc": float(matthews_corrcoef(truth, called)),
        "auc": float(roc_auc_score(truth, probabilities)),
    }
