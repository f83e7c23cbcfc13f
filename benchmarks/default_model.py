"""The default model's speed, in CPU time on one thread: python benchmarks/default_model.py FOLDER

FOLDER holds the simulated library, which is written if it is not there.
"""

import os
import sys
import time
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np

import piscan
from inputs import library
from piscan.cli.main import main as command
from piscan.pipeline.settings import Settings
from piscan.scoring.classifier import PRIOR_SAMPLE, Classifier
from piscan.scoring.screen import built_in_screen
from piscan.sequences import Sequences

READS, DISTINCT_SHARE = 2_000_000, 0.25


def seconds(work, repeats=3):
    return min(repeat(work, timer=time.process_time, number=1, repeat=repeats))


def main():
    path = library(Path(sys.argv[1]), READS, DISTINCT_SHARE, "fastq.gz")
    print(f"load: {1000 * seconds(lambda: (Classifier(), built_in_screen()), 1):.0f} ms")
    calls, classifier = piscan.scan(path), Classifier()
    sequences = Sequences.from_strings(calls["sequence"])
    sample = sequences.take(np.arange(PRIOR_SAMPLE)), calls["count"][:PRIOR_SAMPLE]
    print(f"prior: {1000 * seconds(lambda: classifier.fit_prior(*sample)):.0f} ms")

    prior, first, screen = classifier.fit_prior(*sample), classifier.model.first, built_in_screen()
    parts = np.array_split(np.arange(len(sequences)), len(sequences) // Settings.batch_rows)
    batches = [sequences.take(part) for part in parts]
    stages = {
        "screen and first layer": lambda: [
            (screen.reasons(b), first.probabilities(b)) for b in batches
        ],
        "with the prior and second layer": lambda: [classifier.call(b, prior) for b in batches],
    }
    for name, work in stages.items():
        print(f"{name}: {len(sequences) / seconds(work):,.0f} sequences/s")

    for model in "default", "paper":
        arguments = ["run", str(path), "--model", model, "--threads", "1", "-o", os.devnull]
        print(f"piscan run --model {model}: {seconds(partial(command, arguments), 2):.2f} s")


if __name__ == "__main__":
    main()
