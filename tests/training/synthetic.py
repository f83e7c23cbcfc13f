"""Random labelled sequences whose classes differ in base composition."""

import numpy as np

from piscan.sequences import Sequences
from piscan.training.labelled import Label, Labelled

BASE_SHARES = {
    Label.INSTRUCTING: [0.35, 0.15, 0.15, 0.35],
    Label.NON_INSTRUCTING: [0.15, 0.15, 0.35, 0.35],
    Label.NEGATIVE: [0.25, 0.35, 0.25, 0.15],
}


def random_sequences(count, seed, shares=None):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(19, 41, count)
    return ["".join(rng.choice(list("ACGT"), length, p=shares)) for length in lengths]


def random_classes(per_class, seed=0):
    return {
        label: random_sequences(per_class, [seed, label], shares)
        for label, shares in BASE_SHARES.items()
    }


def random_labelled(per_class, seed=0):
    classes = random_classes(per_class, seed)
    texts = [text for texts in classes.values() for text in texts]
    return Labelled(Sequences.from_strings(texts), np.repeat(list(classes), per_class))


def write_fasta(path, texts):
    path.write_text("".join(f">s{number}\n{text}\n" for number, text in enumerate(texts)))
    return path


def class_options(folder, classes):
    """Write a file per class, and return the options that name them."""
    options = []
    for label, texts in classes.items():
        name = label.name.lower().replace("_", "-")
        options += [f"--{name}", write_fasta(folder / f"{name}.fa", texts)]
    return options
