"""Labels: suggesting them by a rule, and reading them back once the user has been over them."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from piscan.crf.curves import Curves
from piscan.crf.design import Design
from piscan.errors import PiscanError
from piscan.files import StrPath
from piscan.sheets import Row, fold, read_sheet

LABELS = (0, 1, 2)
RULE_LABELLED = "rule-labelled"
STANDARD_ERRORS = 3  # by which the two conditions must differ for the rule to tell them apart
RESPONDER_SHARE = 0.25  # of the proposed genes, for each of labels 1 and 2


@dataclass(frozen=True)
class Labelled:
    genes: np.ndarray  # places in the table, ascending
    labels: np.ndarray
    by_rule: int  # how many are still marked as the rule's
    stands_for: np.ndarray  # by label present, the genes that a labelled one represents


def meanings(design: Design) -> list[str]:
    return ["no difference", *(f"responds in {name} only" for name in design.conditions)]


def rule_labels(curves: Curves, fold_change: float) -> np.ndarray:
    """1 or 2 where one condition reaches `fold_change` and the other stays well short of it."""
    threshold = np.log2(fold_change)
    peaks = np.abs(curves.changes).max(axis=1)
    alone = (peaks >= threshold) & (peaks[::-1] < np.minimum(threshold, peaks / 2))
    gap = np.abs(curves.changes[0] - curves.changes[1]).max(axis=0)
    return (alone[0] + 2 * alone[1]) * (gap > STANDARD_ERRORS * curves.standard_errors())


def choose_varied(curves: Curves, labels: np.ndarray, count: int, seed: int) -> list[np.ndarray]:
    """Places of `count` genes, by label, that between them show each label's many shapes."""
    rng = np.random.default_rng(seed)
    shapes = np.tanh(curves.changes.reshape(-1, len(labels)).T / 2)  # outliers count for less
    members = [np.flatnonzero(labels == label) for label in LABELS]
    wanted = int(count * RESPONDER_SHARE)
    quotas = [min(wanted, len(genes)) for genes in members[1:]]
    quotas.insert(0, min(count - sum(quotas), len(members[0])))
    return [genes[_spread(shapes[genes], n, rng)] for genes, n in zip(members, quotas, strict=True)]


def _spread(points: np.ndarray, count: int, rng: np.random.Generator) -> list[int]:
    """k-means++ seeding: the further a point is from those drawn, the likelier it is next."""
    drawn: list[int] = []
    distances = np.full(len(points), 4.0 * points.shape[1])
    squares = (points**2).sum(axis=1)
    for _ in range(count):
        chances = distances.cumsum()
        drawn.append(last := int(chances.searchsorted(rng.random() * chances[-1], "right")))
        apart = squares - points @ (2 * points[last]) + (squares[last] + 1e-9)  # twins stay in play
        np.minimum(distances, apart, out=distances)
        distances[last] = 0
    return sorted(drawn)


def read_labels(path: StrPath, genes: list[str]) -> Labelled:
    """A gene whose label is empty is left out."""
    sheet = read_sheet(path, ("gene", "gene_id", ""), "label", optional=("source", "stands_for"))
    rows = [row for row in sheet.rows if row.cells[1]]
    records = []
    for place, row in sorted(_find_genes(path, rows, genes).items()):
        gene, label, source, stands_for = row.cells
        where = f"{path}: line {row.line}: gene {gene!r}"
        if _whole(label) not in LABELS:
            raise PiscanError(f"{where} has label {label!r}, not 0, 1 or 2")
        if (represented := _whole(stands_for or "1")) < 1:
            raise PiscanError(f"{where} has stands_for {stands_for!r}, not a whole number above 0")
        records.append((place, _whole(label), fold(source) == RULE_LABELLED, represented))
    places, labels, by_rule, weights = np.array(records, int).reshape(-1, 4).T
    sizes = np.bincount(labels, minlength=len(LABELS))
    if (sizes > 1).sum() < 2:
        counts = ", ".join(f"{size} with {label}" for label, size in enumerate(sizes))
        raise PiscanError(f"{path}: needs two labels with two or more genes each, but has {counts}")
    means = [weights[labels == label].mean() for label in np.flatnonzero(sizes)]
    return Labelled(places, labels, by_rule.sum(), np.array(means))


def _find_genes(path: StrPath, rows: list[Row], genes: list[str]) -> dict[int, Row]:
    """Each row by its gene's place. Letter case counts only where it tells two genes apart."""
    exact = {gene: place for place, gene in enumerate(genes)}
    folded = defaultdict(list)
    if any(row.cells[0] not in exact for row in rows):
        for place, gene in enumerate(genes):
            folded[fold(gene)].append(place)
    found: dict[int, Row] = {}
    for row in rows:
        gene = row.cells[0]
        where = f"{path}: line {row.line}: gene {gene!r}"
        places = [exact[gene]] if gene in exact else folded[fold(gene)]
        if len(places) != 1:
            raise PiscanError(f"{where} is not in the expression table")
        if (first := found.setdefault(places[0], row)) is not row:
            raise PiscanError(f"{where} is also on line {first.line}")
    return found


def _whole(text: str) -> int:
    """-1 for what is not a whole number."""
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        return -1
    return int(value) if value.is_integer() and abs(value) < 1e9 else -1
