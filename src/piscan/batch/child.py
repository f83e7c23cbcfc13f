"""Runs a task in a process of its own, so that a crash or an OOM kill fails that task alone.

Not multiprocessing: Dask's workers may not use it, and its children outlive a killed parent.
"""

import ctypes
import gc
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from piscan.errors import PiscanError

POLL_SECONDS = 0.2
CLEAN_UP_SECONDS = 5
PR_SET_PDEATHSIG = 1
# It imports what its parent would, and nothing from the folder that it happens to start in.
PROGRAM = "import sys; sys.path = sys.argv[2:]; from piscan.batch.child import serve; serve()"


class Killed(PiscanError):
    """The process ended with no answer. Another attempt may do better."""


def in_child(task: Callable[[], Any], is_unwanted: Callable[[], bool]) -> Any:
    """Return what task() returns or raise what it raises."""
    with tempfile.TemporaryFile() as request:
        pickle.dump(task, request)
        request.seek(0)
        child = subprocess.Popen(
            [sys.executable, "-c", PROGRAM, str(os.getpid()), *filter(None, sys.path)],
            stdin=request,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        )
    with child:
        reply = b""
        try:
            while child.returncode is None and not is_unwanted():
                with suppress(subprocess.TimeoutExpired):
                    reply, _ = child.communicate(timeout=POLL_SECONDS)
        finally:
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(CLEAN_UP_SECONDS)
            child.kill()
    if child.returncode == -signal.SIGKILL:
        raise Killed("its process was killed, perhaps for lack of memory")
    if child.returncode or not reply:
        raise Killed(f"its process ended early, with status {child.returncode}")
    if isinstance(result := pickle.loads(reply), Exception):
        raise result
    return result


def serve() -> None:
    signal.signal(signal.SIGTERM, _stop)
    for number in (signal.SIGINT, signal.SIGHUP):  # the parent's to handle
        signal.signal(number, signal.SIG_IGN)
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != int(sys.argv[1]):  # it died before we could ask to be told
        return
    gc.set_threshold(50_000)  # collecting costs a tenth of a small sample's time
    task = pickle.load(sys.stdin.buffer)
    try:
        result = task()
    except (PiscanError, OSError, MemoryError) as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)
    gc.freeze()


def _stop(number: int, _frame: object) -> NoReturn:
    signal.signal(number, signal.SIG_IGN)  # a second signal must not cut the clean-up short
    sys.exit(128 + number)
