"""The paper's kind of layer: a weighted vote of RBF support vector machines on PseKNC vectors."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from piscan.archive import Arrays, Header
from piscan.pseknc import MAX_K, Composition, kernels, kmer_counts, thetas
from piscan.sequences import MIN_LENGTH, Sequences

# The error allowed in a member's log odds. A probability moves by at most a quarter of it.
TOLERANCE = 2e-4


@dataclass(frozen=True)
class Setting:
    """What is chosen before a member is fitted."""

    composition: Composition
    cost: float  # the SVM's C
    gamma: float


@dataclass(frozen=True)
class Support:
    """Support vectors before scaling: sparse k-mer counts, and θ terms."""

    vector: np.ndarray  # for each count that is not zero: whose it is,
    kmer: np.ndarray  # of which k-mer,
    count: np.ndarray  # and its value
    thetas: np.ndarray

    @classmethod
    def of(cls, sequences: Sequences, composition: Composition) -> "Support":
        counts = kmer_counts(sequences, composition.k).astype(np.uint8)
        vector, kmer = counts.nonzero()
        terms = thetas(sequences, composition.lam)
        return cls(vector.astype(np.uint32), kmer.astype(np.uint16), counts[vector, kmer], terms)


@dataclass(frozen=True)
class RbfMember:
    """A fitted SVM. Its probability is the logistic function of slope × decision + offset."""

    setting: Setting
    support: Support = field(repr=False)
    dual_coef: np.ndarray = field(repr=False)
    intercept: float
    slope: float
    offset: float

    def decisions(self, sequences: Sequences, theta_terms: np.ndarray) -> np.ndarray:
        decisions = np.empty(len(sequences))
        # By length, so that the CPU foresees where each loop ends.
        order = sequences.lengths.astype(np.uint8).argsort(kind="stable")
        self.kernel.decide(sequences.codes, sequences.offsets, theta_terms, order, decisions)
        return decisions

    def probabilities(self, sequences: Sequences, theta_terms: np.ndarray) -> np.ndarray:
        log_odds = self.slope * self.decisions(sequences, theta_terms) + self.offset
        return 1 / (1 + np.exp(-log_odds.clip(-700)))

    @cached_property
    def kernel(self) -> "kernels.RbfKernel":
        """Centre the support vectors, and lay them out in tiles for the compiled loops."""
        k, lam, weight = asdict(self.setting.composition).values()
        gamma, support, n = self.setting.gamma, self.support, len(self.dual_coef)
        vector, kmer, count = support.vector, support.kmer, support.count.astype(float)

        share = 1 / (1 + weight * support.thetas.sum(axis=1))
        scale = share / np.bincount(vector, count, n)
        values = count * scale[vector]
        kmer_centre = np.bincount(kmer, values, 4**k) / n
        theta_values = weight * share[:, None] * support.thetas
        theta_centre = theta_values.mean(axis=0)
        theta_values -= theta_centre

        on_centre = np.bincount(vector, values * kmer_centre[kmer], n)
        centre_norm = kmer_centre @ kmer_centre
        spread = np.bincount(vector, values**2, n) - 2 * on_centre + centre_norm
        coefficients = self.dual_coef * np.exp(-gamma * (spread + (theta_values**2).sum(axis=1)))
        kmer_moment = np.bincount(kmer, values * coefficients[vector], 4**k)
        moment = [kmer_moment - coefficients.sum() * kmer_centre, coefficients @ theta_values]

        width = kernels.SUPPORT_TILE
        tiles = -(-n // width)
        # Scattering mixes the two classes, so that float32 partial sums stay small.
        place = np.argsort(np.arange(n) * 0.6180339887 % 1)
        # The kernel takes θ terms as one and then fours.
        terms = np.zeros((tiles * width, 4 + (lam + 2) // 4 * 4))
        shift = 2 * gamma * (centre_norm - on_centre)
        terms[place, : 3 + lam] = np.column_stack([coefficients, scale, shift, theta_values])

        return kernels.RbfKernel(
            k,
            lam,
            weight,
            gamma,
            self.intercept,
            n,
            _tiled_counts(support, k, tiles, *np.divmod(place[vector], width)),
            np.ascontiguousarray(terms.reshape(tiles, width, -1).transpose(0, 2, 1)),
            centre=np.concatenate([kmer_centre, theta_centre]),
            gradient=2 * gamma * np.concatenate(moment),
            max_count_norm=np.bincount(vector, count**2).max(),
            max_z=_series_reach(self.slope * coefficients),
        )


def _tiled_counts(
    support: Support, k: int, tiles: int, tile: np.ndarray, lane: np.ndarray
) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
    """For each tile and k-mer, its count in each lane, in the form that is quickest to add up."""
    if k == MAX_K:  # nearly all are zero: list the lanes, once for each occurrence
        cells = np.ravel_multi_index((tile, support.kmer), (tiles, 4**k)).repeat(support.count)
        ends = np.bincount(cells, minlength=tiles * 4**k).cumsum()
        starts = sliding_window_view(np.append(0, ends), 4**k + 1)[:: 4**k]
        lanes = np.pad(lane.repeat(support.count)[cells.argsort()], (0, kernels.LANE_PADDING))
        return starts.astype(np.uint32, "C"), lanes.astype(np.uint8)
    rows = np.zeros((tiles, 4**k, kernels.SUPPORT_TILE), np.uint8)
    rows[tile, support.kmer, lane] = support.count
    if k > 2:
        return rows
    longer = np.arange(4 ** (k + 1))  # a row for each holds two k-mers, and still fits in cache
    return np.concatenate([rows, rows[:, longer // 4] + rows[:, longer % 4**k]], axis=1)


def _series_reach(log_odds_coefficients: np.ndarray) -> float:
    """The largest |z| at which the float32 series up to z^6 stays within TOLERANCE."""
    allowed = TOLERANCE / max(float(np.linalg.norm(log_odds_coefficients)), 1.0)
    return min((5040 * allowed) ** (1 / 7), (2 * allowed / 2**-23) ** 0.5)


@dataclass(frozen=True)
class RbfLayer:
    kind: ClassVar[str] = "rbf"
    members: tuple[RbfMember, ...]
    votes: tuple[float, ...]  # they add up to 1

    def probabilities(self, sequences: Sequences) -> np.ndarray:
        theta_terms = self.thetas(sequences)
        total = np.zeros(len(sequences))
        for member, vote in zip(self.members, self.votes, strict=True):
            if vote:
                total += vote * member.probabilities(sequences, theta_terms)
        return total

    def member_probabilities(self, sequences: Sequences) -> dict[str, np.ndarray]:
        theta_terms = self.thetas(sequences)
        return {
            str(member.setting.composition): member.probabilities(sequences, theta_terms)
            for member in self.members
        }

    def thetas(self, sequences: Sequences) -> np.ndarray:
        """The θ terms, which the members share."""
        sequences.require_scorable()
        return thetas(sequences, max(1, *(m.setting.composition.lam for m in self.members)))

    def to_archive(self) -> tuple[Header, Arrays]:
        members, arrays = [], {}
        for number, (member, vote) in enumerate(zip(self.members, self.votes, strict=True)):
            fit = {"intercept": member.intercept, "slope": member.slope, "offset": member.offset}
            members.append({**asdict(member.setting), "vote": vote, **fit})
            for name, array in {**vars(member.support), "dual_coef": member.dual_coef}.items():
                arrays[f"{number}.{name}"] = array
        return {"members": members}, arrays

    @classmethod
    def from_archive(cls, header: Header, arrays: Arrays) -> "RbfLayer":
        members = tuple(
            RbfMember(
                Setting(Composition(**entry["composition"]), entry["cost"], entry["gamma"]),
                Support(*(arrays[f"{number}.{name}"] for name in Support.__dataclass_fields__)),
                arrays[f"{number}.dual_coef"],
                *(float(entry[name]) for name in ("intercept", "slope", "offset")),
            )
            for number, entry in enumerate(header["members"])
        )
        layer = cls(members, tuple(float(entry["vote"]) for entry in header["members"]))
        # A trial builds the tables, so a damaged file fails here and workers inherit them.
        with np.errstate(all="ignore"):
            (trial,) = layer.probabilities(Sequences.from_strings(["A" * MIN_LENGTH]))
        if not 0 <= trial <= 1 + 1e-9:
            raise ValueError("its scores are not probabilities")
        return layer
