"""What --slurm would start. No cluster is made, and nothing listens."""

import os
import subprocess
from itertools import pairwise

import pytest

from piscan.batch import slurm
from piscan.pipeline.settings import Settings


class Captured(Exception):
    pass


def test_scheduler_and_workers_listen_on_one_address_with_tls(tmp_path, monkeypatch):
    def capture(job_cls, scheduler_options, silence_logs, **options):
        job = job_cls("tls://127.0.0.1:1", name="worker", **options)
        raise Captured(scheduler_options, job.job_script())

    # The job's command begins with timeout, which here only prints the rest.
    for program in (tmp_path / "sbatch", tmp_path / "timeout"):
        program.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
        program.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(slurm, "SLURMCluster", capture)
    logs = tmp_path / "a $b"
    with pytest.raises(Captured) as caught, slurm.slurm_engine(1, [], "lo", Settings(), logs):
        pass
    scheduler, script = caught.value.args

    assert (scheduler["host"], scheduler["dashboard_address"]) == ("127.0.0.1", "127.0.0.1:0")
    assert "exec timeout " in script
    words = subprocess.check_output(["bash"], input=script, text=True).splitlines()
    options = dict(pairwise(words))
    assert (options["--host"], options["--dashboard-address"]) == ("127.0.0.1", "127.0.0.1:0")
    assert "--no-nanny" in words  # a nanny has ports of its own
    assert options["--tls-key"].startswith(f"{logs}/")
