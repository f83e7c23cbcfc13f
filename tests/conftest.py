from dataclasses import dataclass

import pytest

from piscan.cli.main import main
from support import SHARED_DATA, require


@pytest.fixture(scope="session")
def data():
    """The folder of real data, which is not part of the repository."""
    require(SHARED_DATA.is_dir(), f"needs {SHARED_DATA}")
    return SHARED_DATA


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Run the command line in this process."""

    def run(*arguments):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return Outcome(code, *capfd.readouterr())

    return run
