import numpy as np

from piscan.reads.reader import Lane

MAX_READS: int
MAX_REFERENCES: int

_Binned = tuple[np.ndarray, np.ndarray]

class Placer:
    guesses: bool
    has_guessed: bool
    met_alignment: bool
    met_secondary: bool
    met_partial_sequence: bool
    def __init__(
        self, lane: Lane, references: np.ndarray, sizes: range, use_shares: bool
    ) -> None: ...
    def place(self, frame: object) -> tuple[_Binned, _Binned]: ...

def reads_of(unweighed: np.ndarray, by_sequence: bool) -> np.ndarray: ...
def weigh(unweighed: np.ndarray, hits: np.ndarray) -> _Binned: ...
