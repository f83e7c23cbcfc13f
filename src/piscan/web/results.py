"""Runs what was submitted, and keeps the outputs for a while so that they can be downloaded."""

import codecs
import json
import logging
import secrets
import shutil
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import NamedTuple

from piscan.errors import PiscanError
from piscan.evidence.profile import Json
from piscan.pipeline.job import Outputs, run_job
from piscan.pipeline.settings import Settings
from piscan.reads.compression import open_blocks
from piscan.reads.source import Source
from piscan.scoring.prior import is_library

FILES = {
    "calls": "calls.tsv",
    "fasta": "pirnas.fa",
    "summary": "summary.json",
    "report": "report.html",
}
KEPT_RESULTS, KEPT_MINUTES = 20, 60
SHOWN_ROWS = 200
NUMBERS = ("count", "score", "probability", "function_score")


class Result(NamedTuple):
    token: str  # its folder's name, which nobody can guess
    summary: Json
    rows: list[Json]
    has_more_rows: bool
    taken_as: str  # its format, counts and trimming
    warnings: list[str]

    @property
    def is_library(self) -> bool:
        return is_library(self.summary["reads"], self.summary["distinct"])


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.expiries: deque[threading.Timer] = deque()
        self.running = threading.Lock()  # a scan takes all the CPUs and memory that it is given

    def make(self, source: Source, settings: Settings, per_read: bool) -> Result:
        folder = self.folder / secrets.token_urlsafe()
        paths = {name: folder / file for name, file in FILES.items()}
        with self.running, _logged_warnings() as logged:
            _refuse_cram(source)
            folder.mkdir()
            try:
                outputs = Outputs(**paths, per_read=per_read)  # type: ignore[arg-type]
                outcome = run_job([source], settings, outputs)
                if not outcome.reads:
                    raise PiscanError(f"{source.name}: there are no sequences in it")
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            self._expire_later(folder)
            rows = _first_rows(paths["calls"])
            summary = json.loads(paths["summary"].read_bytes())
            taken_as, *lines = [*outcome.lines(), *(record.getMessage() for record in logged)]
        warnings = [line for line in lines if line.startswith("warning: ")]
        return Result(
            folder.name, summary, rows[:SHOWN_ROWS], len(rows) > SHOWN_ROWS, taken_as, warnings
        )

    def _expire_later(self, folder: Path) -> None:
        expiry = threading.Timer(60 * KEPT_MINUTES, shutil.rmtree, [folder, True])
        expiry.daemon = True
        expiry.start()
        self.expiries.append(expiry)
        if len(self.expiries) > KEPT_RESULTS:
            oldest = self.expiries.popleft()
            oldest.cancel()
            oldest.function(*oldest.args)


@contextmanager
def _logged_warnings() -> Iterator[list[logging.LogRecord]]:
    """Such as a kit that the reads contradict. A visitor does not see the server's log."""
    log, handler = logging.getLogger("piscan"), BufferingHandler(capacity=1000)
    log.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        log.removeHandler(handler)


def _refuse_cram(source: Source) -> None:
    """Its header names a reference, which would be opened from among the server's own files."""
    head = b""
    with open_blocks(source, 2**16) as blocks:
        while len(head) < 8 and (block := next(blocks, None)):
            head += block()
    if head.removeprefix(codecs.BOM_UTF8).startswith(b"CRAM"):
        raise PiscanError(f"{source.name}: CRAM needs its reference; send BAM, or use `piscan run`")


def _first_rows(table: Path) -> list[Json]:
    with table.open(encoding="utf-8", errors="replace", newline="\n") as file:
        header, *lines = (line[:-1].split("\t") for line in islice(file, SHOWN_ROWS + 2))
    return [dict(map(_typed, header, fields)) for fields in lines]


def _typed(column: str, text: str) -> tuple[str, object]:
    if text == "NA" and column not in ("name", "sequence"):
        return column, None
    return column, float(text) if column in NUMBERS else text
