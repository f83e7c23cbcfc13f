"""The piRNA signature, U at base 1 or A at base 10, and its excess over chance in a library."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from piscan.sequences import BASES, MIN_LENGTH, Sequences

NEITHER, TEN_A, ONE_U = SIGNATURES = range(3)  # a read with both is ONE_U
A, U = BASES.index("A"), BASES.index("T")
FAMILY_BASES = 18


def signatures(sequences: Sequences) -> NDArray[np.intp]:
    starts = sequences.offsets[:-1]
    return np.where(sequences.codes[starts] == U, ONE_U, sequences.codes[starts + 9] == A)


def with_signature(sequences: Sequences) -> Sequences:
    """A copy in which every sequence has 1U and 10A."""
    codes, starts = sequences.codes.copy(), sequences.offsets[:-1]
    codes[starts], codes[starts + 9] = U, A
    return Sequences(codes, sequences.offsets)


def founders(sequences: Sequences) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which sequences come first in their family, and which first at their length within it.

    Relatives share their first 18 bases, give or take a mismatch: each of three keys skips every
    third base, so one key is unchanged. Or they share their last 12, as after a deletion.
    """
    bases = _heads(sequences)
    thirds = np.zeros((3, len(sequences)), np.uint16)
    for place in range(FAMILY_BASES):
        thirds[place % 3] = thirds[place % 3] << 2 | bases[place]
    tail = np.zeros(len(sequences), np.int32)
    for place in range(-12, 0):
        tail = tail << 2 | sequences.codes[sequences.offsets[1:] + place]
    keys = np.vstack([thirds.astype(np.int64) << 12 | np.roll(thirds, 1, axis=0), tail])
    return _first_by_every_key(keys), _first_by_every_key(keys << 6 | sequences.lengths)


def _first_by_every_key(keys: np.ndarray) -> NDArray[np.bool_]:
    is_first = np.ones(keys.shape[1], bool)
    for ranked in np.sort(keys << 32 | np.arange(keys.shape[1])):  # far faster than np.unique
        is_first[ranked[1:][np.diff(ranked >> 32) == 0] & 0xFFFFFFFF] = False
    return is_first


def by_chance(sequences: Sequences, one_u_bias: np.ndarray) -> np.ndarray:
    """Each sequence's chance of each signature, were bases 1 and 10 like its others.

    A further share `one_u_bias` is taken to start with U for other reasons.
    """
    others = np.delete(_heads(sequences), [0, 9], axis=0)
    u_count, a_count = ((others == base).sum(axis=0, dtype=np.uint8) for base in (U, A))
    not_u = (1 - one_u_bias) * (1 - u_count / len(others))
    ten_a = not_u * a_count / len(others)
    return np.array([not_u - ten_a, ten_a, 1 - not_u])


def _heads(sequences: Sequences) -> NDArray[np.uint8]:
    """The bases that every scored sequence has: a row for each place."""
    starts = sequences.offsets[:-1]
    return np.array([sequences.codes[starts + place] for place in range(MIN_LENGTH)])


@dataclass(frozen=True)
class Tally:
    """Families by signature (down) in each of several groups (across)."""

    observed: np.ndarray
    expected: np.ndarray  # by chance

    @classmethod
    def of(cls, signature: np.ndarray, chance: np.ndarray, group: np.ndarray, size: int) -> "Tally":
        observed = [np.bincount(group, signature == which, size) for which in SIGNATURES]
        return cls(np.array(observed), np.array([np.bincount(group, row, size) for row in chance]))

    def pooled(self, weights: np.ndarray) -> "Tally":
        """New groups: each is a column of weights on the old ones."""
        return Tally(self.observed @ weights, self.expected @ weights)

    @property
    def families(self) -> np.ndarray:
        return self.observed.sum(axis=0)

    def excess(self, standard_errors: float = 0) -> np.ndarray:
        """The share of families with a signature that chance does not explain, less a margin."""
        # One more family, with no signature, keeps a small or empty group from seeming certain.
        neither, expected = self.observed[NEITHER] + 1, self.expected[NEITHER] + 1
        error = np.sqrt(expected * np.maximum(1 - expected / (self.families + 1), 0))
        return np.maximum(1 - (neither + standard_errors * error) / expected, 0)

    def enrichment(self, excess: np.ndarray) -> np.ndarray:
        """How many times commoner than by chance each signature is, given this excess."""
        expected = self.expected + 1e-9
        surplus = np.maximum(self.observed - (1 - excess) * expected, 1e-9)
        surplus[NEITHER] = 0
        return 1 - excess + excess * surplus / surplus.sum(axis=0) * expected.sum(axis=0) / expected
