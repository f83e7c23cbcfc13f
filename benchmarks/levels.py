"""Scoring at each instruction level that this CPU runs: python benchmarks/levels.py FOLDER"""

import os
import subprocess
import sys
from pathlib import Path

from inputs import library
from measure import heading, row
from piscan._cpu import levels

# A level is chosen at import, so each needs a process of its own.
SEQUENCES_A_SECOND = """
import sys, timeit
import numpy as np
from piscan.reads import named_sequences
from piscan.scoring.model import load_model
from piscan.sequences import Sequences
batch = Sequences.from_strings(sequence for _, sequence in named_sequences(sys.argv[1]))
model, every = load_model(sys.argv[2]), np.ones(len(batch), bool)
print(len(batch) / min(timeit.repeat(lambda: model.scores(batch)[1](every), number=1, repeat=20)))
"""


def speed(path, model, level):
    command = [sys.executable, "-c", SEQUENCES_A_SECOND, path, model]
    return float(subprocess.check_output(command, env=os.environ | {"PISCAN_SIMD": level}))


if __name__ == "__main__":
    path = library(Path(sys.argv[1]), 2**14, 1.0, "fasta")
    heading("both layers of", "level", "sequences a second", "share of the highest level's")
    for model in ("default", "paper"):
        speeds = [speed(path, model, level) for level in levels()]
        for level, own in zip(levels(), speeds, strict=True):
            row(model, level, f"{own:,.0f}", own / speeds[-1])
