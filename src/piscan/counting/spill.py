"""Records that wait on disk, in numbered bins."""

import os
import tempfile
import threading
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np

from piscan._records import Records
from piscan.counting._compact import compact, expand
from piscan.files import StrPath, errors_naming
from piscan.parallel import Turn, for_each

PIECE_BYTES, PIECE_RECORDS = 2**21, 2**14
FILES = 16  # of a large spill


class Scratch:
    """A file with no name, so that not even a killed job leaves it behind."""

    def __init__(self, folder: StrPath | None) -> None:
        self.name = f"a temporary file in {folder or tempfile.gettempdir()} (see --tmp-dir)"
        with errors_naming(self.name):
            self.file: IO[bytes] = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self.size = 0
        self.lock = threading.Lock()

    def append(self, data: memoryview) -> int:
        """Return where the data starts. Threads may call this together."""
        with self.lock:
            start, self.size = self.size, self.size + len(data)
        written = 0
        with errors_naming(self.name):
            while written < len(data):
                written += os.pwrite(self.file.fileno(), data[written:], start + written)
        return start

    def read(self, start: int, into: memoryview) -> None:
        with errors_naming(self.name):
            if os.preadv(self.file.fileno(), [into], start) != len(into):
                raise OSError(0, "it has lost data")

    def close(self) -> None:
        self.file.close()


class Spill:
    """A bin gives its records back in the order in which they came.

    With several files, each holds a range of bins, so that space is freed as they are used up.
    """

    def __init__(self, folder: StrPath | None, max_files: int = 1) -> None:
        self.folder, self.max_files = folder, max_files
        self.files: list[Scratch] = []
        self.bins_per_file = 1
        self.opening = threading.Lock()
        # For each write: its start, bytes and records, and the bytes that they expand to.
        self.extents: dict[int, array[int]] = defaultdict(lambda: array("q"))

    def __bool__(self) -> bool:
        return bool(self.files)

    def add(self, parts: Sequence[Records], named: bool = True, threads: int = 1) -> None:
        """Put each part in the bin with its index. Every call must bring as many parts."""
        with self.opening:
            self.bins_per_file = -(-len(parts) // self.max_files)
            while len(self.files) * self.bins_per_file < len(parts):
                self.files.append(Scratch(self.folder))

        def write(number: int, _turn: Turn) -> None:
            file = self.files[number // self.bins_per_file]
            for start in range(0, len(parts[number]), PIECE_RECORDS):
                piece = parts[number][start : start + PIECE_RECORDS]
                data, full = compact(piece, named)
                self.extents[number].extend((file.append(data), len(data), len(piece), full))

        # A file takes one write at a time, so the threads are kept to different ones.
        for_each(sorted(range(len(parts)), key=lambda n: n % self.bins_per_file), write, threads)

    def bins(self) -> list[int]:
        return sorted(self.extents)

    def nbytes(self, number: int) -> int:
        """In memory."""
        return sum(self.extents[number][3::4])

    def read(self, number: int) -> Iterator[Records]:
        """The bin's records, a few megabytes at a time."""
        file = self.files[number // self.bins_per_file]
        extents = np.array(self.extents[number]).reshape(-1, 4)
        piece = extents[:, 3].cumsum() // PIECE_BYTES
        for group in np.split(extents, np.flatnonzero(np.diff(piece)) + 1):
            packed, filled = np.empty(group[:, 1].sum(), np.uint8), 0
            for start, size in group[:, :2].tolist():
                file.read(start, packed.data[filled : filled + size])
                filled += size
            yield expand(packed, *group[:, 2:].sum(axis=0))

    def free_before(self, number: int) -> None:
        """Earlier bins will not be read again."""
        for file in self.files[: number // self.bins_per_file]:
            file.close()

    def close(self) -> None:
        for file in self.files:
            file.close()
