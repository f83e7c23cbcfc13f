"""Where tasks run: what every engine does, and the one for this machine."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from typing import Any, NamedTuple

from piscan.batch.child import in_child
from piscan.pipeline.settings import MIB, MIN_MEMORY

PARENT_BYTES = 50 * MIB
DASK_WORKER_BYTES = 150 * MIB
COMFORTABLE_BYTES = 400 * MIB  # with less, a large library is mostly counted on disk


class Share(NamedTuple):
    """What one task may use."""

    threads: int
    memory: int


Task = Callable[[Share], Any]
Report = Callable[[int, Any], object]  # takes a task's index, and its result or error, as it ends
Engine = Callable[[Sequence[Task], Report], object]  # starts the tasks in order


def share_out(threads: int, memory: int, tasks: int) -> list[Share]:
    """A share for each task that runs at once. Samples side by side scale better than threads."""
    spare = max(memory - PARENT_BYTES, MIN_MEMORY)
    slots = max(min(tasks, threads, spare // COMFORTABLE_BYTES), 1)
    return [Share((threads + slots - 1 - slot) // slots, spare // slots) for slot in range(slots)]


def run_locally(threads: int, memory: int, tasks: Sequence[Task], report: Report) -> None:
    free = share_out(threads, memory, len(tasks))
    stopping = threading.Event()

    def run_one(task: Task) -> Any:
        share = free.pop(0)
        try:
            return in_child(partial(task, share), stopping.is_set)
        finally:
            free.append(share)

    with ThreadPoolExecutor(len(free)) as pool:
        try:
            futures = {pool.submit(run_one, task): index for index, task in enumerate(tasks)}
            for future in as_completed(futures):
                report(futures[future], future.exception() or future.result())
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            stopping.set()
