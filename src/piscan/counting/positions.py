"""A set of records of the library, at a bit each."""

import threading
from functools import cached_property

import numpy as np

from piscan.counting._tables import set_bits


class PositionSet:
    def __init__(self) -> None:
        self.words = np.zeros(1, np.uint64)
        self.size = 0
        self.lock = threading.Lock()

    def add(self, positions: np.ndarray) -> None:
        if not len(positions):
            return
        with self.lock:
            needed = int(positions.max()) // 64 + 1
            if needed > len(self.words):
                self.words = np.pad(self.words, (0, needed + needed // 4 - len(self.words)))
            set_bits(self.words, positions)
            self.size += len(positions)

    def holds(self, positions: np.ndarray) -> np.ndarray:
        words = self.words.take(positions >> 6, mode="clip")
        return (words & _bits(positions) != 0) & (positions < 64 * len(self.words))

    def ranks(self, positions: np.ndarray) -> np.ndarray:
        """For members, once all have been added: 1 for the first, 2 for the next, and so on."""
        word = positions >> 6
        return self._ends[word] - np.bitwise_count(self.words[word] & -_bits(positions)) + 1

    def has_duplicates(self) -> bool:
        """Once all have been added: whether any was added twice."""
        return self._ends[-1] != self.size

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.bitwise_count(self.words).cumsum(dtype=np.int64)


def _bits(positions: np.ndarray) -> np.ndarray:
    return np.uint64(1) << (positions & 63).view(np.uint64)
