import numpy as np

def worst_violation(
    theta: np.ndarray, gradient: np.ndarray, penalty: np.ndarray
) -> tuple[float, int]: ...

class Quadratic:
    def __init__(self, hessian: np.ndarray, mask: np.ndarray) -> None: ...
    def minimise(
        self,
        theta: np.ndarray,
        centre: np.ndarray,
        gradient: np.ndarray,
        penalty: np.ndarray,
        tolerance: float,
    ) -> None: ...
    def learn(self, step: np.ndarray, gradient_change: np.ndarray) -> bool: ...
