"""The scan as two Python functions."""

import io
import os
from collections.abc import Iterable
from typing import Any

from piscan.errors import UsageError
from piscan.files import StrPath
from piscan.pipeline.scan import scan_library
from piscan.pipeline.settings import Settings
from piscan.reads.source import Source
from piscan.scoring.columns import ColumnCollector, Columns


def scan(
    inputs: StrPath | Source | Iterable[StrPath], *, per_read: bool = False, **settings: Any
) -> Columns:
    """The columns of calls.tsv for one library, from a file or the files of its lanes.

    `settings` are the options of `piscan run`, such as model="paper", threads=4 or kit="truseq".
    """
    sources = [inputs] if isinstance(inputs, str | os.PathLike | Source) else list(inputs)
    if settings.get("prior") == "auto":
        del settings["prior"]
    settings = {name: value for name, value in settings.items() if value is not None}
    collector = ColumnCollector(per_read)
    if per_read:
        scan_library(sources, Settings(**settings), per_read=collector)
    else:
        scan_library(sources, Settings(**settings), [collector])
    return collector.columns()


def classify(sequences: Iterable[str], model: StrPath = "default", **settings: Any) -> Columns:
    """The columns of calls.tsv with one row for each sequence, in order. Nothing is trimmed."""
    if isinstance(sequences, str | bytes):
        raise UsageError("classify takes a list of sequences, not one string")
    fasta = "".join(
        f">{number}\n{_letters(sequence, number)}\n" for number, sequence in enumerate(sequences, 1)
    )
    source = Source("sequences", io.BytesIO(fasta.encode()))
    return scan(source, per_read=True, **{"model": model, "kit": "none", **settings})


def _letters(sequence: object, number: int) -> str:
    if not isinstance(sequence, str) or ">" in sequence:
        raise UsageError(f"sequence {number} is {sequence!r:.50}, not a string of bases")
    return "".join(sequence.split())
