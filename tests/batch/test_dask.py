"""A real scheduler and two worker processes, all on loopback."""

import json
import signal
import sys

import pytest

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(processes, tmp_path):
    contact = tmp_path / "scheduler.json"
    processes.start(
        "distributed.cli.dask_scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", contact
    )
    processes.wait_for(lambda: contact.exists() and contact.read_text().strip().endswith("}"))
    address = json.loads(contact.read_text())["address"]
    options = [*LOOPBACK, "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path]
    return address, [
        processes.start("distributed.cli.dask_worker", address, *options) for _ in "ab"
    ]


def test_a_killed_worker_changes_no_file(finished, processes, cluster, tmp_path):
    (address, workers), out = cluster, tmp_path / "out"
    batch = processes.start("piscan", *finished.arguments("--dask", address, out=out))
    child = processes.catch_writing(workers, out / "samples/ko")
    worker = next(worker for worker in workers if worker.pid == child.ppid())
    worker.kill()
    child.kill()  # as when a node fails

    assert batch.wait(120) == 0
    assert finished.files(out) == finished.files()


def test_an_interrupted_batch_stops_its_work_on_the_workers(study, processes, cluster):
    address, workers = cluster
    batch = processes.start("piscan", *study.arguments("--dask", address, "--threshold", 0.9))
    frozen = processes.catch_writing(workers, study.out / "samples/wt")
    batch.send_signal(signal.SIGTERM)
    assert batch.wait(120) == 128 + signal.SIGTERM
    processes.wait_until_gone(frozen)


def test_the_missing_extra_is_named(study, cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "piscan.batch.cluster", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install '.[cluster]'" in cli(*study.arguments("--dask", "tcp://127.0.0.1:1")).err


def test_a_lost_scheduler_is_one_line(study, processes, cluster, capfd):
    address, workers = cluster
    batch = processes.start("piscan", *study.arguments("--dask", address, "--threshold", 0.9))
    processes.catch_writing(workers, study.out / "samples/wt")
    processes.started[0].kill()
    assert batch.wait(120) == 1
    assert "piscan: error: the Dask scheduler has gone" in capfd.readouterr().err
