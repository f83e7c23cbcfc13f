import numpy as np

def read_plain_rows(
    rows: list[bytes],
    marks: bytes,
    targets: np.ndarray,
    texts: list[list[str]],
    values: np.ndarray,
) -> list[int]: ...
