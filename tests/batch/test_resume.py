import os
import shutil
import signal
from dataclasses import replace

import pytest

from piscan.batch import steps
from piscan.batch.plan import Plan
from piscan.batch.samples import read_samples
from piscan.errors import PiscanError
from piscan.pipeline.settings import Settings
from piscan.scoring.model import model_path


def unfinished(study, **settings):
    plan = Plan(study.sheet, study.out, read_samples(study.sheet), Settings(**settings), 1)
    return [sample.name for sample in plan.unfinished(plan.samples)]


def test_a_moved_study_with_other_resources_needs_no_work(study, cli):
    written = (study.out / "counts.tsv").stat().st_mtime_ns
    result = cli(*study.arguments("--memory", "1G", "--tmp-dir", study.folder))
    assert result.code == 0
    assert "3 of 3 samples are already done" in result.err
    assert (study.out / "counts.tsv").stat().st_mtime_ns == written


def test_an_input_that_changed_but_kept_its_size_and_date(study):
    assert unfinished(study) == []
    lane = study.folder / "wt_2.fa"
    before = lane.stat()
    lane.write_text(lane.read_text().replace("A", "C", 1))
    os.utime(lane, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert unfinished(study) == ["wt"]


def test_a_lane_that_was_dropped(study):
    study.sheet.write_text(study.sheet.read_text().replace("wt\twt_2.fa\n", ""))
    assert unfinished(study) == ["wt"]


@pytest.mark.parametrize("name", ["calls.tsv.gz", "summary.json", "report.html", ".stamp.json"])
def test_an_output_that_is_cut_or_missing(study, name):
    os.truncate(study.out / "samples/ko" / name, 100)
    (study.out / "samples/007" / name).unlink()
    assert unfinished(study) == ["ko", "007"]


@pytest.mark.parametrize("setting", [{"threshold": 0.6}, {"cut": (1, 0)}, {"model": "paper"}])
def test_other_settings(study, setting):
    assert unfinished(study, **setting) == ["wt", "ko", "007"]


def test_another_version(study, monkeypatch):
    monkeypatch.setattr(steps, "__version__", "99")
    assert unfinished(study) == ["wt", "ko", "007"]


def test_another_model_under_the_same_name(study, cli, monkeypatch):
    monkeypatch.chdir(study.folder)
    model = shutil.copy(model_path("default"), study.folder / "mine.npz")
    assert cli(*study.arguments("--model", "mine.npz", "--task", "2/3")).code == 0
    assert not (study.out / "counts.tsv").exists()
    assert unfinished(study, model=model) == ["wt", "007"]
    shutil.copy(model_path("paper"), model)
    assert unfinished(study, model=model) == ["wt", "ko", "007"]


def test_the_matrix_follows_the_sheet_and_its_own_option(study, cli):
    study.sheet.write_text("sample\tpath\n007\tbond.fa\nko\tko.fa\n")
    assert "2 of 2 samples are already done" in cli(*study.arguments()).err
    header, *rows = (study.out / "counts.tsv").read_text().splitlines()
    assert header == "sequence\t007\tko"
    assert cli(*study.arguments("--min-count", 3)).code == 0
    abundant = [row for row in rows if sum(map(int, row.split()[1:])) >= 3]
    assert (study.out / "counts.tsv").read_text().splitlines() == [header, *abundant]


def test_an_input_that_grows_during_its_scan(study):
    plan = Plan(study.sheet, study.out, read_samples(study.sheet), Settings(), 1)
    step = replace(plan.scan(plan.samples[0]), outputs=[study.out / "result"])
    with pytest.raises(PiscanError, match="changed while it was being read"), step.redone():
        step.outputs[0].touch()
        step.inputs[0].write_text(">r\nACGT\n")
    assert not step.outputs[0].exists()


def test_a_killed_batch_resumes(finished, processes, cli, tmp_path):
    batch = processes.start("piscan", *finished.arguments("--threads", 1, out=tmp_path))
    child = processes.catch_writing([batch], tmp_path / "samples/ko")
    batch.kill()
    batch.wait()
    child.kill()  # as a scheduler would
    assert any(tmp_path.rglob("*.partial"))
    first = (tmp_path / "samples/wt/calls.tsv.gz").stat()

    assert cli(*finished.arguments(out=tmp_path)).code == 0

    assert (tmp_path / "samples/wt/calls.tsv.gz").stat().st_mtime_ns == first.st_mtime_ns
    assert finished.files(tmp_path) == finished.files()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_process_and_no_stale_matrix(study, processes, number):
    batch = processes.start("piscan", *study.arguments("--threshold", 0.9))
    child = processes.catch_writing([batch], study.out / "samples/wt")
    children = batch.children()
    batch.send_signal(number)
    child.resume()
    assert batch.wait() in (128 + number, -signal.SIGKILL)
    for process in children:
        processes.wait_until_gone(process)
    assert not any(study.out.rglob("*.partial"))
    assert not (study.out / "counts.tsv").exists()


def test_a_sample_whose_process_is_killed_fails_alone(study, processes):
    (study.out / "samples/ko/summary.json").unlink()
    batch = processes.start("piscan", *study.arguments())
    processes.catch_writing([batch], study.out / "samples/ko").kill()
    assert batch.wait() == 1
    assert "killed" in (study.out / "samples/ko/error.txt").read_text()
    assert (study.out / "counts.incomplete.tsv").read_text().startswith("sequence\twt\t007\n")
