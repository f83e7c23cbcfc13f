"""The default model's kind of layer: logistic models on k-mers, θ terms and the bases at each end.

A member gives the log odds of each kind of positive against the negatives, as a table with a row
for each term of a sequence. The ensemble averages log odds, so it is one such table too.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from piscan.archive import Arrays, Header
from piscan.pseknc import thetas
from piscan.scoring import _linear
from piscan.sequences import Sequences


@dataclass(frozen=True)
class LinearLayer:
    kind: ClassVar[str] = "linear"
    names: tuple[str, ...]
    tables: np.ndarray = field(repr=False)  # member, row, kind of positive

    def probabilities(self, sequences: Sequences) -> np.ndarray:
        return _probability(_log_odds(self._ensemble, sequences))

    def fits_beside(self, other: "LinearLayer") -> bool:
        return self.tables.shape[2] + other.tables.shape[2] <= _linear.KINDS

    def probabilities_beside(self, other: "LinearLayer", sequences: Sequences) -> list[np.ndarray]:
        """This layer's and the other's, for the cost of one."""
        log_odds = _log_odds(np.hstack([self._ensemble, other._ensemble]), sequences)
        return [_probability(own) for own in np.split(log_odds, [self.tables.shape[2]])]

    def member_probabilities(self, sequences: Sequences) -> dict[str, np.ndarray]:
        members = zip(self.names, self.tables, strict=True)
        return {name: _probability(_log_odds(table, sequences)) for name, table in members}

    @cached_property
    def _ensemble(self) -> np.ndarray:
        return self.tables.mean(axis=0)

    def to_archive(self) -> tuple[Header, Arrays]:
        return {"members": self.names}, {"tables": self.tables}

    @classmethod
    def from_archive(cls, header: Header, arrays: Arrays) -> "LinearLayer":
        names, tables = tuple(map(str, header["members"])), arrays["tables"].astype(np.float32)
        members, rows, kinds = tables.shape
        if (members, rows) != (len(names), _linear.ROWS) or kinds > _linear.KINDS:
            raise ValueError("its tables have the wrong shape")
        if not np.abs(tables).max() < 1e6:
            raise ValueError("its weights are out of range")
        return cls(names, tables)


def terms(sequences: Sequences) -> tuple[np.ndarray, np.ndarray]:
    """The rows that each sequence adds up, and how much of each."""
    shape = len(sequences), _linear.MAX_TERMS
    rows, values = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    _linear.fill_terms(sequences.codes, sequences.offsets, _thetas(sequences), rows, values)
    return rows, values


def _log_odds(table: np.ndarray, sequences: Sequences) -> np.ndarray:
    kinds = table.shape[1]
    padded = np.zeros((_linear.ROWS, _linear.KINDS), np.float32)
    padded[:, :kinds] = table
    log_odds = np.empty((kinds, len(sequences)))
    _linear.sum_rows(sequences.codes, sequences.offsets, _thetas(sequences), padded, log_odds)
    return log_odds


def _probability(log_odds: np.ndarray) -> np.ndarray:
    odds = np.exp(log_odds.clip(max=700)).sum(axis=0)
    return odds / (1 + odds)


def _thetas(sequences: Sequences) -> np.ndarray:
    sequences.require_scorable()
    return thetas(sequences, _linear.THETAS)
