"""A scan that gathers evidence, and the summary, report and MultiQC sections made of it."""

from collections.abc import Collection, Sequence
from contextlib import closing

from piscan.evidence.alignments import Alignments
from piscan.evidence.profile import Profile
from piscan.evidence.signals import signals
from piscan.files import StrPath
from piscan.output import multiqc
from piscan.output.outcome import SKIPPED, Outcome
from piscan.pipeline.inputs import Inputs
from piscan.pipeline.scan import scan_library
from piscan.pipeline.settings import Budget, Settings
from piscan.pipeline.summary import as_text, summarise
from piscan.reads.source import Source
from piscan.scoring.rows import Sink


def scan_for_documents(
    inputs: Sequence[StrPath | Source],
    settings: Settings,
    sinks: Sequence[Sink],
    per_read: Sink | None,
    sample: str,
    names: Collection[str],
) -> tuple[Outcome, dict[str, str]]:
    """`names` are among "summary", "report" and MultiQC's SECTIONS."""
    profile, budget, sources = Profile(), Budget.of(settings), [*map(Source.of, inputs)]

    def gathering(may_guess: bool) -> "closing[Alignments]":
        use_shares = settings.counts != "none"
        return closing(Alignments(use_shares, may_guess, budget.table_bytes, settings.tmp_dir))

    with gathering(all(source.can_be_read_twice() for source in sources)) as alignments:
        outcome = scan_library(inputs, settings, [*sinks, profile], per_read, alignments.watch)
        has_multimappers = any(outcome.records[kind] for kind in (*SKIPPED, "hard_clipped"))
        guessed_wrong = alignments.has_guessed and has_multimappers
        totals = None if guessed_wrong else alignments.totals(budget.threads)
    if guessed_wrong:
        with gathering(may_guess=False) as alignments:
            again = Inputs(sources, settings, False, alignments.watch)
            again.lanes = outcome.lanes
            again.for_each("counting hits", lambda _records, _turn: None, budget.threads)
            totals = alignments.totals(budget.threads)
    summary = summarise(sample, settings, outcome, signals(totals) | profile.to_json())
    data = {"summary": summary, **multiqc.sections(summary)}
    documents = {name: as_text(data[name]) for name in names if name in data}
    if "report" in names:
        from piscan.output.report import render_report

        documents["report"] = render_report(summary)
    return outcome, documents
