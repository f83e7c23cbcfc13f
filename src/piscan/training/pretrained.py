"""Rebuilds every model in models/: python -m piscan.training.pretrained DATA_FOLDER"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from piscan.files import output_file
from piscan.resources import cpu_budget
from piscan.scoring.model import Model, model_path, save_model
from piscan.scoring.screen import SCREEN_PATH, Screen
from piscan.scoring.signature import founders
from piscan.sequences import BASES, MAX_LENGTH, MIN_LENGTH, Sequences
from piscan.training import default, libraries, paper
from piscan.training.labelled import FAMILY_PREFIX, Label, Labelled, read_labelled
from piscan.training.references import build_screen, records

SEED = 0
# Beyond 1U, 10A and length, little of what the first layer learns carries over to another
# species or kit, unless a library shows otherwise. docs/accuracy.md has the measurement.
SCORE_WEIGHT = 0.25

BENCHMARK = {
    Label.INSTRUCTING: "inst_709.fa",
    Label.NON_INSTRUCTING: "noninst_709.fa",
    Label.NEGATIVE: "nonpirna_1418.fa",
}
DATABASES = {
    "mouse": ("monga2019/*.fa", "gawe2016/Mouse_posi.fa"),
    "human": ("gawe2016/Human_posi.fa",),
    "fly": ("gawe2016/Drosophila_posi.fa",),
}
PER_SOURCE = 6000
# A library, the lengths at which it has next to no piRNA, and how many families to take.
SEQUENCED_NEGATIVES = [
    ("fly sperm", range(23, 41), PER_SOURCE),
    ("C. elegans", range(19, 41), 1500),
    ("fly ovary Ago2 IP", range(21, 22), 1000),
]
MIRNAS = 1000
FRAGMENTS = {"mrna/Human*": 8000, "mrna/*elegans*": 3000, "*/*cdhit.fa": 6000, "multi_rrna/*": 3000}


class Sampler:
    """Draws training sequences from outside the families that are kept for testing."""

    def __init__(self, held_out: Iterable[str], screen: Screen) -> None:
        self.held_out = {text[:FAMILY_PREFIX] for text in held_out}
        self.screen = screen
        self.rng = np.random.default_rng(SEED)

    def usable(self, texts: Iterable[str]) -> list[str]:
        return [
            text
            for text in texts
            if MIN_LENGTH <= len(text) <= MAX_LENGTH
            and not text.strip(BASES)
            and text[:FAMILY_PREFIX] not in self.held_out
        ]

    def families(self, texts: Iterable[str], lengths: range, size: int = PER_SOURCE) -> list[str]:
        """One sequence from each of so many unscreened families."""
        found = Sequences.from_strings(self.usable(texts))
        keep = founders(found)[0] & (self.screen.reasons(found) == 0)
        keep &= np.isin(found.lengths, lengths)
        return found.take(self.rng.permutation(np.flatnonzero(keep))[:size]).to_strings()

    def fragments(self, texts: Iterable[str], lengths: list[int], size: int) -> list[str]:
        whole = "N".join(texts)
        starts = self.rng.integers(0, len(whole), size)
        ends = starts + self.rng.choice(lengths, size)
        return self.usable(whole[start:end] for start, end in zip(starts, ends, strict=True))


def benchmark(data: Path) -> Labelled:
    folder = data / "labelled" / "2l_pirna"
    return read_labelled({label: folder / name for label, name in BENCHMARK.items()})


def default_model(data: Path, screen: Screen) -> Model:
    """The first layer sees no family of the benchmark or of a held-out library."""
    labelled = benchmark(data)
    held_out = labelled.sequences.to_strings()
    for name in libraries.HELD_OUT:
        held_out += libraries.scored_sequences(data, name)
    sampler = Sampler(held_out, screen)
    positives = _positives(data, sampler)
    lengths = [len(text) for texts in positives for text in texts]
    groups = [_negatives(data, sampler, lengths), *positives]
    print("families: {:,} negative; {:,} mouse, {:,} human, {:,} fly".format(*map(len, groups)))

    sequences = Sequences.from_strings(text for texts in groups for text in texts)
    kinds = np.repeat(range(len(groups)), list(map(len, groups)))
    first = default.fit_layer(default.FIRST_LAYER, sequences, kinds)
    return Model("default", first, default.fit_second_layer(labelled), score_weight=SCORE_WEIGHT)


def _positives(data: Path, sampler: Sampler) -> list[list[str]]:
    """A list for each species."""
    found: dict[str, list[str]] = {species: [] for species in DATABASES}
    for species, patterns in DATABASES.items():
        for pattern in patterns:
            found[species] += sampler.families(_texts(data / "labelled", pattern), range(19, 41))
    ovary = libraries.scored_sequences(data, "fly ovary Ago2 IP")
    found["fly"] += sampler.families(ovary, range(24, 30))
    return list(found.values())


def _negatives(data: Path, sampler: Sampler, pirna_lengths: list[int]) -> list[str]:
    mirnas = sampler.usable(_texts(data / "refs", "mirgenedb/*.fas"))
    negatives = sampler.rng.choice(mirnas, MIRNAS, replace=False).tolist()
    for name, lengths, size in SEQUENCED_NEGATIVES:
        negatives += sampler.families(libraries.scored_sequences(data, name), lengths, size)
    for pattern, size in FRAGMENTS.items():
        negatives += sampler.fragments(_texts(data / "refs", pattern), pirna_lengths, size)
    return negatives


def _texts(folder: Path, pattern: str) -> list[str]:
    return [text for _, text in records(folder, pattern)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with labelled/, reads/ and refs/")
    data = parser.parse_args().data
    save_model(paper.fit(benchmark(data), SEED, cpu_budget(None)), model_path("paper"))
    screen = build_screen(data / "refs")
    with output_file(SCREEN_PATH) as file:
        np.save(file, screen.table)
    save_model(default_model(data, screen), model_path("default"))


if __name__ == "__main__":
    main()
