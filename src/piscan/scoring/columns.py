"""The calls table as NumPy arrays, for the Python API."""

import numpy as np

from piscan._records import Records
from piscan.parallel import Turn
from piscan.scoring.calls import CALLS, FUNCTION_THRESHOLD, FUNCTIONS, REASONS, Calls
from piscan.scoring.rows import COLUMNS, Rows

Columns = dict[str, np.ndarray]


class ColumnCollector:
    def __init__(self, per_read: bool) -> None:
        nothing = np.empty(0, np.int64)
        no_rows = Rows(Records.join([]), nothing, Calls.blank(0), None if per_read else nothing)
        self.parts = [_as_columns(no_rows)]

    def __call__(self, rows: Rows, turn: Turn) -> None:
        part = _as_columns(rows)
        with turn(self):
            self.parts.append(part)

    def columns(self) -> Columns:
        return {
            name: np.concatenate([p.pop(name) for p in self.parts]) for name in [*self.parts[0]]
        }


def _as_columns(rows: Rows) -> Columns:
    records, calls = rows.records, rows.calls
    lengths = records.lengths()
    sequences = np.array(records.sequences(), object)
    sequences[lengths == 0] = "*"
    function = np.where(
        np.isnan(calls.function_score), 2, calls.function_score >= FUNCTION_THRESHOLD
    )
    values = (
        np.array(records.names(), object),
        sequences,
        lengths,
        rows.counts,
        np.array(CALLS, object)[calls.call],
        np.array(REASONS, object)[calls.reason],
        calls.score,
        calls.probability,
        np.array([*FUNCTIONS, "NA"], object)[function],
        calls.function_score,
        rows.first_seen,
    )
    return {name: value for name, value in zip(COLUMNS, values, strict=True) if value is not None}
