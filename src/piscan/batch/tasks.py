"""What runs in a process of its own, on whichever machine: a sample's scan, and the comparison."""

import json
import logging
import socket
import sys
from dataclasses import replace
from logging.handlers import BufferingHandler

from piscan.batch.comparison import render_comparison, totals
from piscan.batch.engines import Share
from piscan.batch.matrix import write_matrix
from piscan.batch.plan import CALLS, ERROR, RESOURCES, SUMMARY, Plan
from piscan.batch.samples import Sample
from piscan.errors import PiscanError
from piscan.files import text_output
from piscan.pipeline.job import Outputs, run_job
from piscan.pipeline.settings import Budget
from piscan.pipeline.summary import as_text
from piscan.sheets import write_sheet

NOT_SCANNED = "it has not been scanned with these inputs, settings and this version of piscan"


def scan(plan: Plan, share: Share) -> list[str]:
    """Scan the plan's only sample. Return the lines to show the user."""
    _check_shared(plan)
    (sample,) = plan.samples
    step = plan.scan(sample)
    calls, summary, report = step.outputs
    outputs = Outputs(calls=calls, summary=summary, report=report, sample=sample.name)
    warnings = BufferingHandler(sys.maxsize)
    logging.getLogger("piscan").addHandler(warnings)
    with step.redone():
        outcome = run_job(sample.lanes, replace(plan.settings, **share._asdict()), outputs)
        # The share depends on where the sample ran, and no file may.
        content = json.loads(summary.read_bytes())
        content["settings"] |= dict.fromkeys(RESOURCES & content["settings"].keys())
        with text_output(summary) as file:
            file.write(as_text(content))
    lines = [record.getMessage() for record in warnings.buffer]
    lines += [line for line in outcome.lines() if line.startswith("warning")]
    return [*lines, f"{outcome.reads:,} reads, {outcome.by_call['piRNA']:,} called piRNA"]


def compare(plan: Plan, share: Share) -> dict[str, str]:
    """Compare the finished samples. Return why each of the others is missing."""
    _check_shared(plan)
    missing = {sample.name: _why_missing(plan, sample) for sample in plan.unfinished(plan.samples)}
    samples = [sample for sample in plan.samples if sample.name not in missing]
    step = plan.comparison()
    counts_path, totals_path, page_path = step.traces if missing else step.outputs
    with step.redone():
        if samples:
            budget = Budget.of(replace(plan.settings, **share._asdict()))
            tables = {sample.name: plan.folder_of(sample) / CALLS for sample in samples}
            write_matrix(counts_path, tables, plan.min_count, budget, plan.settings.tmp_dir)
            summaries = [json.loads((plan.folder_of(s) / SUMMARY).read_bytes()) for s in samples]
            write_sheet(totals_path, totals(summaries))
            with text_output(page_path) as page:
                page.write(render_comparison(summaries, missing))
    return missing


def _check_shared(plan: Plan) -> None:
    if not plan.lock.exists():
        raise PiscanError(f"{plan.folder}: {socket.gethostname()} does not share this folder")


def _why_missing(plan: Plan, sample: Sample) -> str:
    note = plan.folder_of(sample) / ERROR
    return note.read_text("utf-8").strip() if note.exists() else NOT_SCANNED
