"""The engine for a Dask cluster. A worker gives each task a process of its own."""

import asyncio
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

import psutil
from distributed import Client, KilledWorker, get_worker, wait

from piscan.batch.child import Killed, in_child
from piscan.batch.engines import Engine, Report, Share, Task
from piscan.errors import PiscanError, UsageError
from piscan.pipeline.settings import MIN_MEMORY, Settings
from piscan.resources import memory_budget

RETRIES = 2  # a job that reaches its time limit takes its task's process with it
WATCH_SECONDS = 10

log = logging.getLogger(__name__)


@contextmanager
def dask_engine(address: str, settings: Settings) -> Iterator[Engine]:
    """On a scheduler that is already running."""
    try:
        client = Client(address)
    except (OSError, RuntimeError) as error:
        raise PiscanError(f"{address}: cannot reach a Dask scheduler ({error})") from error
    except (TypeError, ValueError) as error:
        raise UsageError(f"{address}: not a usable Dask address ({error})") from error

    with client:
        if not client.nthreads():
            log.info(f"waiting for a worker to join {address}")
        yield partial(run_on, client, settings.threads, settings.memory, lambda: None)


def run_on(
    client: Client,
    threads: int | None,
    memory: int | str | None,
    watch: Callable[[], object],
    tasks: Sequence[Task],
    report: Report,
) -> None:
    """`watch` is called now and then while no task ends."""
    run = partial(_on_worker, threads=threads, memory=memory)
    pending = {}
    for index, task in enumerate(tasks):
        key = f"piscan-{os.urandom(8).hex()}"
        pending[client.submit(run, task, key=key, priority=-index, retries=RETRIES)] = index
    while pending:
        try:
            ended = wait(list(pending), WATCH_SECONDS, return_when="FIRST_COMPLETED").done
        except asyncio.TimeoutError:
            watch()
            continue
        except CancelledError as error:
            raise PiscanError("the Dask scheduler has gone; run again to resume") from error
        for future in sorted(ended, key=pending.__getitem__):
            result = future.exception() or future.result()
            if isinstance(result, KilledWorker):
                result = Killed("its workers kept dying, perhaps at a time or memory limit")
            report(pending.pop(future), result)


def _on_worker(task: Task, threads: int | None, memory: int | str | None) -> Any:
    worker = get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    own = psutil.Process().memory_info().rss
    spare = (worker.memory_manager.memory_limit or memory_budget()) - own
    limit = memory_budget(memory or spare // worker.state.nthreads)
    share = Share(threads or 1, max(limit, MIN_MEMORY))
    try:
        # Dask never stops a running task. It only marks it, once its client has gone.
        return in_child(partial(task, share), lambda: state.state == "cancelled")
    except Killed:
        raise
    except Exception as error:  # returned, since Dask would retry it
        return error
