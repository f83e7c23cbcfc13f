"""Labels: suggesting them by a rule, and reading them back once the user has been over them."""

import re
from dataclasses import dataclass

import numpy as np

from piscan.crf.curves import Curves
from piscan.crf.design import Design
from piscan.errors import PiscanError
from piscan.files import StrPath
from piscan.sheets import fold, read_sheet

LABELS = (0, 1, 2)
RULE_LABELLED = "rule-labelled"
STANDARD_ERRORS = 3  # by which the two conditions must differ for the rule to tell them apart
RESPONDER_SHARE = 0.25  # of the proposed genes, for each of labels 1 and 2


@dataclass(frozen=True)
class Labelled:
    genes: np.ndarray  # places in the table, ascending
    labels: np.ndarray
    by_rule: int  # how many are still marked as the rule's


def meanings(design: Design) -> list[str]:
    return ["no difference", *(f"responds in {name} only" for name in design.conditions)]


def rule_labels(curves: Curves, fold_change: float) -> np.ndarray:
    """1 or 2 where one condition reaches `fold_change` and the other stays well short of it."""
    threshold = np.log2(fold_change)
    peaks = np.abs(curves.changes).max(axis=1)
    alone = (peaks >= threshold) & (peaks[::-1] < np.minimum(threshold, peaks / 2))
    gap = np.abs(curves.changes[0] - curves.changes[1]).max(axis=0)
    return (alone[0] + 2 * alone[1]) * (gap > STANDARD_ERRORS * curves.standard_errors)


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
    for _ in range(count):
        drawn.append(rng.choice(len(points), p=distances / distances.sum()))
        np.minimum(distances, ((points - points[drawn[-1]]) ** 2).sum(axis=1) + 1e-9, out=distances)
        distances[drawn[-1]] = 0
    return sorted(drawn)


def read_labels(path: StrPath, genes: list[str]) -> Labelled:
    """A gene whose label is empty is left out."""
    places = {gene: place for place, gene in enumerate(genes)}
    folded: dict[str, list[int]] = {}
    lines: dict[int, int] = {}
    labels: dict[int, int] = {}
    by_rule = 0
    for row in read_sheet(path, ("gene", "gene_id", ""), "label", optional=["source"]).rows:
        gene, label, source = row.cells
        where = f"{path}: line {row.line}"
        if not label:
            continue
        if not re.fullmatch(r"[012]([.,]0+)?", fold(label)):
            raise PiscanError(f"{where}: gene {gene!r} has label {label!r}, not 0, 1 or 2")
        if gene not in places and not folded:
            for place, name in enumerate(genes):
                folded.setdefault(fold(name), []).append(place)
        found = [places[gene]] if gene in places else folded.get(fold(gene), [])
        if len(found) != 1:
            raise PiscanError(f"{where}: gene {gene!r} is not in the expression table")
        if lines.setdefault(found[0], row.line) != row.line:
            raise PiscanError(f"{where}: gene {gene!r} is also on line {lines[found[0]]}")
        labels[found[0]] = int(label[0])
        by_rule += fold(source) == RULE_LABELLED
    values = list(labels.values())
    if sum(values.count(label) > 1 for label in LABELS) < 2:
        counts = ", ".join(f"{values.count(label)} with {label}" for label in LABELS)
        raise PiscanError(f"{path}: needs two labels with two or more genes each, but has {counts}")
    labelled, given = np.array(sorted(labels.items())).T
    return Labelled(labelled, given, by_rule)
