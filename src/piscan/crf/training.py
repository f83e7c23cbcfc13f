"""Fitting a model to labelled genes, and saying how well it does."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from piscan.crf.curves import Curves
from piscan.crf.features import feature_matrix, feature_names
from piscan.crf.labels import Labelled, meanings
from piscan.crf.model import Model
from piscan.crf.path import LassoPath, fit_path
from piscan.crf.problem import Settings
from piscan.crf.scores import precision_and_recall
from piscan.crf.selection import Validation, cross_validate


@dataclass(frozen=True)
class Training:
    model: Model
    path: LassoPath
    validation: Validation
    chosen: int  # the model's place on the path
    features: list[str]
    spreads: np.ndarray  # each feature's standard deviation over the labelled genes
    sizes: np.ndarray  # the labelled genes of each of the model's labels

    def summary(self) -> dict[str, Any]:
        """Plain data. Features come strongest first, and an undefined figure is None."""
        model = self.model
        precision, recall = precision_and_recall(self.validation.confusions[self.chosen])
        effects = model.coefs * self.spreads
        selected = sorted(zip(*model.coefs.nonzero(), strict=True), key=lambda i: -abs(effects[i]))
        return {
            "schema_version": 1,
            "lam": model.lam,
            "converged": model.violation is None,
            "folds_converged": bool(self.validation.converged[self.chosen]),
            "kkt_violation": self.path.violations[self.chosen],
            "classes": [
                {
                    "label": label,
                    "meaning": meanings(model.design)[label],
                    "genes": int(self.sizes[place]),
                    "precision": None if np.isnan(precision[place]) else precision[place],
                    "recall": None if np.isnan(recall[place]) else recall[place],
                }
                for place, label in enumerate(model.labels)
            ],
            "features": [
                {
                    "label": model.labels[row + 1],
                    "feature": self.features[column],
                    "coefficient": model.coefs[row, column],
                    "per_sd": effects[row, column],
                }
                for row, column in selected
            ],
        }


def train(
    curves: Curves,
    labelled: Labelled,
    feature_set: str,
    settings: Settings,
    lam: float | None,
    folds: int,
    seed: int,
) -> Training:
    """Fit at `lam`, or at the lambda that cross-validation favours."""
    names = feature_names(curves.design, feature_set)
    X = feature_matrix(curves.of(labelled.genes), feature_set)
    labels, y, sizes = np.unique(labelled.labels, return_inverse=True, return_counts=True)
    path = fit_path(X, y, settings, down_to=lam)
    validation = cross_validate(X, y, path, settings, folds, seed)
    chosen = validation.best if lam is None else len(path.lams) - 1
    model = Model(
        curves.design,
        curves.kind,
        feature_set,
        labels.tolist(),
        path.coefs[chosen],
        path.intercepts[chosen],
        path.lams[chosen],
        None if path.converged[chosen] else path.violations[chosen],
    )
    return Training(model, path, validation, chosen, names, X.std(axis=0), sizes)
