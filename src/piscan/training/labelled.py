"""Labelled sequences: read from one file per class, cleaned, and split into folds."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice

import numpy as np
from sklearn.model_selection import StratifiedKFold

from piscan.errors import PiscanError
from piscan.files import StrPath
from piscan.reads import named_sequences
from piscan.sequences import BASES, MAX_LENGTH, MIN_LENGTH, Sequences

log = logging.getLogger(__name__)

FOLDS = 5
FAMILY_PREFIX = 16  # sequences that share this many 5' bases are variants of one RNA
MIN_FAMILIES = 20  # per class: enough for folds inside folds
MAX_RECORDS = 100_000  # per file

Split = tuple[np.ndarray, np.ndarray]  # the indices to train on, and those held out


class Label(IntEnum):
    NEGATIVE = 0
    POSITIVE = 1  # a piRNA of unknown function
    NON_INSTRUCTING = 2
    INSTRUCTING = 3


@dataclass(frozen=True)
class Task:
    """What one layer learns from."""

    sequences: Sequences
    truth: np.ndarray  # true for the layer's positive class

    def take(self, which: np.ndarray) -> "Task":
        return Task(self.sequences.take(which), self.truth[which])

    def sample(self, per_class: int, seed: int) -> "Task":
        """At most this many sequences of each class, no two of one family."""
        founders = np.random.default_rng(seed).permutation(_families(self.sequences)[0])
        positive = self.truth[founders]
        chosen = np.sort([*founders[positive][:per_class], *founders[~positive][:per_class]])
        return self.take(chosen)


@dataclass(frozen=True)
class Labelled:
    sequences: Sequences
    labels: np.ndarray  # a Label for each

    def take(self, which: np.ndarray) -> "Labelled":
        return Labelled(self.sequences.take(which), self.labels[which])

    def tasks(self) -> list[Task]:
        """The first layer's task and, if functions are known, the second's."""
        tasks = [Task(self.sequences, self.labels != Label.NEGATIVE)]
        known = self.take(self.labels >= Label.NON_INSTRUCTING)
        if len(known.labels):
            tasks.append(Task(known.sequences, known.labels == Label.INSTRUCTING))
        return tasks


def splits(sequences: Sequences, labels: np.ndarray, seed: int) -> list[Split]:
    """Stratified folds that keep each family together, so that no variant gives another away."""
    founders, family = _families(sequences)
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seed)
    masks = [np.isin(family, held) for _, held in folds.split(founders, labels[founders])]
    return [(np.flatnonzero(~held), np.flatnonzero(held)) for held in masks]


def _families(sequences: Sequences) -> tuple[np.ndarray, np.ndarray]:
    """The index of each family's first sequence, and each sequence's family."""
    prefixes = sequences.codes[sequences.offsets[:-1, None] + np.arange(FAMILY_PREFIX)]
    keys = prefixes @ 4 ** np.arange(FAMILY_PREFIX)
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def read_labelled(paths: Mapping[Label, StrPath], for_training: bool = True) -> Labelled:
    """Read the distinct, scorable sequences that belong to one class alone."""
    records = {label: _read(path) for label, path in paths.items()}
    classes = Counter(text for texts in records.values() for text in set(texts))
    kept: dict[str, Label] = {}
    for label, texts in records.items():
        dropped: Counter[str] = Counter()
        for text in texts:
            if not MIN_LENGTH <= len(text) <= MAX_LENGTH:
                dropped[f"outside {MIN_LENGTH} to {MAX_LENGTH} nt"] += 1
            elif text.strip(BASES):
                dropped["with a letter other than A, C, G, T and U"] += 1
            elif classes[text] > 1:
                dropped["also in another class"] += 1
            elif text in kept:
                dropped["repeated"] += 1
            else:
                kept[text] = label
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
        if dropped.total() == len(texts):
            raise PiscanError(f"{paths[label]}: no usable sequences ({reasons or 'it is empty'})")
        if dropped:
            log.warning(f"{paths[label]}: of {len(texts):,} sequences, left out {reasons}")

    labelled = Labelled(Sequences.from_strings(kept), np.array(list(kept.values())))
    founders = labelled.labels[_families(labelled.sequences)[0]]
    for label, path in paths.items():
        if for_training and (found := np.sum(founders == label)) < MIN_FAMILIES:
            raise PiscanError(
                f"{path}: training needs {MIN_FAMILIES} sequences per class that differ in "
                f"their first {FAMILY_PREFIX} bases, and this has {found}"
            )
    return labelled


def _read(path: StrPath) -> list[str]:
    texts = [text for _, text in islice(named_sequences(path), MAX_RECORDS + 1)]
    if len(texts) > MAX_RECORDS:
        raise PiscanError(f"{path}: a class may have at most {MAX_RECORDS:,} sequences")
    return texts
