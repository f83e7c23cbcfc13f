"""A scan that gathers evidence, and the summary, report and MultiQC sections made of it."""

from collections.abc import Collection, Sequence
from contextlib import closing

from piscan.evidence.alignments import Alignments
from piscan.evidence.profile import Profile
from piscan.evidence.signals import signals
from piscan.files import StrPath
from piscan.output import multiqc
from piscan.output.outcome import SKIPPED, Outcome
from piscan.output.rows import Sink
from piscan.output.summary import as_text, summarise
from piscan.pipeline.scan import scan_library
from piscan.pipeline.settings import Budget, Settings
from piscan.reads.source import Source


def scan_for_documents(
    inputs: Sequence[StrPath | Source],
    settings: Settings,
    sinks: Sequence[Sink],
    per_read: Sink | None,
    sample: str,
    names: Collection[str],
) -> tuple[Outcome, dict[str, str]]:
    """`names` are among "summary", "report" and MultiQC's SECTIONS."""
    profile, budget = Profile(), Budget.of(settings)
    alignments = Alignments(settings.counts != "none", budget.table_bytes, settings.tmp_dir)
    with closing(alignments):
        outcome = scan_library(inputs, settings, [*sinks, profile], per_read, alignments.watch)
        has_multimappers = any(outcome.records[kind] for kind in (*SKIPPED, "hard_clipped"))
        totals = alignments.totals(has_multimappers, budget.threads)
    summary = summarise(sample, settings, outcome, signals(totals) | profile.to_json())
    data = {"summary": summary, **multiqc.sections(summary)}
    documents = {name: as_text(data[name]) for name in names if name in data}
    if "report" in names:
        from piscan.output.report import render_report

        documents["report"] = render_report(summary)
    return outcome, documents
