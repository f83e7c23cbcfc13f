"""calls.tsv."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from piscan.files import StrPath, is_gzip_name, output_file
from piscan.output._rows import format_rows
from piscan.parallel import Turn, any_time
from piscan.scoring.rows import COLUMNS, Rows, Sink


class BlockWriter:
    """Writes blocks in order. Each is compressed apart, as a gzip member, in its own thread."""

    def __init__(self, file: BinaryIO, compressed: bool, header: str = "") -> None:
        self.file, self.compressed = file, compressed
        self.header: bytes | None = self._encode(header.encode())

    def write(self, text: bytes | memoryview, turn: Turn) -> None:
        data = self._encode(text) if len(text) else b""
        with turn(self):
            if self.header is not None:  # not before now: a failed run must print nothing
                self.file.write(self.header)
                self.header = None
            self.file.write(data)

    def _encode(self, text: bytes | memoryview) -> bytes:
        if not self.compressed:
            return text  # type: ignore[return-value]
        from isal import igzip

        return igzip.compress(text, compresslevel=1, mtime=0)


@contextmanager
def block_output(path: StrPath | None, header: str = "") -> Iterator[BlockWriter]:
    with output_file(path) as file:
        writer = BlockWriter(file, is_gzip_name(path), header)
        yield writer
        writer.write(b"", any_time)


@contextmanager
def calls_table(path: StrPath | None, per_read: bool = False) -> Iterator[Sink]:
    with block_output(path, "\t".join(COLUMNS[:-1] if per_read else COLUMNS) + "\n") as writer:

        def write(rows: Rows, turn: Turn) -> None:
            writer.write(format_rows(rows.records, rows.calls, rows.first_seen), turn)

        yield write
