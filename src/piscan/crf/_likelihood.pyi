import numpy as np

class Likelihood:
    def __init__(
        self,
        features: np.ndarray,
        labels: np.ndarray,
        class_weights: np.ndarray,
        intercept: bool,
        baseline: float,
    ) -> None: ...
    def evaluate(self, theta: np.ndarray, mask: np.ndarray, gradient: np.ndarray) -> float: ...
    def hessian(self, theta: np.ndarray, mask: np.ndarray) -> np.ndarray: ...
