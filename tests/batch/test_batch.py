"""What a batch writes, and what a failure leaves."""

import csv
import fcntl
import gzip
import html
import shutil
import subprocess
from collections import Counter
from functools import partial

import pytest

from piscan.batch import tasks
from piscan.batch.child import in_child
from piscan.batch.engines import Share
from piscan.batch.plan import Plan
from piscan.batch.samples import read_samples
from piscan.batch.steps import locked
from piscan.errors import PiscanError
from piscan.pipeline.settings import Settings
from support import require

LANES = {"wt": ["wt_1.fa", "wt_2.fa"], "ko": ["ko.fa"], "007": ["bond.fa"]}


def rows_of(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def visible(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


def test_a_sample_gets_the_files_of_piscan_run(finished, cli, tmp_path):
    lanes = [finished.folder / name for name in LANES["wt"]]
    assert cli("run", *lanes, "-o", tmp_path / "calls.tsv.gz").code == 0
    assert finished.files()["samples/wt/calls.tsv.gz"] == (tmp_path / "calls.tsv.gz").read_bytes()
    assert visible(finished.out / "samples/wt") == ["calls.tsv.gz", "report.html", "summary.json"]


def test_the_matrix_and_the_totals_agree_with_the_reads(finished):
    reads = {
        name: Counter(
            r for lane in lanes for r in (finished.folder / lane).read_text().split()[1::2]
        )
        for name, lanes in LANES.items()
    }
    called = {
        name: {
            row["sequence"]
            for row in rows_of(finished.out / "samples" / name / "calls.tsv.gz")
            if row["call"] == "piRNA"
        }
        for name in LANES
    }
    matrix = {row.pop("sequence"): row for row in rows_of(finished.out / "counts.tsv")}
    assert len(matrix) > 100
    assert matrix == {
        sequence: {name: str(reads[name][sequence]) for name in LANES}
        for sequence in set().union(*called.values())
    }
    totals = {row.pop("sample"): row for row in rows_of(finished.out / "totals.tsv")}
    assert list(totals) == list(LANES)
    for name, row in totals.items():
        assert int(row.pop("reads")) == reads[name].total() == sum(map(int, row.values()))
        assert int(row["piRNA"]) == sum(reads[name][sequence] for sequence in called[name])


def test_r_reads_the_matrix_as_it_is(finished):
    require(shutil.which("Rscript"), "needs R")
    program = (
        'x <- as.matrix(read.delim("counts.tsv", row.names = 1, check.names = FALSE));'
        "cat(typeof(x), nrow(x), colnames(x))"
    )
    seen = subprocess.check_output(["Rscript", "-e", program], cwd=finished.out, text=True)
    assert seen.split() == ["integer", str(len(rows_of(finished.out / "counts.tsv"))), *LANES]


def test_bad_files_fail_their_samples_alone(study, cli):
    whole = study.files()
    (study.folder / "ko.fa").write_text(">r\nACGT!\n")
    (study.folder / "bond.fa").rename(study.folder / "away")

    result = cli(*study.arguments())

    assert result.code == 1
    *_, ko, bond, last = result.err.splitlines()
    assert ko.endswith("ko.fa: record 1, line 2: '!' is not a nucleotide")
    assert bond.endswith("bond.fa: No such file or directory")
    assert last == "piscan: error: 2 of 3 samples failed: ko, 007"
    assert visible(study.out) == [
        *["comparison.incomplete.html", "counts.incomplete.tsv", "samples", "totals.incomplete.tsv"]
    ]
    assert list(rows_of(study.out / "counts.incomplete.tsv")[0]) == ["sequence", "wt"]
    assert "is not a nucleotide" in (study.out / "comparison.incomplete.html").read_text()
    assert visible(study.out / "samples/ko") == ["error.txt"]

    study.write()
    result = cli(*study.arguments())
    assert result.code == 0
    assert "2 of 3 samples are already done" in result.err  # 007's results were kept
    assert study.files().keys() == whole.keys()
    assert study.files()["counts.tsv"] == whole["counts.tsv"]


def test_names_stay_text(study, cli):
    name = '=<script>"../x'
    study.sheet.write_text(f"sample\tpath\n{name}\tko.fa\nempty\tempty.fa\n")
    (study.folder / "empty.fa").touch()
    assert cli(*study.arguments()).code == 0
    assert list(rows_of(study.out / "counts.tsv")[0]) == ["sequence", f"'{name}", "empty"]
    assert rows_of(study.out / "totals.tsv")[0]["sample"] == f"'{name}"
    page = (study.out / "comparison.html").read_text()
    assert '<script>"' not in page
    assert name in html.unescape(page)
    assert (study.out / "samples/%3D%3Cscript%3E%22..%2Fx/summary.json").exists()


@pytest.mark.parametrize("victim", ["counts.tsv", "samples/ko/calls.tsv.gz"])
def test_an_input_is_never_overwritten(study, cli, victim):
    before = study.files()
    (study.folder / "link").symlink_to(study.out / victim)
    study.sheet.write_text("sample\tpath\nko\tlink\n")
    result = cli(*study.arguments())
    assert (result.code, study.files()) == (2, before)
    assert "this output is also an input" in result.err


@pytest.mark.parametrize(
    "options",
    [
        ["--model", "papre"],
        ["--reference", "lost.fa"],
        ["--threshold", "5"],
        ["--memory", "160M"],
        ["--task", "0/3"],
        ["--interface", "lo"],
    ],
)
def test_a_mistyped_option_costs_no_results(study, cli, options):
    before = study.files()
    assert cli(*study.arguments(*options)).code
    assert study.files() == before


def test_two_batches_do_not_share_a_folder(study, cli):
    with locked(study.out / ".running", fcntl.LOCK_EX):
        assert "another piscan batch is writing here" in cli(*study.arguments()).err


def test_a_child_takes_and_gives_more_than_a_pipe_holds():
    assert in_child(partial(bytes, b"x" * 2**20), lambda: False) == b"x" * 2**20


def test_a_machine_without_the_folder_says_so(study):
    plan = Plan(study.sheet, study.folder / "elsewhere", read_samples(study.sheet), Settings(), 1)
    with pytest.raises(PiscanError, match="does not share this folder"):
        tasks.compare(plan, Share(1, 2**30))


def test_a_job_array_gives_the_same_files(finished, cli, tmp_path):
    assert cli(*finished.arguments("--task", "1/2", out=tmp_path)).code == 0
    early = cli(*finished.arguments("--gather", out=tmp_path))
    assert early.code == 1
    assert "failed: ko: it has not been scanned" in early.err
    for options in (["--task", "2/2"], ["--task", "9/9"], ["--gather"]):
        assert not (tmp_path / "counts.tsv").exists()
        assert cli(*finished.arguments(*options, "--memory", "200M", out=tmp_path)).code == 0
    assert finished.files(tmp_path) == finished.files()
