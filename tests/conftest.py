import signal
import sys
from dataclasses import dataclass
from types import ModuleType

import pytest

from piscan import simd
from piscan._cpu import levels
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


@pytest.fixture(params=levels())
def level(request, monkeypatch):
    """Swap every vectorised extension in use for its build at each level that this CPU runs."""
    monkeypatch.setenv("PISCAN_SIMD", request.param)
    for module in [module for name, module in sys.modules.items() if name.startswith("piscan.")]:
        for attribute, value in list(vars(module).items()):
            if isinstance(value, ModuleType) and value.__name__.endswith(("_avx2", "_avx512")):
                monkeypatch.setattr(module, attribute, simd.load(value.__name__.rsplit("_", 1)[0]))
    return request.param


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_reaches_children():
    """A shell starts background jobs with SIGINT ignored, and children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
