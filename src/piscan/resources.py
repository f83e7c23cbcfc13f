"""How much of the machine this job may use."""

import os


def cpu_budget(requested: int | None = None) -> int:
    return requested or len(os.sched_getaffinity(0))
