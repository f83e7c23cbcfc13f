"""The count matrix, against a dictionary of dictionaries."""

import gzip
import random
from collections import defaultdict

import pytest

from piscan.batch import matrix
from piscan.errors import PiscanError
from piscan.pipeline.settings import Budget
from piscan.scoring.rows import COLUMNS

ROOMY = Budget(threads=1, workers=0, table_bytes=2**30)


def write_table(path, rows):
    with gzip.open(path, "wt", compresslevel=1) as file:
        print(*COLUMNS, sep="\t", file=file)
        for number, (sequence, count, call) in enumerate(rows, 1):
            cells = [f"p{number}", sequence or "*", len(sequence), count, call, "model"]
            print(*cells, *["NA"] * 4, number, sep="\t", file=file)
    return path


def random_samples(seed, samples, pool_size):
    rng = random.Random(seed)
    pool = sorted({"".join(rng.choices("ACGT", k=rng.randint(19, 40))) for _ in range(pool_size)})
    return {
        f"s{number}": [
            ("", 7, "unscored"),
            *(
                (sequence, int(rng.paretovariate(0.7)), rng.choice(["piRNA", *["non-piRNA"] * 3]))
                for sequence in rng.sample(pool, rng.randint(0, len(pool)))
            ),
        ]
        for number in range(samples)
    }


def build(folder, samples, budget=ROOMY, min_count=1):
    tables = {name: write_table(folder / f"{name}.gz", rows) for name, rows in samples.items()}
    matrix.write_matrix(folder / "counts.tsv", tables, min_count, budget, folder)
    return (folder / "counts.tsv").read_text()


@pytest.mark.parametrize(("seed", "min_count"), [(0, 1), (1, 1), (2, 10)])
def test_a_sequence_called_anywhere_has_its_counts_everywhere(tmp_path, seed, min_count):
    samples = random_samples(seed, samples=1 + 3 * seed, pool_size=3000)
    counts, called = defaultdict(lambda: dict.fromkeys(samples, 0)), set()
    for name, rows in samples.items():
        for sequence, count, call in rows:
            counts[sequence][name] = count
            called |= {sequence} if call == "piRNA" else set()
    expected = [(s, [*counts[s].values()]) for s in called if sum(counts[s].values()) >= min_count]

    header, *lines = build(tmp_path, samples, min_count=min_count).splitlines()

    rows = [(sequence, [*map(int, cells)]) for sequence, *cells in map(str.split, lines)]
    assert header.split("\t") == ["sequence", *samples]
    assert sorted(rows) == sorted(expected)
    totals = [sum(cells) for _, cells in rows]
    assert totals == sorted(totals, reverse=True)


def test_memory_threads_and_block_sizes_leave_no_trace(tmp_path, monkeypatch):
    samples = random_samples(3, samples=5, pool_size=6000)
    roomy = build(tmp_path, samples)
    monkeypatch.setattr(matrix, "RUN_CELLS", 20)
    assert build(tmp_path, samples) == roomy
    monkeypatch.setattr(matrix, "BLOCK_BYTES", 4096)
    assert build(tmp_path, samples, Budget(threads=3, workers=0, table_bytes=30_000)) == roomy


def test_no_pirna_gives_the_header_alone(tmp_path):
    samples = {"empty": [], "other": [("ACGT" * 6, 3, "non-piRNA"), ("ACG", 1, "unscored")]}
    assert build(tmp_path, samples) == "sequence\tempty\tother\n"


def test_counts_past_32_bits(tmp_path):
    samples = {"a": [("ACGT" * 7, 10**17, "non-piRNA")], "b": [("ACGT" * 7, 1, "piRNA")]}
    assert build(tmp_path, samples) == f"sequence\ta\tb\n{'ACGT' * 7}\t{10**17}\t1\n"


@pytest.mark.parametrize(
    "row", ["a\tACGT\n", "a\tA\t1\t1\tpiRNA\t1\n", "a\tA\t1\tx\tpiRNA" + "\t1" * 9 + "\n", "a\tAC"]
)
def test_a_damaged_row_is_refused(tmp_path, row):
    (table := tmp_path / "calls.tsv").write_text(f"header\n{row}")
    with pytest.raises(PiscanError, match=r"calls\.tsv: .* row is "):
        matrix.write_matrix(tmp_path / "counts.tsv", {"a": table}, 1, ROOMY, tmp_path)
