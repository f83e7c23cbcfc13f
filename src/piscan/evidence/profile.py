"""What the classified sequences look like: classes, lengths, bases and the most abundant."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from piscan.evidence._profile import count_bases
from piscan.parallel import Turn, any_time
from piscan.scoring.calls import FUNCTION_THRESHOLD, FUNCTIONS, PIRNA, REASONS, Calls
from piscan.scoring.columns import ColumnCollector
from piscan.scoring.rows import Rows
from piscan.sequences import MAX_LENGTH

WEIGHTINGS = ("reads", "distinct")
CLASSES = ("piRNA", "unassigned", *REASONS[1:])  # the reason `model` is the first two
LETTERS = "ACGUN"
PIRNA_SIZES = range(23, 35)
LONGEST = 50  # longer reads are tallied with these
TOP = 20
IS_SIZED, IS_PIRNA = 1, 2  # the bits of a group

Json = dict[str, Any]


class Profile:
    """A Sink. Its tables' first index is that of WEIGHTINGS."""

    def __init__(self) -> None:
        self.lengths = np.zeros((2, len(CLASSES), LONGEST + 1, len(LETTERS)), np.int64)
        self.positions = np.zeros((2, 4, MAX_LENGTH, len(LETTERS)), np.int64)
        self.functions = np.zeros((2, len(FUNCTIONS)), np.int64)
        self.top: dict[str, list[Json]] = {"all": [], "piRNA": []}

    def __call__(self, rows: Rows, turn: Turn) -> None:
        calls, sizes = rows.calls, rows.records.lengths()
        is_pirna = calls.call == PIRNA
        is_sized = (sizes >= PIRNA_SIZES.start) & (sizes < PIRNA_SIZES.stop)
        classes = (calls.reason + np.uint8(1)) * ~is_pirna
        groups = is_sized * np.uint8(IS_SIZED) + is_pirna * np.uint8(IS_PIRNA)
        lengths, positions = np.zeros_like(self.lengths), np.zeros_like(self.positions)
        count_bases(rows.records, classes, groups, lengths, positions)
        lengths[0] += lengths[1]
        positions[0] += positions[1]
        score = calls.function_score
        by_function = [score < FUNCTION_THRESHOLD, score >= FUNCTION_THRESHOLD]  # NaN is neither
        functions = [[(rows.counts * has).sum(), np.count_nonzero(has)] for has in by_function]
        with turn(self):
            self.lengths += lengths
            self.positions += positions
            self.functions += np.transpose(functions)
            for name, members in (("all", np.ones_like(is_pirna)), ("piRNA", is_pirna)):
                if missing := TOP - len(self.top[name]):
                    self.top[name] += _as_objects(rows, np.flatnonzero(members)[:missing])

    def to_json(self) -> Json:
        top_ten = sum(row["count"] for row in self.top["piRNA"][:10])
        return {
            "classes": _named(self.lengths.sum(axis=(2, 3)), CLASSES),
            "functions": _named(self.functions, FUNCTIONS),
            "length_by_class": _named(self.lengths.sum(axis=3), CLASSES),
            "length_by_first_base": _named(self.lengths.sum(axis=1).swapaxes(1, 2), LETTERS),
            "composition": {
                "piRNA": self._composition(IS_PIRNA),
                "piRNA_sized": self._composition(IS_SIZED),
            },
            "top_ten_share": share(top_ten, self.lengths[0, 0].sum()),
            "top_sequences": self.top,
        }

    def _composition(self, bit: int) -> Json:
        tables = self.positions[:, np.arange(4) & bit != 0].sum(axis=1)
        return {
            weighting: {
                "1U": share(table[0, LETTERS.index("U")], table[0].sum()),
                "10A": share(table[9, LETTERS.index("A")], table[9].sum()),
                "by_position": dict(zip(LETTERS, table.T.tolist(), strict=True)),
            }
            for weighting, table in zip(WEIGHTINGS, tables, strict=True)
        }


def share(part: float, whole: float) -> float | None:
    return round(float(part / whole), 6) if whole else None


def _named(tables: np.ndarray, names: Sequence[str]) -> Json:
    return {
        weighting: dict(zip(names, table.tolist(), strict=True))
        for weighting, table in zip(WEIGHTINGS, tables, strict=True)
    }


def _as_objects(rows: Rows, which: np.ndarray) -> list[Json]:
    collector = ColumnCollector(per_read=True)
    calls = Calls(*(column[which] for column in rows.calls))
    collector(Rows(rows.records[which], rows.counts[which], calls, None), any_time)
    columns = {name: values.tolist() for name, values in collector.columns().items()}
    objects = [{name: _plain(columns[name][i]) for name in columns} for i in range(len(which))]
    return [row | {"function": None} if row["function"] == "NA" else row for row in objects]


def _plain(value: object) -> object:
    if isinstance(value, float):
        return None if np.isnan(value) else round(value, 5)
    return value
