"""Threads that share a stream of items and still do chosen steps in the stream's order."""

import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Generic, TypeVar

Item = TypeVar("Item")
# `with turn(step):` runs only when every earlier item has been through that step.
Turn = Callable[[Hashable], AbstractContextManager[object]]

GRACE_SECONDS = 0.5


def any_time(_step: Hashable) -> AbstractContextManager[object]:
    """The Turn of a single thread."""
    return nullcontext()


def for_each(items: Iterable[Item], work: Callable[[Item, Turn], object], threads: int) -> None:
    """Call work(item, turn) on each item. Every item must take the same steps, once each.

    A thread fetches its own next item, so `threads` bounds both the CPUs in use and the items in
    memory. Of several failures, the earliest item's is raised, as it would be with one thread.
    """
    if threads == 1:
        for item in items:
            work(item, any_time)
    else:
        _Team(items, work).run(threads)


class _Abandoned(Exception):
    """An earlier item failed."""


class _Team(Generic[Item]):
    def __init__(self, items: Iterable[Item], work: Callable[[Item, Turn], object]) -> None:
        self.items, self.work = iter(items), work
        self.fetching = threading.Lock()
        self.fetched = 0
        self.state = threading.Condition()  # guards all that follows
        self.passed: Counter[Hashable] = Counter()
        self.waiting: dict[tuple[Hashable, int], threading.Event] = {}
        self.in_hand: set[int] = set()
        self.end: int | None = None  # the first item that failed or does not exist
        self.error: BaseException | None = None

    def run(self, count: int) -> None:
        # Daemons, because one may be stuck on a stalled pipe when the run must end.
        threads = [threading.Thread(target=self.serve, daemon=True) for _ in range(count)]
        try:
            for thread in threads:
                thread.start()
            with self.state:
                while self.end is None or any(index < self.end for index in self.in_hand):
                    self.state.wait(GRACE_SECONDS)  # a signal may have gone to another thread
        finally:
            error = self.error
            self.stop_at(-1, None)
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join(GRACE_SECONDS * 2 / count)
        if error:
            raise error

    def serve(self) -> None:
        while self.serve_one():
            pass

    def serve_one(self) -> bool:
        index = -1
        try:
            with self.fetching:
                with self.state:
                    if self.end is not None:
                        return False
                    index, self.fetched = self.fetched, self.fetched + 1
                    self.in_hand.add(index)
                try:
                    item = next(self.items)
                except StopIteration:
                    self.stop_at(index, None)
                    return False
            self.work(item, partial(self.turn, index))
        except BaseException as error:
            self.stop_at(index, error)
        finally:
            with self.state:
                self.in_hand.discard(index)
                if self.end is not None:
                    self.state.notify()
        return True

    def stop_at(self, index: int, error: BaseException | None) -> None:
        with self.state:
            if self.end is None or index < self.end:
                self.end, self.error = index, error
                for (_, waiter), event in self.waiting.items():
                    if waiter > index:
                        event.set()

    @contextmanager
    def turn(self, index: int, step: Hashable) -> Iterator[None]:
        event = None
        with self.state:
            if self.passed[step] < index and not self.is_abandoned(index):
                event = self.waiting[step, index] = threading.Event()
        if event:
            event.wait()
        if self.is_abandoned(index):
            raise _Abandoned
        yield
        with self.state:
            self.passed[step] += 1
            if event := self.waiting.pop((step, index + 1), None):
                event.set()

    def is_abandoned(self, index: int) -> bool:
        return self.end is not None and index > self.end
