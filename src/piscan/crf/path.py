"""Fits along a path of lambdas."""

from dataclasses import dataclass

import numpy as np

from piscan.crf import newton, proximal
from piscan.crf.problem import KKT_LIMIT, Problem, Settings
from piscan.errors import UsageError

SOLVERS = {"newton": newton.solve_path, "proximal": proximal.solve_path}
LAMBDAS = 100
SMALLEST_SHARE = 1e-3  # of the lambda at which the first coefficient leaves zero


@dataclass(frozen=True)
class LassoPath:
    lams: np.ndarray
    coefs: np.ndarray  # by lambda, class from 1, and feature
    intercepts: np.ndarray  # by lambda and class from 1
    violations: np.ndarray  # the largest breach of the KKT conditions, as a share of lambda

    @property
    def converged(self) -> np.ndarray:
        return self.violations < KKT_LIMIT


def fit_path(
    X: np.ndarray,
    labels: np.ndarray,
    settings: Settings,
    lams: np.ndarray | None = None,
    down_to: float | None = None,
) -> LassoPath:
    """Fit at `lams`, given in any order, or else from lambda_max down. Check `converged`."""
    if settings.solver not in SOLVERS:
        raise UsageError(f"solver must be {' or '.join(SOLVERS)}, not {settings.solver!r}")
    problem = Problem(X, labels, settings)
    if lams is None:
        top = problem.lam_max
        lams = np.geomspace(top, down_to or top * SMALLEST_SHARE, LAMBDAS)
    if lams.ndim != 1 or not len(lams) or not np.all(np.isfinite(lams) & (lams > 0)):
        raise UsageError("every lambda must be a number above 0")
    negated, places = np.unique(-lams, return_inverse=True)
    solutions = SOLVERS[settings.solver](problem, (-negated).tolist())
    thetas, violations = (np.array(part)[places] for part in zip(*solutions, strict=True))
    return LassoPath(lams, *problem.coefficients(thetas), violations)
