"""The default recipe: an ensemble of position-aware logistic models for each layer."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from piscan.scoring._linear import HEAD, HEAD_ROWS, LONGEST, MAX_K, ROWS, SHORTEST, TAIL, THETAS
from piscan.scoring.linear import LinearLayer, terms
from piscan.scoring.model import Model
from piscan.sequences import Sequences
from piscan.training.labelled import Label, Labelled


class Design(NamedTuple):
    members: tuple[int, ...]  # the longest k-mer that each sees
    kmer_scale: float
    gaps: tuple[int, ...] = ()  # pairs of bases this far apart are counted too


FIRST_LAYER, SECOND_LAYER = Design((3, 4, 6), 7), Design((4, 6), 11, gaps=(2, 3, 4, 5))
COST = 0.25  # scikit-learn's C
# Under one penalty, a feature's scale says how large an effect to expect of it.
FIRST_BASE_SCALE, BASE_SCALE, PAIR_SCALE, GAP_SCALE = 3.0, 0.5, 0.3, 5
MAX_ROTATIONS, ENOUGH_NEGATIVES = 6, 20_000

EARLIER_BASE = np.repeat(np.eye(4), 4, axis=0)  # of each dinucleotide
LATER_BASE = np.tile(np.eye(4), (4, 1))


def fit(labelled: Labelled, seed: int, threads: int) -> Model:
    first = fit_layer(FIRST_LAYER, *_with_rotated_negatives(labelled, seed))
    return Model("default", first, fit_second_layer(labelled), score_weight=1.0)


def fit_second_layer(labelled: Labelled) -> LinearLayer | None:
    _, *function = labelled.tasks()
    return fit_layer(SECOND_LAYER, function[0].sequences, function[0].truth) if function else None


def fit_layer(
    design: Design, sequences: Sequences, kinds: np.ndarray, weights: np.ndarray | None = None
) -> LinearLayer:
    """`kinds` is 0 for a negative; each other value is a kind of positive, with its own column.

    The two classes count equally whatever their sizes, so a score starts from even odds.
    """
    positive = (kinds != 0).astype(int)
    weights = np.ones(len(kinds)) if weights is None else weights
    weights = weights * (weights.sum() / 2 / np.bincount(positive, weights))[positive]
    rows, values = terms(sequences)
    starts = np.arange(len(rows) + 1) * rows.shape[1]
    amounts = sparse.csr_array((values.ravel(), rows.ravel(), starts), (len(rows), ROWS))
    tables = []
    for k in design.members:
        features = _features(design, k, sequences.lengths)
        regression = LogisticRegression(C=COST, solver="newton-cg")
        with threadpool_limits(1):  # sums in another order would give another model
            regression.fit(amounts @ features, kinds, sample_weight=weights)
        tables.append(_table(regression, features))
    return LinearLayer(tuple(f"K≤{k}" for k in design.members), np.array(tables, np.float32))


def _with_rotated_negatives(
    labelled: Labelled, seed: int
) -> tuple[Sequences, np.ndarray, np.ndarray]:
    """A fragment could have begun anywhere, so rotations of it keep chance out of its ends."""
    negative = labelled.labels == Label.NEGATIVE
    copies = 1 + min(MAX_ROTATIONS, ENOUGH_NEGATIVES // negative.sum())
    texts = labelled.sequences.to_strings()
    originals = np.tile(np.flatnonzero(negative), copies - 1)
    cuts = np.random.default_rng(seed).integers(1, labelled.sequences.lengths[originals])
    rotated = [texts[i][cut:] + texts[i][:cut] for i, cut in zip(originals, cuts, strict=True)]
    kinds = np.concatenate([labelled.labels, labelled.labels[originals]])
    weights = np.where(kinds == Label.NEGATIVE, 1 / copies, 1)
    return Sequences.from_strings(texts + rotated), kinds, weights


def _features(design: Design, longest_kmer: int, lengths: np.ndarray) -> sparse.csr_array:
    """How much each row of the table (down) adds to each feature of a member (across)."""
    own_lengths = np.repeat(np.arange(1, MAX_K + 1), 4 ** np.arange(1, MAX_K + 1))
    codes = np.concatenate([np.arange(4**k) for k in range(1, MAX_K + 1)])
    # Each pattern: the bases that it spans, its scale, and its value at the end of each k-mer.
    patterns = [(k, design.kmer_scale, codes % 4**k) for k in range(1, longest_kmer + 1)]
    patterns += [(gap + 1, GAP_SCALE, codes // 4**gap % 4 * 4 + codes % 4) for gap in design.gaps]
    kmers = [
        sparse.csr_array((scale * (own_lengths >= span), (np.arange(len(codes)), values)))
        for span, scale, values in patterns
    ]
    head = _end_features(HEAD, EARLIER_BASE)
    head[:16, :4] = FIRST_BASE_SCALE * EARLIER_BASE

    # The 3' rows are repeated for each length, so they carry the length too.
    every_length = np.arange(SHORTEST, LONGEST + 1)
    how_long = np.clip((every_length - lengths.mean()) / max(lengths.std(), 1) / 2, -1, 1)
    tail = [
        np.tile(_end_features(TAIL, LATER_BASE), (len(every_length), 1)),
        np.kron(how_long[:, None], np.kron(np.eye(TAIL), BASE_SCALE * LATER_BASE)),
        np.repeat(np.eye(len(every_length)) / TAIL, TAIL * 16, axis=0),
    ]
    blocks = [sparse.hstack(kmers), head, np.hstack(tail), np.eye(THETAS)]
    return sparse.csr_array(sparse.block_diag([sparse.coo_array(b) for b in blocks]))


def _end_features(places: int, base: np.ndarray) -> np.ndarray:
    """One base and the dinucleotide, at each place."""
    return np.kron(np.eye(places), np.hstack([BASE_SCALE * base, PAIR_SCALE * np.eye(16)]))


def _table(regression: LogisticRegression, features: sparse.csr_array) -> np.ndarray:
    coefficients, intercepts = regression.coef_, regression.intercept_
    if len(intercepts) > 1:  # a row per class, the negatives first
        coefficients, intercepts = (
            coefficients[1:] - coefficients[0],
            intercepts[1:] - intercepts[0],
        )
    table = features @ coefficients.T
    table[:HEAD_ROWS] += intercepts  # a sequence's k-mer terms add up to 1
    return table
