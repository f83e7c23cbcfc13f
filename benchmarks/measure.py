"""Times commands, and prints what was measured as a table."""

import math
import os
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

# The peers (cutadapt) are installed beside this Python.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def python(code, *arguments):
    return shlex.join([sys.executable, "-c", code, *map(str, arguments)])


def seconds(command, cores, repeats=1, enough=math.inf):
    """The least wall time of a shell command on this many cores. It stops repeating at `enough`."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    times = []
    while len(times) < repeats and sum(times) < enough:
        started = time.perf_counter()
        done = subprocess.run(
            command,
            shell=True,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
        times.append(time.perf_counter() - started)
        if done.returncode:
            sys.exit(f"{command}\n{done.stderr.decode()}")
    return min(times)


def footprint(command, scratch):
    """The peaks of resident memory over all processes and of files in `scratch`.

    Watching slows the command, so it is timed in another run.
    """
    memory = disk = 0
    with subprocess.Popen(command, shell=True, stderr=subprocess.DEVNULL) as shell:
        while shell.poll() is None:
            with suppress(OSError):  # a process or file that has just gone
                family = [*_family(Path(f"/proc/{shell.pid}"))]
                pages = sum(int((process / "statm").read_text().split()[1]) for process in family)
                memory = max(memory, pages * os.sysconf("SC_PAGE_SIZE"))
                files = {
                    file.stat().st_ino: file.stat().st_blocks * 512
                    for process in family
                    for file in (process / "fd").iterdir()
                    if file.readlink().parent == scratch
                }
                disk = max(disk, sum(files.values()))
            time.sleep(0.02)
    if shell.returncode:
        sys.exit(f"failed: {command}")
    return memory, disk


def _family(process):
    yield process
    for children in process.glob("task/*/children"):
        for child in children.read_text().split():
            yield from _family(Path("/proc", child))


def heading(*columns):
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print(
        "|",
        " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )
