import gzip
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

import piscan
from builders import PISCAN, P, bam, fasta, fastq, multimapped, rows, saved, sequenced, small_rnas
from piscan.counting import spill
from piscan.output.table import calls_table
from piscan.pipeline import scan
from piscan.pipeline.settings import Budget, Settings
from piscan.scoring.model import load_model
from piscan.sequences import Sequences

READS = [*small_rnas(6000, 4000), "ACGT", P + P, P[:9] + "N" + P[9:]]


@pytest.fixture(scope="module")
def aligned(tmp_path_factory):
    return bam(tmp_path_factory.mktemp("scan") / "reads.bam", multimapped(READS))


def table_bytes(path, output, per_read=False, **settings):
    with calls_table(output, per_read) as table:
        sinks = ([], table) if per_read else ([table], None)
        scan.scan_library([path], Settings(**settings), *sinks)
    return output.read_bytes()


def test_rows_are_most_abundant_first_with_ties_in_input_order(cli, tmp_path):
    table = rows(cli("run", saved(tmp_path / "reads.fa", fasta(READS))).out)
    seen = {read: rank for rank, read in enumerate(dict.fromkeys(READS), 1)}
    expected = [
        (f"r{READS.index(s)}", s, len(s), n, seen[s]) for s, n in Counter(READS).most_common()
    ]
    numbers = ("length", "count", "first_seen")
    assert [(r["name"], r["sequence"], *(int(r[n]) for n in numbers)) for r in table] == expected


def test_very_large_counts_are_in_order_too(tmp_path):
    counts = [70_000, 3, 65_535, 10**12, 65_534, 70_000, 65_536]
    text = "".join(f">s{i}_x{count}\n{P[i:]}\n" for i, count in enumerate(counts))
    names = piscan.scan(saved(tmp_path / "reads.fa", text))["name"]
    assert [name[1] for name in names] == list("3056241")


def test_the_columns_under_the_paper_model(cli, tmp_path):
    reads = list(dict.fromkeys(READS))[:200]
    table = rows(cli("run", saved(tmp_path / "reads.fa", fasta(reads)), "--model", "paper").out)
    model, sequences = load_model("paper"), Sequences.from_strings(reads)
    scores = zip(
        model.first.probabilities(sequences), model.second.probabilities(sequences), strict=True
    )
    for row, (first, second) in zip(table, scores, strict=True):
        assert float(row["score"]) == pytest.approx(first, abs=1e-5)
        assert (row["probability"], row["reason"]) == (row["score"], "model")
        if first >= 0.5:
            function = "deadenylation" if second >= 0.5 else "no_deadenylation"
            assert (row["call"], row["function"]) == ("piRNA", function)
            assert float(row["function_score"]) == pytest.approx(second, abs=1e-5)
        else:
            assert (row["call"], row["function"], row["function_score"]) == (
                "non-piRNA",
                "NA",
                "NA",
            )


def test_classify_keeps_order_and_says_why_a_sequence_is_unscored():
    table = piscan.classify(
        ["", P.replace("T", "u"), P[:18], P + P, P + "N", P, P[:19], P + P[:10]]
    )
    assert list(table["sequence"][:2]) == ["*", P]
    assert list(table["reason"]) == [
        *("too_short", "model", "too_short", "too_long", "ambiguous_base"),
        *("model", "model", "model"),
    ]
    assert list(np.isnan(table["score"])) == list(table["call"] == "unscored")
    assert len(piscan.classify([])["score"]) == 0
    assert len(piscan.classify([P], prior="auto", adapter=None)["score"]) == 1
    for bad in (f">name\n{P}", float("nan")):
        with pytest.raises(ValueError, match="sequence 2"):
            piscan.classify([P, bad])


@pytest.mark.parametrize("model", ["default", "paper"])
@pytest.mark.parametrize("per_read", [False, True])
def test_threads_and_chunks_do_not_change_a_byte(aligned, tmp_path, model, per_read):
    raw = saved(tmp_path / "reads.gz", gzip.compress(fastq(sequenced(READS))))
    for path in (aligned, raw):
        run = [path, tmp_path / "calls.tsv", per_read]
        expected = table_bytes(*run, model=model, threads=1)
        for threads, chunk, batch in [(2, 1500, 97), (9, 9999, 150)]:
            sizes = {"chunk_bytes": chunk, "batch_rows": batch}
            assert table_bytes(*run, model=model, threads=threads, **sizes) == expected


@pytest.mark.parametrize(("threads", "table_bytes_allowed"), [(1, 20_000), (4, 300_000)])
@pytest.mark.parametrize("per_read", [False, True])
def test_spilling_does_not_change_a_byte(
    aligned, tmp_path, monkeypatch, threads, table_bytes_allowed, per_read
):
    monkeypatch.setattr(scan, "PRIOR_SAMPLE", 700)
    run, sizes = (
        [aligned, tmp_path / "calls.gz", per_read],
        {"chunk_bytes": 9999, "batch_rows": 300},
    )
    expected = table_bytes(*run, **sizes)
    opened, original = [], spill.Scratch
    monkeypatch.setattr(spill, "Scratch", lambda folder: opened.append(folder) or original(folder))
    monkeypatch.setattr(Budget, "of", lambda _: Budget(threads, 0, table_bytes_allowed))
    assert table_bytes(*run, tmp_dir=tmp_path, **sizes) == expected
    assert set(opened) == {tmp_path}
    assert spill.FILES < len(opened) <= 2 * spill.FILES  # for partitions and for buckets
    with subprocess.Popen(["cat", aligned], stdout=subprocess.PIPE) as pipe:
        assert table_bytes(f"/dev/fd/{pipe.stdout.fileno()}", *run[1:], **sizes) == expected
    assert [path.name for path in tmp_path.iterdir()] == ["calls.gz"]


def test_the_order_of_the_input_does_not_change_a_probability(tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "PRIOR_SAMPLE", 2000)
    tables = [
        piscan.scan(saved(tmp_path / "a.fa", fasta(reads))) for reads in (READS, sorted(READS))
    ]
    first, second = (table["probability"][table["sequence"].argsort()] for table in tables)
    np.testing.assert_array_equal(first, second)


def test_per_read_rows_repeat_their_sequence_s_call(cli, aligned):
    by_sequence = {row["sequence"]: row for row in rows(cli("run", aligned).out)}
    table = rows(cli("run", aligned, "--per-read").out)
    assert sorted(row["name"] for row in table) == sorted(f"r{i}" for i in range(len(READS)))
    for row in table:
        assert row.pop("count") == "1"
        assert row.pop("name") and row.items() <= by_sequence[row["sequence"]].items()


@pytest.mark.parametrize("model", ["default", "paper"])
def test_merged_shards_are_exactly_the_whole(cli, tmp_path, model):
    whole = fasta([*READS, ""]).replace(b">r1\n", b">=r1\n").splitlines(keepends=True)
    shards = [tmp_path / name for name in ("a.tsv", "b.tsv.gz", "c.tsv", "d.tsv")]
    parts = [whole[:4000], whole[4000:9000], [], whole[9000:]]
    for shard, lines in zip(shards, parts, strict=True):
        cli("run", saved(tmp_path / "part.fa", b"".join(lines)), "-o", shard, "--model", model)
    expected = cli("run", saved(tmp_path / "whole.fa", b"".join(whole)), "--model", model).out
    assert cli("merge", *shards).out == expected


def test_merge_refuses_what_is_not_a_whole_calls_table(cli, tmp_path):
    reads = saved(tmp_path / "reads.fa", fasta(READS[:9]))
    for path in (reads, bam(tmp_path / "reads.bam", multimapped(READS[:9]))):
        assert "line 1 is not the header" in cli("merge", path).err
    text = cli("run", reads).out
    assert "ends in the middle" in cli("merge", saved(tmp_path / "cut.tsv", text[:-1])).err
    other = saved(tmp_path / "other.tsv", text.replace("\t0.", "\t0.0"))
    assert "another model" in cli("merge", other).err
    assert "saved again" in cli("merge", saved(tmp_path / "a.csv", text.replace("\t", ","))).err
    assert "one header" in cli("merge", saved(tmp_path / "twice.tsv", text + text)).err
    more = cli("run", saved(reads, fasta([P]))).out.partition("\n")[2]
    assert "do not join" in cli("merge", saved(tmp_path / "joined.tsv", text + more)).err


def test_merge_keeps_the_model_and_the_contaminants(cli, tmp_path):
    own = ["--contaminants", saved(tmp_path / "own.fa", fasta(READS[:3]))]
    table = cli("run", saved(tmp_path / "a.fa", fasta(READS[:99])), "--model", "paper", *own).out
    assert "give the --contaminants" in cli("merge", saved(tmp_path / "a.tsv", table)).err
    piped = subprocess.run(
        [*PISCAN, "merge", "-", *own], input=table, capture_output=True, text=True
    )
    assert piped.stdout == table


def test_the_example_gives_one_table_from_both_its_files(cli, tmp_path):
    assert cli("example", tmp_path).code == cli("example", tmp_path).code == 0
    table = cli("run", tmp_path / "reads.bam").out
    assert table == cli("run", tmp_path / "reads.fastq.gz").out
    assert 0.5 < np.mean([row["call"] == "piRNA" for row in rows(table)]) < 0.95
    saved(tmp_path / "reads.bam", "mine")
    assert (cli("example", tmp_path).code, (tmp_path / "reads.bam").read_text()) == (1, "mine")


def test_a_run_imports_no_heavy_library(aligned):
    heavy = {"sklearn", "scipy", "pandas", "matplotlib", "pysam", "tqdm", "jinja2"}
    code = (
        "import sys; from piscan.cli.main import main;"
        f"main(['run', {str(aligned)!r}, '-o', '/dev/null']); print({heavy} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stdout == b"set()\n"
