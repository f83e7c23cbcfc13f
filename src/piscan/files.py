"""Output files that appear only when complete."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from piscan.errors import UsageError

StrPath = str | os.PathLike[str]
STANDARD_STREAM = "-"


class _NamedFile(io.FileIO):
    """Failures carry the name that the user gave, not a temporary name or none."""

    def __init__(self, file: Path | int, mode: str, shown_as: str) -> None:
        self.shown_as = shown_as
        with errors_naming(shown_as):
            super().__init__(file, mode, closefd=not isinstance(file, int))

    def write(self, data: bytes) -> int:  # type: ignore[override]
        with errors_naming(self.shown_as):
            return super().write(data)


@contextmanager
def errors_naming(name: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        error.filename = os.fspath(name)
        raise


@contextmanager
def _buffered(raw: io.FileIO) -> Iterator[BinaryIO]:
    # Closing only the raw file drops what is buffered, so a failure never waits on a full pipe.
    with raw:
        file = io.BufferedWriter(raw)
        yield file
        file.close()


@contextmanager
def output_file(path: StrPath | None) -> Iterator[BinaryIO]:
    """Write bytes to a file that replaces `path` on success, or to stdout for None and "-"."""
    if path is None or path == STANDARD_STREAM:
        with _buffered(_NamedFile(sys.stdout.fileno(), "w", "standard output")) as file:
            yield file
        return
    name = os.fspath(path)
    if name.endswith(os.sep) or not name:
        raise UsageError(f"the output {name!r} must be the name of a file")
    if name.lower().endswith((".bz2", ".xz", ".zst")):
        raise UsageError(f"{name}: outputs are compressed with gzip only; end the name in .gz")
    if Path(name).exists() and not Path(name).is_file():  # a pipe or device cannot be replaced
        with _buffered(_NamedFile(Path(name), "w", name)) as file:
            yield file
        return
    target = Path(name).resolve()
    partial = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.partial")
    try:
        with _buffered(_NamedFile(partial, "x", name)) as file:
            with suppress(FileNotFoundError):
                partial.chmod(target.stat().st_mode)  # a private file stays private
            yield file
        partial.replace(target)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise


def is_gzip_name(path: StrPath | None) -> bool:
    return path is not None and os.fspath(path).lower().endswith(".gz")


@contextmanager
def text_output(path: StrPath | None) -> Iterator[TextIO]:
    """`output_file` for UTF-8 text, compressed when the name ends in .gz."""
    with ExitStack() as stack:
        file: Any = stack.enter_context(output_file(path))
        if is_gzip_name(path):
            from isal.igzip import IGzipFile

            file = stack.enter_context(IGzipFile("", "wb", fileobj=file, mtime=0))
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        yield text
        text.detach()


def refuse_overwriting(inputs: Iterable[StrPath | None], outputs: Iterable[StrPath | None]) -> None:
    """Stop if an output is also an input, or another output, under any name."""
    taken = {_identity(path, 0): "an input" for path in inputs if path is not None}
    for path in outputs:
        if path is not None and (identity := _identity(path, 1)) is not None:
            if identity in taken:
                raise UsageError(f"{path}: this output is also {taken[identity]}")
            taken[identity] = "another output"


def _identity(path: StrPath, standard_descriptor: int) -> object:
    """What two names of one regular file have in common; None for pipes and devices."""
    if path == STANDARD_STREAM:
        path = f"/dev/fd/{standard_descriptor}"
    file = Path(path)
    if not file.exists():
        return file.resolve()
    return (file.stat().st_dev, file.stat().st_ino) if file.is_file() else None
