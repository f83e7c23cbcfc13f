"""A block of classified rows, as every output takes it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from piscan._records import Records
from piscan.parallel import Turn
from piscan.scoring.calls import Calls

COLUMNS = (
    "name",
    "sequence",
    "length",
    "count",
    "call",
    "reason",
    "score",
    "probability",
    "function",
    "function_score",
    "first_seen",
)


class Rows(NamedTuple):
    records: Records
    counts: np.ndarray
    calls: Calls
    first_seen: np.ndarray | None  # None for rows that are single reads


# Several threads call a sink at once; what must be in order goes in `with turn(...)`.
Sink = Callable[[Rows, Turn], object]
