"""Pseudo K-tuple nucleotide composition (Liu, Yang and Chou 2017, Eq. 5-8)."""

import math
from dataclasses import dataclass
from itertools import product
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from piscan import simd
from piscan.errors import UsageError
from piscan.sequences import Sequences

if TYPE_CHECKING:
    from piscan import _kernels as kernels
else:
    kernels = simd.load("piscan._kernels")

MAX_K = 6

# The paper's Table 2: rise, roll, shift, slide, tilt and twist. Its GG roll differs from CC's.
PROPERTIES = np.array(
    [
        [3.18, 7.0, -0.08, -1.27, -0.8, 31],  # AA
        [3.24, 4.8, 0.23, -1.43, 0.8, 32],  # AC
        [3.30, 8.5, -0.04, -1.50, 0.5, 30],  # AG
        [3.24, 7.1, -0.06, -1.36, 1.1, 33],  # AU
        [3.09, 9.9, 0.11, -1.46, 1.0, 31],  # CA
        [3.32, 8.7, -0.01, -1.78, 0.3, 32],  # CC
        [3.30, 12.1, 0.30, -1.89, -0.1, 27],  # CG
        [3.30, 8.5, -0.04, -1.50, 0.5, 30],  # CU
        [3.38, 9.4, 0.07, -1.70, 1.3, 32],  # GA
        [3.22, 6.1, 0.07, -1.39, 0.0, 35],  # GC
        [3.32, 12.1, -0.01, -1.78, 0.3, 32],  # GG
        [3.24, 4.8, 0.23, -1.43, 0.8, 32],  # GU
        [3.26, 10.7, -0.02, -1.45, -0.2, 32],  # UA
        [3.38, 9.4, 0.07, -1.70, 1.3, 32],  # UC
        [3.09, 9.9, 0.11, -1.46, 1.0, 31],  # UG
        [3.18, 7.0, -0.08, -1.27, -0.8, 31],  # UU
    ]
)
STANDARDISED = (PROPERTIES - PROPERTIES.mean(axis=0)) / PROPERTIES.std(axis=0)
DIMER_DISTANCE = np.zeros((16, 17))
DIMER_DISTANCE[:, :16] = ((STANDARDISED[:, None] - STANDARDISED[None]) ** 2).mean(axis=2)


def kmer_counts(sequences: Sequences, k: int) -> np.ndarray:
    """A row per sequence and a column per k-mer, in alphabetical order."""
    counts = np.zeros((len(sequences), 4**k))
    kernels.count_kmers(sequences.codes, sequences.offsets, k, _scratch(sequences, k), counts)
    return counts


def thetas(sequences: Sequences, lam: int) -> np.ndarray:
    """A row of θ_1 to θ_λ per sequence."""
    terms = np.empty((len(sequences), lam))
    if lam:
        scratch = _scratch(sequences, lam + 2)
        kernels.fill_thetas(sequences.codes, sequences.offsets, DIMER_DISTANCE, scratch, terms)
    return terms


def _scratch(sequences: Sequences, min_length: int) -> np.ndarray:
    lengths = sequences.lengths
    if lengths.min(initial=min_length) < min_length:
        index = lengths.argmin()
        raise UsageError(f"sequence {index + 1} has {lengths[index]} nt and needs {min_length}")
    return np.empty(lengths.max(initial=1) + kernels.SCRATCH_PADDING, np.uint32)


@dataclass(frozen=True)
class Composition:
    """One choice of K, λ and w."""

    k: int
    lam: int
    weight: float

    def __post_init__(self) -> None:
        if not isinstance(self.k, Integral) or not 1 <= self.k <= MAX_K:
            raise UsageError(f"K must be a whole number from 1 to {MAX_K}, not {self.k}")
        if not isinstance(self.lam, Integral) or self.lam < 0:
            raise UsageError(f"lambda must be a whole number, 0 or more, not {self.lam}")
        if not 0 <= self.weight < math.inf:
            raise UsageError(f"the weight must be 0 or more, not {self.weight}")

    def __str__(self) -> str:
        return f"K={self.k} λ={self.lam} w={self.weight:g}"

    @property
    def min_length(self) -> int:
        return max(self.k, self.lam + 2 if self.lam else 0)

    def names(self) -> list[str]:
        kmers = ["".join(bases) for bases in product("ACGU", repeat=self.k)]
        return kmers + [f"theta{gap}" for gap in range(1, self.lam + 1)]

    def vectors(self, sequences: Sequences) -> np.ndarray:
        weighted = self.weight * thetas(sequences, self.lam)
        frequencies = kmer_counts(sequences, self.k)
        frequencies /= (sequences.lengths - self.k + 1)[:, None]
        vectors = np.hstack([frequencies, weighted])
        vectors /= 1 + weighted.sum(axis=1, keepdims=True)
        return vectors
