import random
from contextlib import closing

import numpy as np
import pytest

from builders import bases, saved
from piscan._records import Records
from piscan.counting.spill import Spill
from piscan.reads.options import ReadOptions
from piscan.reads.reader import open_reads
from piscan.reads.source import Source


@pytest.fixture
def records(tmp_path):
    """Names that share starts of every length, and numbers of every width."""
    rng = random.Random(0)
    names = ["machine:run:lane:tile:" * 9, "x" * 60_000, ""]
    text = "".join(
        f">{rng.choice(names)[: rng.choice([rng.randrange(40), 300, 60_000])]}{'7' * (i % 2)}\n"
        f"{bases(rng, rng.choice([0, 1, 27, 128, 20_000]))}\n"
        for i in range(400)
    )
    options = ReadOptions(kit="none", counts="none")
    with open_reads(Source.of(saved(tmp_path / "a.fa", text)), options) as reader:
        found = Records.join(list(reader))
    numbers = np.array([rng.choice([-1, 1]) * (2 ** (i % 64) - 1) for i in range(len(found))])
    found.set_counts(numbers)
    found.set_positions(numbers[::-1].copy())
    return found


def fields(records):
    columns = records.positions(), records.counts(), records.hashes()
    return [records.sequences(), *(column.tolist() for column in columns)]


@pytest.mark.parametrize("named", [True, False])
def test_records_come_back_as_they_went(records, tmp_path, named):
    with closing(Spill(tmp_path)) as spill:
        for part in (records[:100], records[:0], records[100:]):
            spill.add([part], named)
        back = Records.join([*spill.read(0)])
        assert spill.nbytes(0) == records.nbytes(named)
    assert fields(back) == fields(records)
    assert back.names() == (records.names() if named else [""] * len(records))


def test_only_the_files_of_used_bins_are_freed(records, tmp_path):
    parts = records.split(8)
    with closing(Spill(tmp_path, max_files=3)) as spill:
        spill.add(parts, threads=2)
        for number, part in enumerate(parts):
            spill.free_before(number)
            assert sum(scratch.file.closed for scratch in spill.files) == number // 3
            assert fields(Records.join([*spill.read(number)])) == fields(part)
