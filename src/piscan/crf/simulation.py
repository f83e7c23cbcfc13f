"""The paper's numeric experiment: the CRF beside a linear SVM and a multinomial lasso."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from piscan.crf.path import fit_path
from piscan.crf.problem import Settings
from piscan.crf.scenarios import Scenario, draw
from piscan.crf.scores import confusion, share
from piscan.crf.selection import cross_validate

GLM = Settings(standardize=True, symmetric=True)  # glmnet's defaults

Data = tuple[np.ndarray, np.ndarray]
Outcome = tuple[np.ndarray, np.ndarray, bool]  # one repeat's share of Results


@dataclass(frozen=True)
class Results:
    """One model over the repeats of one scenario."""

    lam: float | None
    confusions: np.ndarray  # on fresh test sets, by repeat, true label and predicted label
    coefs: np.ndarray  # by repeat, label and feature; none for the SVM
    converged: np.ndarray

    @property
    def rates(self) -> dict[str, np.ndarray]:
        """By repeat. An error rate is 1 - correct / predicted, and NaN if nothing was predicted."""
        correct = self.confusions.diagonal(axis1=1, axis2=2)[:, 1:]
        predicted = self.confusions[:, :, 1:].sum(axis=1)
        r1, r2 = 1 - share(correct, predicted).T
        return {
            "r1": r1,
            "r2": r2,
            "r": 1 - share(correct.sum(axis=1), predicted.sum(axis=1)),
            "recall": share(correct.sum(axis=1), self.confusions[:, 1:].sum(axis=(1, 2))),
        }


def simulate(
    scenario: Scenario,
    keep_rates: tuple[float, ...],
    repeats: int,
    seed: int,
    solver: str,
    threads: int,
    advance: Callable[[int], object],
) -> dict[str, Results]:
    pilot, *generators = np.random.default_rng([seed, *scenario.sizes]).spawn(1 + repeats)
    crf = Settings(fit_intercept=False, solver=solver)
    glm_lam = _glm_lambda(*draw(scenario.sizes, keep_rates, pilot))

    def repeat(rng: np.random.Generator) -> list[Outcome]:
        train, test = (draw(scenario.sizes, keep_rates, rng) for _ in range(2))
        return [
            _lasso(train, test, crf, scenario.lam),
            _svm(train, test),
            _lasso(train, test, GLM, glm_lam),
        ]

    done = []
    with ThreadPoolExecutor(threads) as pool:
        for outcomes in pool.map(repeat, generators):
            done.append(outcomes)
            advance(1)
    lams = {"CRF": scenario.lam, "SVM": None, "GLM": glm_lam}
    return {
        name: Results(lam, *map(np.array, zip(*(outcomes[i] for outcomes in done), strict=True)))
        for i, (name, lam) in enumerate(lams.items())
    }


def _lasso(train: Data, test: Data, settings: Settings, lam: float) -> Outcome:
    path = fit_path(*train, settings, np.array([lam]))
    baseline = 0 if settings.symmetric else 1
    coefs = np.pad(path.coefs[0], [(baseline, 0), (0, 0)])
    scores = test[0] @ coefs.T + np.pad(path.intercepts[0], (baseline, 0))
    return confusion(test[1], scores.argmax(axis=1), 3), coefs, path.converged[0]


def _svm(train: Data, test: Data) -> Outcome:
    svm = make_pipeline(StandardScaler(), SVC(kernel="linear")).fit(*train)  # e1071's defaults
    return confusion(test[1], svm.predict(test[0]), 3), np.empty(0), True


def _glm_lambda(X: np.ndarray, y: np.ndarray) -> float:
    """The paper names none, so take the one that cross-validates best on a set of its own."""
    path = fit_path(X, y, GLM)
    return path.lams[cross_validate(X, y, path, GLM).best]
