"""The second pass of --per-read: each read gets the call of its sequence."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from piscan._records import Records
from piscan.counting._tables import SequenceTable
from piscan.counting.positions import PositionSet
from piscan.parallel import Turn
from piscan.scoring.calls import Calls
from piscan.scoring.rows import Rows, Sink

CALL_BYTES = 28  # held twice while they are joined


class PerRead:
    """Remembers the calls of the most abundant sequences that fit. The rest are scored again."""

    def __init__(
        self, classify: Callable[[Records], Calls], repeats: PositionSet, memory: int
    ) -> None:
        self.classify, self.repeats, self.memory = classify, repeats, memory
        self.known = SequenceTable()  # each with its row in `calls` as its position
        self.parts = [Calls.blank(1)]
        self.is_full = False

    def remember(self, rows: Rows, turn: Turn) -> None:
        records = None if self.is_full else rows.records.copy(named=False)
        with turn(self):
            size = self.known.size
            self.is_full = 1.2 * self.known.nbytes + CALL_BYTES * size >= self.memory
            if records and not self.is_full:
                records.set_positions(np.arange(size, size + len(records)))
                self.known.add(records)
                self.parts.insert(-1, rows.calls)

    @cached_property
    def calls(self) -> Calls:
        """A last, blank row stands in for sequences that are not known."""
        return Calls(*map(np.concatenate, zip(*self.parts, strict=True)))

    def write(self, sink: Sink, records: Records, turn: Turn) -> None:
        with turn(self):
            known_calls = self.calls
        if self.repeats.size:
            records = records[~self.repeats.holds(records.positions())]
        row = self.known.positions_of(records)
        calls = Calls(*(column[row] for column in known_calls))
        if (unknown := row < 0).any():
            calls.put(unknown, self.classify(records[unknown]))
        sink(Rows(records, records.counts(), calls, None), turn)
