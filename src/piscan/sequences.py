"""Many sequences in two arrays: the form that features and models take."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from piscan.errors import UsageError

BASES = "ACGT"
MIN_LENGTH, MAX_LENGTH = 19, 40  # what the models score

_CODES = np.full(256, 255, np.uint8)
_CODES[list(b"ACGTUacgtu")] = [0, 1, 2, 3, 3] * 2


@dataclass(frozen=True)
class Sequences:
    """Sequence i is codes[offsets[i]:offsets[i + 1]], with 0 to 3 for A, C, G and T."""

    codes: NDArray[np.uint8]
    offsets: NDArray[np.int64]

    @classmethod
    def from_strings(cls, strings: Iterable[str]) -> "Sequences":
        texts = list(strings)
        codes = encode("".join(texts))
        offsets = _offsets(np.fromiter(map(len, texts), np.int64, len(texts)))
        if len(codes) and codes.max() > 3:
            bad = int(np.searchsorted(offsets, codes.argmax(), "right"))
            raise UsageError(f"sequence {bad} has a letter other than A, C, G, T and U")
        return cls(codes, offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def require_scorable(self) -> None:
        """The compiled loops trust the lengths."""
        lengths = self.lengths
        if len(lengths) and not MIN_LENGTH <= lengths.min() <= lengths.max() <= MAX_LENGTH:
            raise ValueError(f"only sequences of {MIN_LENGTH} to {MAX_LENGTH} nt can be scored")

    def take(self, which: np.ndarray) -> "Sequences":
        """The sequences at these indices, or where this mask is true."""
        lengths = self.lengths[which]
        offsets = _offsets(lengths)
        if which.dtype == bool:
            return Sequences(self.codes[np.repeat(which, self.lengths)], offsets)
        shifts = np.repeat(self.offsets[:-1][which] - offsets[:-1], lengths)
        return Sequences(self.codes[shifts + np.arange(offsets[-1])], offsets)

    def to_strings(self) -> list[str]:
        text = np.frombuffer(BASES.encode(), np.uint8)[self.codes].tobytes().decode()
        bounds = self.offsets.tolist()
        return [text[start:end] for start, end in pairwise(bounds)]


def encode(text: str) -> NDArray[np.uint8]:
    """0 to 3 for each base, and 255 for any other character."""
    return _CODES[np.frombuffer(text.encode("ascii", "replace"), np.uint8)]


def _offsets(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths)])
