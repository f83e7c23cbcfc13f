"""The data of the paper's numeric experiment (section 4)."""

from dataclasses import dataclass

import numpy as np

FEATURES = 100
SIGNAL_FEATURES = 5
KEEP_RATES = (0.948, 0.985, 0.976)


@dataclass(frozen=True)
class Scenario:
    name: str
    sizes: tuple[int, int, int]
    lam: float


SCENARIOS = (
    Scenario("20/1000", (980, 10, 10), 3.674),
    Scenario("500/1000", (500, 250, 250), 192.314),
    Scenario("980/1000", (20, 490, 490), 435.899),
)


def draw(
    sizes: tuple[int, int, int], keep_rates: tuple[float, ...], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Features and noisy labels: a label that is not kept becomes either other one."""
    signal = [_unchanged(sizes[0], rng), _rising(sizes[1], rng), _falling(sizes[2], rng)]
    X = np.hstack([np.vstack(signal), _noise(sum(sizes), rng)])
    truth = np.repeat([0, 1, 2], sizes)
    flipped = rng.random(len(truth)) >= np.repeat(keep_rates, sizes)
    return X, (truth + flipped * rng.integers(1, 3, len(truth))) % 3


def _unchanged(n: int, rng: np.random.Generator) -> np.ndarray:
    x1 = rng.normal(1, 0.05, n)
    x2 = rng.normal(2, 0.025, n)
    x3 = rng.uniform(x2 - 0.025, x2 + 2.025)
    x4 = rng.uniform(x3 - 1.025, x3 - 0.075)
    return np.column_stack([x1, x2, x3, x4, rng.normal(x4 + 1, 0.05)])


def _rising(n: int, rng: np.random.Generator) -> np.ndarray:
    x1 = rng.uniform(0.075, 1.025, n)
    x2 = rng.normal(4 * x1, 0.025)
    x3 = rng.uniform(x2 + 1.075, x2 + 2.025)
    x4 = rng.normal(7, 0.05, n)
    return np.column_stack([x1, x2, x3, x4, x4 + rng.uniform(0.075, 1.025, n)])


def _falling(n: int, rng: np.random.Generator) -> np.ndarray:
    x1 = rng.normal(8, 0.05, n)
    x2 = rng.normal(x1 - 2, 0.025)
    x3 = rng.uniform(3.075, 4.025, n)
    x4 = rng.uniform(x3 - 1.025, x3 - 0.075)
    return np.column_stack([x1, x2, x3, x4, rng.normal(x4 - 2, 0.025)])


def _noise(n: int, rng: np.random.Generator) -> np.ndarray:
    """x6 to x100, which have one distribution in every class."""

    def correlated(count: int) -> np.ndarray:  # variance 0.05, covariance 0.01
        return rng.normal(0, 0.1, (n, 1)) + rng.normal(0, 0.2, (n, count))

    x6 = rng.uniform(7, 8, n)
    x7_to_9 = np.array([7, 8, 9]) + correlated(3)
    x10 = rng.normal(x7_to_9[:, 2], 0.05)
    x11, x13 = rng.normal(8, 0.05, (2, n))
    x12 = rng.uniform(x11 - 0.025, x11 + 0.025)
    x15_on = 8 + correlated(FEATURES - 14)
    x14 = (x13 + x15_on[:, 0] + rng.uniform(-0.05, 0.05, n)) / 2
    return np.column_stack([x6, x7_to_9, x10, x11, x12, x13, x14, x15_on])
