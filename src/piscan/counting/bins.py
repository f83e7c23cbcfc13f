"""Rows of 64-bit numbers in bins that take a fixed amount of memory."""

import threading
from array import array
from collections.abc import Iterator

import numpy as np

from piscan.counting._tables import deal
from piscan.counting.spill import Scratch
from piscan.files import StrPath

N_BINS = 256  # a byte names a bin
MAX_PAGE_ROWS = 4000
PIECE_ROWS = 2**15


class Bins:
    """Each bin has one page in memory, and its full pages on disk."""

    def __init__(self, width: int, memory: int, folder: StrPath | None) -> None:
        # An odd number keeps the pages from competing for the same cache lines.
        self.page_rows = min(memory // (N_BINS * width * 8), MAX_PAGE_ROWS) | 1
        self.pages = np.empty((N_BINS, self.page_rows, width), np.uint64)
        self.filled = np.zeros(N_BINS, np.int64)
        self.starts = [array("q") for _ in range(N_BINS)]
        self.scratch = Scratch(folder)
        self.lock = threading.Lock()

    def add(self, rows: np.ndarray, bins: np.ndarray) -> None:
        """Threads may call this together, so a bin's rows are in no fixed order."""
        done = 0
        with self.lock:
            while (done := deal(rows, bins, done, self.pages, self.filled)) < len(rows):
                full = bins[done]
                self.starts[full].append(self.scratch.append(self.pages[full].data.cast("B")))
                self.filled[full] = 0

    def sizes(self) -> np.ndarray:
        return self.filled + [self.page_rows * len(starts) for starts in self.starts]

    def read(self, number: int) -> Iterator[np.ndarray]:
        size, pages = self.pages[number].nbytes, PIECE_ROWS // self.page_rows
        for first in range(0, len(self.starts[number]), pages):
            starts = self.starts[number][first : first + pages]
            piece = np.empty(len(starts) * size, np.uint8).data
            for page, start in enumerate(starts):
                self.scratch.read(start, piece[page * size : (page + 1) * size])
            yield np.frombuffer(piece, np.uint64).reshape(-1, self.pages.shape[2])
        yield self.pages[number, : self.filled[number]]

    def close(self) -> None:
        self.scratch.close()
