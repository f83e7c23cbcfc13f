"""Runs fits side by side. Threads suffice: libsvm and NumPy release the GIL."""

from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from threadpoolctl import threadpool_limits

from piscan.progress import progress

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_all(
    work: Callable[[Job], Result], jobs: Sequence[Job], threads: int, task: str, unit: str
) -> list[Result]:
    results = []
    # Unlike an executor, this pool does not make Ctrl-C wait for the fits that are under way.
    with (
        threadpool_limits(1),
        ThreadPool(min(threads, len(jobs))) as pool,
        progress(task, unit, len(jobs)) as advance,
    ):
        for result in pool.imap(work, jobs):
            results.append(result)
            advance(1)
    return results
