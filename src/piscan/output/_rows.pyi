import numpy as np

from piscan._records import Records
from piscan.scoring.calls import Calls

def format_rows(
    records: Records, calls: Calls, first_seen: np.ndarray | None = None
) -> memoryview: ...
def format_features(
    records: Records, has_vector: np.ndarray, vectors: np.ndarray
) -> memoryview: ...
