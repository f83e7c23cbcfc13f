"""What is said of each sequence. The names, in order, give the codes in the arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

CALLS = ("unscored", "non-piRNA", "piRNA")
UNSCORED, NON_PIRNA, PIRNA = range(3)

UNSCORED_REASONS = ("too_short", "too_long", "ambiguous_base")
KNOWN_CLASSES = (
    "miRNA",
    "tRNA",
    "rRNA",
    "snRNA",
    "snoRNA",
    "other_ncRNA",
    "artefact",
    "contaminant",
)
REASONS = ("model", *KNOWN_CLASSES, *UNSCORED_REASONS)

FUNCTIONS = ("no_deadenylation", "deadenylation")
FUNCTION_THRESHOLD = 0.5


class Calls(NamedTuple):
    """One entry per sequence; NaN where there is no value."""

    call: NDArray[np.uint8]
    reason: NDArray[np.uint8]
    score: NDArray[np.float32]
    probability: NDArray[np.float32]
    function_score: NDArray[np.float32]

    @classmethod
    def blank(cls, size: int) -> "Calls":
        """Unscored, with no values."""
        codes = (np.full(size, UNSCORED, np.uint8), np.zeros(size, np.uint8))
        return cls(*codes, *np.full((3, size), np.nan, np.float32))

    def put(self, where: np.ndarray, calls: "Calls") -> None:
        for column, values in zip(self, calls, strict=True):
            column[where] = values  # type: ignore[index]
