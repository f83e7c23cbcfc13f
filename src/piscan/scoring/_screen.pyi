import numpy as np

K: int

def insert(sieve: np.ndarray, slots: np.ndarray, codes: np.ndarray, label: int) -> int: ...
def match(
    sieve: np.ndarray,
    slots: np.ndarray,
    codes: np.ndarray,
    offsets: np.ndarray,
    percent: int,
    labels: np.ndarray,
) -> None: ...
