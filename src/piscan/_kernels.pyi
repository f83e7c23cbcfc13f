import numpy as np

SUPPORT_TILE: int
LANE_PADDING: int
SCRATCH_PADDING: int

def count_kmers(
    codes: np.ndarray, offsets: np.ndarray, k: int, scratch: np.ndarray, counts: np.ndarray
) -> None: ...
def fill_thetas(
    codes: np.ndarray,
    offsets: np.ndarray,
    distance: np.ndarray,
    scratch: np.ndarray,
    thetas: np.ndarray,
) -> None: ...

class RbfKernel:
    def __init__(
        self,
        k: int,
        lam: int,
        weight: float,
        gamma: float,
        intercept: float,
        n_support: int,
        counts: np.ndarray | tuple[np.ndarray, np.ndarray],
        terms: np.ndarray,
        centre: np.ndarray,
        gradient: np.ndarray,
        max_count_norm: float,
        max_z: float,
    ) -> None: ...
    def decide(
        self,
        codes: np.ndarray,
        offsets: np.ndarray,
        thetas: np.ndarray,
        order: np.ndarray,
        decisions: np.ndarray,
    ) -> None: ...
