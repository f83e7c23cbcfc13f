import random
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from piscan.cli.main import main

POOL = [
    "T" + "".join(random.Random(number).choices("ACGT", k=25 + number % 6)) for number in range(900)
]
SHEET = "sample\tpath\nwt\twt_1.fa\nko\tko.fa\nwt\twt_2.fa\n007\tbond.fa\n"


class Study:
    """Three small libraries, one in two lanes, and a folder for their results."""

    def __init__(self, folder):
        self.folder, self.sheet, self.out = folder, folder / "samples.tsv", folder / "out"

    def write(self):
        for seed, name in enumerate(["wt_1", "wt_2", "ko", "bond"]):
            reads = random.Random(seed).choices(POOL, k=600)
            (self.folder / f"{name}.fa").write_text("".join(f">r\n{read}\n" for read in reads))
        self.sheet.write_text(SHEET)

    def arguments(self, *options, out=None):
        return [*map(str, ["batch", self.sheet, "-o", out or self.out, "--threads", 2, *options])]

    def files(self, out=None):
        """Every file, hidden ones too."""
        out = out or self.out
        return {str(p.relative_to(out)): p.read_bytes() for p in out.rglob("*") if p.is_file()}


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A study that has run on this machine. Tests must not change it."""
    study = Study(tmp_path_factory.mktemp("study"))
    study.write()
    assert main(study.arguments()) == 0
    return study


@pytest.fixture
def study(finished, tmp_path):
    """A copy of the finished study."""
    return Study(Path(shutil.copytree(finished.folder, tmp_path / "study")))


class Processes:
    def __init__(self):
        self.started = []

    def start(self, module, *arguments):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        self.started.append(psutil.Popen(command))
        return self.started[-1]

    def wait_for(self, find):
        deadline = time.monotonic() + 60
        while not (found := find()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return found

    def catch_writing(self, parents, folder):
        """Freeze the child that has begun a file in `folder`, and return it."""

        def find():
            for child in (child for parent in parents for child in parent.children()):
                with suppress(psutil.Error):
                    paths = [Path(file.path) for file in child.open_files()]
                    if any(p.parent == folder and p.suffix == ".partial" for p in paths):
                        child.suspend()
                        return child
            return None

        self.wait_for(lambda: folder.exists() and any(folder.glob(".*.partial")))
        return self.wait_for(find)

    def wait_until_gone(self, process):
        def is_gone():
            try:
                return process.status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        self.wait_for(is_gone)


@pytest.fixture
def processes():
    processes = Processes()
    yield processes
    for process in processes.started:
        with suppress(psutil.NoSuchProcess):
            for doomed in [*process.children(recursive=True), process]:
                doomed.kill()
        process.wait()
