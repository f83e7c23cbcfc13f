"""Progress: a bar on a terminal, an occasional plain line in a log."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)
SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress(task: str, unit: str, total: int | None = None) -> Iterator[Callable[[int], object]]:
    """Yield a function that takes the number of units just done."""
    if log.isEnabledFor(logging.INFO) and sys.stderr.isatty():
        from tqdm import tqdm

        tqdm.monitor_interval = 0  # its monitor thread would make forking unsafe
        scaled = total is None or total > 9999
        with tqdm(desc=task, unit=f" {unit}", total=total, unit_scale=scaled, leave=False) as bar:
            yield bar.update
        return

    started = logged = time.monotonic()
    done = 0

    def advance(units: int) -> None:
        nonlocal done, logged
        done += units
        now = time.monotonic()
        if now - logged >= SECONDS_BETWEEN_LINES:
            logged = now
            of_total = f" of {total:,}" if total else ""
            log.info(f"{task}: {done:,}{of_total} {unit}, {done / (now - started):,.1f} a second")

    yield advance
