"""How much of the machine this job may use."""

import math
import os
import re
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from piscan.errors import UsageError

# SLURM, PBS Pro, Torque, SGE and LSF; each scheduler's most specific variable comes first.
CPU_VARIABLES = (
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "NCPUS",
    "PBS_NUM_PPN",
    "PBS_NP",
    "NSLOTS",
    "LSB_DJOB_NUMPROC",
)
CGROUP_ROOT = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def cpu_budget(requested: int | None = None) -> int:
    if requested:
        return requested
    limits: list[float] = [len(os.sched_getaffinity(0))]
    limits += [*filter(None, map(_number_in, CPU_VARIABLES))][:1]
    for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        limits += [quota / period for quota, period in _cgroup_values("cpu", files)]
    return max(math.floor(min(limits)), 1)


def memory_budget(requested: int | str | None = None) -> int:
    """In bytes. By default the job's limit, and at most three quarters of the machine."""
    if requested is not None:
        return parse_size(requested) if isinstance(requested, str) else requested
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4]
    for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
        limits += [limit for (limit,) in _cgroup_values("memory", [name])]
    per_cpu = _number_in("SLURM_MEM_PER_CPU") * cpu_budget()
    if megabytes := _number_in("SLURM_MEM_PER_NODE") or per_cpu:
        limits.append(megabytes * 2**20)
    # SGE and LSF limit address space, of which threads and libraries reserve much unused.
    for kind, divisor in ((resource.RLIMIT_RSS, 1), (resource.RLIMIT_AS, 3)):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            limits.append(limit // divisor)
    return min(limits)


def parse_size(text: str) -> int:
    """Bytes in a size such as 500M or 1.5G, in powers of 1024 as schedulers count."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([KMGT])(I?B)?", text.strip().upper())
    if not match:
        raise UsageError(f"{text!r} is not a size with a unit, such as 500M or 4G")
    return int(float(match[1]) * 1024 ** ("KMGT".index(match[2]) + 1))


def _number_in(variable: str) -> int:
    value = os.environ.get(variable, "")
    return int(value) if value.isdecimal() else 0


def _cgroup_values(controller: str, files: list[str]) -> Iterator[list[int]]:
    """The numbers in these files, for each cgroup over this process that sets a limit there."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            for folder in (CGROUP_ROOT / controllers / part for part in (own, *own.parents)):
                with suppress(OSError, ValueError):  # no such file, or "max"
                    values = [int(v) for name in files for v in (folder / name).read_text().split()]
                    if values and min(values) > 0:
                        yield values
