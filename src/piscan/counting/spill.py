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
from piscan.files import StrPath, errors_naming
from piscan.parallel import Turn, for_each

PIECE_BYTES, PIECE_RECORDS = 2**21, 2**14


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
    """A bin gives its records back in the order in which they came."""

    def __init__(self, folder: StrPath | None) -> None:
        self.folder = folder
        self.scratch: Scratch | None = None
        self.opening = threading.Lock()
        self.extents: dict[int, array[int]] = defaultdict(
            lambda: array("q")
        )  # start, bytes, records

    def __bool__(self) -> bool:
        return self.scratch is not None

    def add(self, parts: Sequence[Records], named: bool = True, threads: int = 1) -> None:
        """Put each part in the bin with its index."""
        with self.opening:
            scratch = self.scratch = self.scratch or Scratch(self.folder)

        def write(number: int, _turn: Turn) -> None:
            for start in range(0, len(parts[number]), PIECE_RECORDS):
                piece = parts[number][start : start + PIECE_RECORDS]
                packed = piece.pack(named)
                self.extents[number].extend((scratch.append(packed.data), len(packed), len(piece)))

        for_each(range(len(parts)), write, threads)

    def bins(self) -> list[int]:
        return sorted(self.extents)

    def nbytes(self, number: int) -> int:
        return sum(self.extents[number][1::3])

    def read(self, number: int) -> Iterator[Records]:
        """The bin's records, a few megabytes at a time."""
        assert self.scratch
        extents = np.array(self.extents[number]).reshape(-1, 3)
        piece = extents[:, 1].cumsum() // PIECE_BYTES
        for group in np.split(extents, np.flatnonzero(np.diff(piece)) + 1):
            packed, filled = np.empty(group[:, 1].sum(), np.uint8), 0
            for start, size, _ in group.tolist():
                self.scratch.read(start, packed.data[filled : filled + size])
                filled += size
            yield Records.unpack(packed, group[:, 2].sum())

    def close(self) -> None:
        if self.scratch:
            self.scratch.close()
