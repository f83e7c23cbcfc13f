"""The exact solver: proximal Newton along a path of falling lambdas.

Steps move only the watched coefficients: those that are not zero, or soon may not be. A Hessian
costs as much as many gradients, so one is kept, and corrected by BFGS, for as long as it serves.
Only the KKT conditions, on the true gradient of every coefficient, end a fit.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from piscan.crf._quadratic import Quadratic, worst_violation
from piscan.crf.problem import TOLERANCE, Problem

MAX_STEPS = 1000
MAX_HALVINGS = 100
MAX_IDLE_STEPS = 100  # that gain nothing, as when rounding keeps the tolerance out of reach
WIDEST_STRIDE = 0.5  # a lambda below this share of the last one is reached in stages
WATCH_FROM = 0.5  # the share of lambda from which a zero coefficient's gradient gets it watched
SLOW = 0.3  # a step that leaves more than this share of the violation counts against its Hessian
EXTRAPOLATE_FROM = 3


class Point(NamedTuple):
    theta: np.ndarray
    loss: float
    gradient: np.ndarray  # zero where not watched, until completed


def solve_path(problem: Problem, lams: Iterable[float]) -> Iterator[tuple[np.ndarray, float]]:
    """The solution at each lambda, and its KKT violation as a share of that lambda."""
    solver = _Solver(problem)
    reached = problem.lam_max
    for lam in lams:
        while reached * WIDEST_STRIDE > lam:
            reached *= WIDEST_STRIDE
            solver.solve(reached)
        reached = min(reached, lam)
        violation = solver.solve(lam)
        yield solver.point.theta, violation / lam


class _Solver:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.solved: deque[tuple[float, Point]] = deque(maxlen=EXTRAPOLATE_FROM)
        self.model: Quadratic | None = None
        self.watched = np.ones(len(problem.null), bool)
        self.patience = 0.0  # slow steps left before a new Hessian is the cheaper way
        self.idle = 0
        self.penalty, self.tolerance = problem.penalised, 0.0  # at the current lambda
        self.point = self.evaluate(problem.null)

    def solve(self, lam: float) -> float:
        self.penalty = lam * self.problem.penalised
        self.tolerance = TOLERANCE * lam
        self.leap(math.log(lam))
        before = least = math.inf
        self.idle = 0
        for _ in range(MAX_STEPS):
            violation, worst = self.violation()
            if violation <= self.tolerance:
                self.complete_gradient()
                violation, worst = self.violation()
                if violation <= self.tolerance:
                    self.solved.append((math.log(lam), self.point))
                    return violation
            self.patience -= violation > SLOW * before
            self.idle = 0 if violation < least / 2 else self.idle + 1
            before, least = violation, min(least, violation)
            usable = self.model if self.patience >= 0 and self.watched[worst] else None
            self.step(usable or self.remodel())
            if self.idle > MAX_IDLE_STEPS:
                break
        self.complete_gradient()
        return self.violation()[0]

    def evaluate(self, theta: np.ndarray) -> Point:
        gradient = np.zeros(len(theta))
        loss = self.problem.likelihood.evaluate(theta, self.watched, gradient)
        return Point(theta, loss, gradient)

    def complete_gradient(self) -> None:
        self.problem.likelihood.evaluate(self.point.theta, ~self.watched, self.point.gradient)

    def violation(self) -> tuple[float, int]:
        return worst_violation(self.point.theta, self.point.gradient, self.penalty)

    def remodel(self) -> Quadratic:
        """Choose what to watch, and compute its Hessian here."""
        self.complete_gradient()
        theta, _, gradient = self.point
        self.watched = (theta != 0) | (self.penalty == 0)
        pull = np.where(self.watched, 0, np.abs(gradient) - WATCH_FROM * self.penalty)
        newcomers = np.argsort(-pull)[: self.watched.sum() + 100]  # bounds memory on wide data
        self.watched[newcomers[pull[newcomers] > 0]] = True
        self.model = Quadratic(self.problem.likelihood.hessian(theta, self.watched), self.watched)
        self.patience = float(self.watched.sum()) / 16
        return self.model

    def minimum(self, model: Quadratic, centre: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        theta = self.point.theta.copy()
        model.minimise(theta, centre, gradient, self.penalty, self.tolerance / 4)
        return theta

    def leap(self, log_lam: float) -> None:
        """Try a Newton step from where the last solutions, and their gradients, are heading."""
        points = dict(self.solved)
        if self.model is None or len(points) < 2:
            return
        lagrange = [math.prod((log_lam - b) / (a - b) for b in points if b != a) for a in points]
        centre = np.dot(lagrange, [point.theta for point in points.values()])
        gradient = np.dot(lagrange, [point.gradient for point in points.values()])
        covered = self.watched[np.abs(gradient) > self.penalty].all()
        model = self.model if covered else self.remodel()
        guess = self.evaluate(self.minimum(model, centre, gradient))
        if guess.loss + self.extra_penalty(guess.theta) < self.point.loss:
            self.point = guess

    def extra_penalty(self, theta: np.ndarray) -> float:
        return self.penalty.dot(np.abs(theta) - np.abs(self.point.theta))

    def step(self, model: Quadratic) -> None:
        """Go to the model's minimum, or as far that way as pays."""
        theta, loss, gradient = self.point
        target = self.minimum(model, theta, gradient)
        rounding = 1e-14 * (loss + self.problem.rows)
        self.model = None
        for halvings in range(MAX_HALVINGS):
            step = target - theta
            trial = self.evaluate(target)
            extra = self.extra_penalty(target)
            if trial.loss - loss + extra <= 1e-4 * (gradient.dot(step) + extra) + rounding:
                self.point = trial
                if trial.loss + extra < loss - 1e4 * rounding:
                    self.idle = 0
                if not halvings and model.learn(step, trial.gradient - gradient):
                    self.model = model
                return
            target = theta + step / 2
