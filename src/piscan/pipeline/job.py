"""One library from its inputs to its outputs: what every command and the web page run."""

import re
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from piscan.errors import UsageError
from piscan.evidence.alignments import Alignments
from piscan.evidence.profile import Json, Profile
from piscan.evidence.signals import signals
from piscan.files import STANDARD_STREAM, StrPath, refuse_overwriting
from piscan.output import multiqc
from piscan.output._fasta import format_fasta
from piscan.output.outcome import SKIPPED, Outcome
from piscan.output.rows import Rows, Sink
from piscan.output.summary import as_text, summarise
from piscan.output.table import BlockWriter, block_output, calls_table
from piscan.parallel import Turn, any_time
from piscan.pipeline.scan import scan_library
from piscan.pipeline.settings import Budget, Settings
from piscan.reads.source import Source
from piscan.scoring.calls import PIRNA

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
    sample = outputs.sample or re.sub(EXTENSIONS, "", Path(Source.of(inputs[0]).name).name)
    paths = {"summary": outputs.summary, "report": outputs.report, "fasta": outputs.fasta}
    if outputs.multiqc:
        paths |= multiqc.section_paths(outputs.multiqc, sample)
    _check(inputs, settings, [outputs.calls, *paths.values()])
    if outputs.multiqc:
        Path(outputs.multiqc).mkdir(parents=True, exist_ok=True)

    with ExitStack() as stack:
        writers = {name: stack.enter_context(block_output(p)) for name, p in paths.items() if p}
        sinks: list[Sink] = [partial(_write_pirnas, writers["fasta"])] if outputs.fasta else []
        per_read = None
        if outputs.calls is not None:  # entered last, so it is finished before any file appears
            table = stack.enter_context(calls_table(outputs.calls, outputs.per_read))
            sinks, per_read = (sinks, table) if outputs.per_read else ([table, *sinks], None)
        if writers.keys() - {"fasta"}:
            outcome, evidence = _scan_for_evidence(inputs, settings, sinks, per_read)
            documents = _documents(summarise(sample, settings, outcome, evidence), outputs)
        else:
            outcome, documents = scan_library(inputs, settings, sinks, per_read), {}
        for name, writer in writers.items():
            writer.write(documents.get(name, "").encode(errors="replace"), any_time)
            writer.file.flush()  # a full disk must show before the first file is in place
    return outcome


def _scan_for_evidence(
    inputs: Sequence[StrPath | Source], settings: Settings, sinks: list[Sink], per_read: Sink | None
) -> tuple[Outcome, Json]:
    profile, budget = Profile(), Budget.of(settings)
    with closing(Alignments(settings.counts != "none", settings.tmp_dir)) as alignments:
        outcome = scan_library(inputs, settings, [*sinks, profile], per_read, alignments.watch)
        has_multimappers = any(outcome.records[kind] for kind in (*SKIPPED, "hard_clipped"))
        totals = alignments.totals(has_multimappers, budget.threads, budget.table_bytes)
    return outcome, signals(totals) | profile.to_json()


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


def _documents(summary: Json, outputs: Outputs) -> dict[str, str]:
    data = multiqc.sections(summary) if outputs.multiqc else {}
    if outputs.summary:
        data["summary"] = summary
    documents = {name: as_text(content) for name, content in data.items()}
    if outputs.report:
        from piscan.output.report import render_report

        documents["report"] = render_report(summary)
    return documents
