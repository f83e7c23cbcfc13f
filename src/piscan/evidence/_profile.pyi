import numpy as np

from piscan._records import Records

def count_bases(
    records: Records,
    classes: np.ndarray,
    groups: np.ndarray,
    lengths: np.ndarray,
    positions: np.ndarray,
) -> None: ...
