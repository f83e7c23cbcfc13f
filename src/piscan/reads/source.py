"""An input's raw bytes: a file, a pipe or an open stream, read without seeking."""

import io
import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG
from typing import IO, cast

from piscan.files import STANDARD_STREAM, StrPath, errors_naming

PREVIEW_BYTES = 2**20  # a whole block of any compression


@dataclass(frozen=True)
class Source:
    name: str  # for messages
    stream: IO[bytes] | None = None  # to read in place of the file with that name

    @classmethod
    def of(cls, path: "StrPath | Source") -> "Source":
        if isinstance(path, Source):
            return path
        if path == STANDARD_STREAM:
            return cls("standard input", io.FileIO(sys.stdin.fileno(), closefd=False))
        return cls(os.fspath(path))

    def can_be_read_twice(self) -> bool:
        return self.stream.seekable() if self.stream else S_ISREG(Path(self.name).stat().st_mode)

    def size(self) -> float:
        """In bytes. A pipe may bring any number."""
        if not self.can_be_read_twice():
            return math.inf
        with self.open() as stream:
            start = stream.tell()
            return stream.seek(0, os.SEEK_END) - start

    @contextmanager
    def previewed(self) -> Iterator[tuple["Source", "Source"]]:
        """One source for a look at its start, and one for all of it, even if it is a pipe."""
        if self.can_be_read_twice():
            yield self, self
            return
        with self.open() as pipe:
            start = b""
            while len(start) < PREVIEW_BYTES and (more := pipe.read(PREVIEW_BYTES)):
                start += more
            whole = cast(IO[bytes], Tap(pipe, self.name, start))
            yield Source(self.name, io.BytesIO(start)), Source(self.name, whole)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self.stream is None:
            with io.FileIO(self.name) as file:  # unbuffered: closing it never waits on a lock
                yield file
        elif self.stream.seekable():
            start = self.stream.tell()
            yield self.stream
            self.stream.seek(start)
        else:
            yield self.stream


class Tap(io.RawIOBase):
    """A stream that first gives back the bytes already taken from it, and may copy all it reads."""

    def __init__(
        self,
        stream: IO[bytes],
        name: str,
        taken: bytes = b"",
        copy: Callable[[memoryview], object] | None = None,
    ) -> None:
        self.stream, self.shown_as, self.taken, self.copy = stream, name, io.BytesIO(taken), copy

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        with errors_naming(self.shown_as):
            size = self.taken.readinto(buffer) or self.stream.readinto(buffer)  # type: ignore[attr-defined]
        if self.copy:
            self.copy(memoryview(buffer)[:size])
        return size
