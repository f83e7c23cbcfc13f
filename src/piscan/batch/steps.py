"""Work that is done once: a stamp says from what it was done, and what it gave."""

import errno
import fcntl
import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from stat import S_ISREG
from typing import Any

from piscan import __version__
from piscan.errors import PiscanError
from piscan.files import errors_naming, text_output

NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)  # as on Lustre without its flock option
NO_STAMP = (OSError, ValueError, KeyError, TypeError)  # missing, cut short, or of another form

FileState = tuple[int, int, int, int]


@dataclass(frozen=True)
class Step:
    folder: Path
    recipe: dict[str, Any]  # whatever else decides the outputs, as JSON
    inputs: Sequence[Path]
    outputs: Sequence[Path]
    traces: Sequence[Path]  # what a failure leaves in their place

    @property
    def stamp(self) -> Path:
        return self.folder / ".stamp.json"

    @property
    def files(self) -> list[Path]:
        """All that this step may replace or remove."""
        return [self.stamp, *self.outputs, *self.traces]

    def is_current(self) -> bool:
        """An input is read only if it was touched, so a copy or a chmod costs no new scan."""
        try:
            stamp = json.loads(self.stamp.read_bytes())
            states = [_state(path) for path in self.inputs]
            touched = _as_json(states) != stamp["input_states"]
            if (
                stamp["piscan"] != __version__
                or stamp["recipe"] != _as_json(self.recipe)
                or (touched and stamp["inputs"] != [*map(_input_digest, self.inputs, states)])
                or stamp["outputs"] != [*map(_digest, self.outputs)]
            ):
                return False
        except (PiscanError, *NO_STAMP):
            return False
        if touched:
            self._write(stamp | {"input_states": states})
        return True

    def output_digests(self) -> list[str]:
        """As stamped, if they were."""
        try:
            return json.loads(self.stamp.read_bytes())["outputs"]
        except NO_STAMP:
            return []

    def turn(self) -> AbstractContextManager[None]:
        """Wait for whoever else changes these files: an array task, or a killed run's child."""
        return locked(self.folder / ".writing", fcntl.LOCK_EX)

    def clear(self) -> None:
        for path in self.files:
            path.unlink(missing_ok=True)

    @contextmanager
    def redone(self) -> Iterator[None]:
        """Clear away the earlier results, and stamp the new ones if all the outputs are there."""
        # An input that is only out of reach stops us here, before its results are lost.
        states = [_state(path) for path in self.inputs]
        with self.turn():
            self.clear()
            for path in self.files:
                for leftover in self.folder.glob(f".{path.name}.{'[0-9a-f]' * 8}.partial"):
                    leftover.unlink()
            inputs = [*map(_input_digest, self.inputs, states)]
            try:
                yield
                for path, state in zip(self.inputs, states, strict=True):
                    if _state(path)[:2] != state[:2]:
                        raise PiscanError(f"{path}: the file changed while it was being read")
            except BaseException:
                self.clear()
                raise
            if all(path.exists() for path in self.outputs):
                stamp = {"piscan": __version__, "recipe": self.recipe, "input_states": states}
                self._write(stamp | {"inputs": inputs, "outputs": [*map(_digest, self.outputs)]})

    def _write(self, stamp: dict[str, Any]) -> None:
        with text_output(self.stamp) as file:
            json.dump(stamp, file)


@contextmanager
def locked(path: Path, how: int) -> Iterator[None]:
    """Hold a lock that ends with this process, however that ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        try:
            fcntl.flock(file, how)
        except BlockingIOError:
            raise PiscanError(f"{path.parent}: another piscan batch is writing here") from None
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise
        yield


def _as_json(value: object) -> object:
    return json.loads(json.dumps(value))


def _state(path: Path) -> FileState:
    status = path.stat()
    if not S_ISREG(status.st_mode):
        raise PiscanError(f"{path}: a batch reads files, not folders or pipes")
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


@cache
def _input_digest(path: Path, _state: FileState) -> str:
    """Samples share the model and the reference."""
    return _digest(path)


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with errors_naming(path), path.open("rb") as file:
        for block in iter(partial(file.read, 2**20), b""):
            digest.update(block)
    return digest.hexdigest()
