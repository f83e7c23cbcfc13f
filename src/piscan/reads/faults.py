"""What can be wrong with an input."""

from collections.abc import Iterator
from contextlib import contextmanager

from piscan.errors import PiscanError

MAX_RECORD_BYTES = 2**24
MAX_HEADER_BYTES = 2**30
TOO_LARGE = f"it is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB"


class BadInput(Exception):
    """A fault whose message still lacks the input's name."""


@contextmanager
def naming_input(name: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise PiscanError(f"{name}: {error}") from error


def bad_record(index: int, problem: str, line: int | None = None) -> BadInput:
    place = f"record {index + 1:,}" + (f", line {line:,}" if line else "")
    return BadInput(f"{place}: {problem}")
