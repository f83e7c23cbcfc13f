"""One library from its inputs to its outputs: what every command and the web page run."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from piscan.errors import UsageError
from piscan.files import STANDARD_STREAM, StrPath, refuse_overwriting
from piscan.output._fasta import format_fasta
from piscan.output.outcome import Outcome
from piscan.output.table import BlockWriter, block_output, calls_table
from piscan.parallel import Turn, any_time
from piscan.pipeline.scan import scan_library
from piscan.pipeline.settings import Settings
from piscan.reads.source import Source
from piscan.scoring.calls import PIRNA
from piscan.scoring.rows import Rows, Sink

EXTENSIONS = r"(?i)(\.calls)?(\.(bam|cram|sam|f(ast)?[aq]|fna|tsv|txt))?(\.(b?gz|bz2|xz|zst))?$"


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """Where to write each output: "-" is standard output, and None leaves it out."""

    calls: StrPath | None = None
    summary: StrPath | None = None
    fasta: StrPath | None = None
    multiqc: StrPath | None = None  # a folder
    report: StrPath | None = None
    per_read: bool = False  # for the calls table
    sample: str | None = None  # by default, from the first input's name


def run_job(inputs: Sequence[StrPath | Source], settings: Settings, outputs: Outputs) -> Outcome:
    """Outputs are opened before the scan, and appear together once all are complete."""
    first = Source.of(inputs[0]).name
    sample = outputs.sample or re.sub(EXTENSIONS, "", Path(first).name)
    named = {"summary": outputs.summary, "report": outputs.report, "fasta": outputs.fasta}
    paths = {name: path for name, path in named.items() if path is not None}
    if outputs.multiqc is not None:
        from piscan.output.multiqc import claim_sections

        paths |= claim_sections(outputs.multiqc, sample, None if outputs.sample else first)
    _check(inputs, settings, [outputs.calls, *paths.values()])

    with ExitStack() as stack:
        writers = {name: stack.enter_context(block_output(path)) for name, path in paths.items()}
        sinks: list[Sink] = [partial(_write_pirnas, writers["fasta"])] if "fasta" in paths else []
        per_read = None
        if outputs.calls is not None:  # entered last, so it is finished before any file appears
            table = stack.enter_context(calls_table(outputs.calls, outputs.per_read))
            sinks, per_read = (sinks, table) if outputs.per_read else ([table, *sinks], None)
        if names := paths.keys() - {"fasta"}:
            from piscan.pipeline.documents import scan_for_documents

            outcome, texts = scan_for_documents(inputs, settings, sinks, per_read, sample, names)
        else:
            outcome, texts = scan_library(inputs, settings, sinks, per_read), {}
        for name, writer in writers.items():
            writer.write(texts.get(name, "").encode(errors="replace"), any_time)
            writer.file.flush()  # a full disk must show before the first file is in place
    return outcome


def _check(
    inputs: Sequence[StrPath | Source], settings: Settings, paths: list[StrPath | None]
) -> None:
    if paths.count(STANDARD_STREAM) > 1:
        raise UsageError("only one output can go to standard output; give the calls table -o FILE")
    files = [path for path in inputs if not isinstance(path, Source)]
    refuse_overwriting([*files, *settings.files()], paths)


def _write_pirnas(writer: BlockWriter, rows: Rows, turn: Turn) -> None:
    assert rows.first_seen is not None
    is_pirna = rows.calls.call == PIRNA
    writer.write(format_fasta(rows.records[is_pirna], rows.first_seen[is_pirna]), turn)
