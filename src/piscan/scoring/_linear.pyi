import numpy as np

MAX_K: int
HEAD: int
TAIL: int
THETAS: int
KINDS: int
SHORTEST: int
LONGEST: int
HEAD_ROWS: int
ROWS: int
MAX_TERMS: int

def fill_terms(
    codes: np.ndarray, offsets: np.ndarray, thetas: np.ndarray, rows: np.ndarray, values: np.ndarray
) -> None: ...
def sum_rows(
    codes: np.ndarray, offsets: np.ndarray, thetas: np.ndarray, table: np.ndarray, sums: np.ndarray
) -> None: ...
