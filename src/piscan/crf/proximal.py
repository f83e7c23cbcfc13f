"""The paper's solver: proximal gradient descent, with the step sizes of its equation 1."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from piscan.crf.problem import TOLERANCE, Problem

STEPS_PER_PATH = 20_000  # shared equally between its lambdas


def solve_path(problem: Problem, lams: Sequence[float]) -> Iterator[tuple[np.ndarray, float]]:
    """The last iterate at each lambda, and its KKT violation as a share of that lambda."""
    theta = problem.null
    gradient = problem.gradient(theta)
    for lam in lams:
        for t in range(math.ceil(STEPS_PER_PATH / len(lams))):
            if problem.violation(theta, gradient, lam) <= TOLERANCE:
                break
            size = math.sqrt(1 / (1e8 * (0.005 + t)))
            z = theta - size * gradient
            theta = np.sign(z) * np.maximum(np.abs(z) - size * lam * problem.penalised, 0)
            gradient = problem.gradient(theta)
        yield theta, problem.violation(theta, gradient, lam)
