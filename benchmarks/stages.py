"""Which parts of a run only one thread can do at a time: python benchmarks/stages.py FOLDER"""

import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from inputs import library
from measure import heading, row
from piscan.output.table import BlockWriter
from piscan.pipeline.job import Outputs, run_job
from piscan.pipeline.settings import Settings

STAGES = {
    "alone": "alone: detecting the layout, ordering the rows, fitting the prior",
    "fetch": "in turn: reading the file, and inflating it if it is plain gzip",
    "frame": "in turn: finding where records start",
    "write": "in turn: writing",
    "other": "in turn: tallies",
    "shard": "in turn for each of up to 16 shards: counting",
    "free": "any number at once: inflating BGZF, parsing, trimming, scoring, formatting",
}


def stage_of(step):
    if isinstance(step, BlockWriter):
        return "write"
    return "shard" if isinstance(step, tuple) else "frame" if step == "frame" else "other"


def measure(path, output):
    """Run on one thread, and charge each moment to the innermost stage."""
    spent = Counter()

    @contextmanager
    def charged(stage, outer):
        started = time.perf_counter()
        yield
        spent[stage] += (taken := time.perf_counter() - started)
        spent[outer] -= taken

    def for_each(items, work, _threads):
        items = iter(items)
        while True:
            with charged("fetch", "alone"):
                item = next(items, StopIteration)
            if item is StopIteration:
                return
            with charged("free", "alone"):
                work(item, lambda step: charged(stage_of(step), "free"))

    with (
        patch("piscan.reads.reader.for_each", for_each),
        patch("piscan.pipeline.scan.for_each", for_each),
        charged("alone", None),
    ):
        run_job([path], Settings(threads=1), Outputs(calls=output))
    output.unlink()
    return spent


if __name__ == "__main__":
    folder, kinds = Path(sys.argv[1]), ("bam", "fastq.gz")
    runs = [
        measure(library(folder, 5 * 10**6, 0.25, kind), folder / "stages.tsv") for kind in kinds
    ]
    heading("stage", *(f"{kind}, seconds" for kind in kinds))
    for stage, text in STAGES.items():
        row(text, *(f"{spent[stage]:.2f}" for spent in runs))
