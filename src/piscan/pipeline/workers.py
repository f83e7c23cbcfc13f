"""Worker processes, each lent to one thread at a time.

A worker has a pipe of its own, so its death is seen at once, even in the middle of a reply, and it
ends when its parent does.
"""

import gc
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NoReturn, ParamSpec, TypeVar

from piscan.errors import PiscanError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Task = ParamSpec("Task")
Reply = TypeVar("Reply")
STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


@contextmanager
def in_workers(function: Callable[Task, Reply], count: int) -> Iterator[Callable[Task, Reply]]:
    """Yield `function` as run by `count` forked workers, or by the caller if that is better."""
    if count < 2 or threading.active_count() > 1:  # a fork could inherit another thread's lock
        yield function
        return

    from multiprocessing import Pipe

    idle: queue.SimpleQueue[Connection] = queue.SimpleQueue()
    workers: dict[int, Connection] = {}

    def call(*arguments: Task.args, **options: Task.kwargs) -> Reply:
        pipe = idle.get()
        try:
            pipe.send((arguments, options))
            reply = pipe.recv()
        except (EOFError, OSError) as error:
            raise PiscanError("a scoring worker was killed, perhaps for lack of memory") from error
        finally:
            idle.put(pipe)
        if isinstance(reply, Exception):
            raise reply
        return reply

    try:
        with _signals_held():
            for _ in range(count):
                ours, theirs = Pipe()
                if (pid := os.fork()) == 0:
                    _serve(function, theirs, [ours, *workers.values()])
                theirs.close()
                workers[pid] = ours
                idle.put(ours)
        yield call
    finally:
        for pid in workers:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for pid, pipe in workers.items():
            with suppress(ChildProcessError):  # the host program may reap children itself
                os.waitpid(pid, 0)
            pipe.close()


@contextmanager
def _signals_held() -> Iterator[None]:
    """A signal must not find a new worker still running its parent's code."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(function: Callable, pipe: "Connection", parents_ends: list["Connection"]) -> NoReturn:
    try:
        gc.freeze()  # what the parent owns is not ours to finalise
        for end in parents_ends:
            end.close()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
        while True:
            arguments, options = pipe.recv()
            try:
                reply = function(*arguments, **options)
            except Exception as error:
                reply = error
            pipe.send(reply)
    finally:
        os._exit(0)
