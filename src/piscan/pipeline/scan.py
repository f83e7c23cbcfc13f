"""Count the distinct sequences, fit the prior, then classify them and hand them to the outputs."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from piscan._records import Records
from piscan.counting.counter import SequenceCounter
from piscan.counting.ordering import OrderedRows
from piscan.errors import PiscanError
from piscan.files import StrPath
from piscan.output.outcome import Outcome
from piscan.parallel import Turn, for_each
from piscan.pipeline.inputs import Inputs
from piscan.pipeline.per_read import PerRead
from piscan.pipeline.settings import THREAD_BYTES, Budget, Settings
from piscan.pipeline.workers import in_workers
from piscan.progress import progress
from piscan.reads.reader import Watcher
from piscan.reads.source import Source
from piscan.scoring.calls import CALLS, REASONS, Calls
from piscan.scoring.classifier import PRIOR_SAMPLE, Classifier
from piscan.scoring.rows import Rows, Sink
from piscan.sequences import MAX_LENGTH, MIN_LENGTH, Sequences

# With less input, starting a worker costs more than it saves.
BATCHES_PER_WORKER, LEAST_BYTES_PER_SEQUENCE = 2, 8
TOO_SHORT, TOO_LONG, AMBIGUOUS = map(REASONS.index, ["too_short", "too_long", "ambiguous_base"])


def scan_library(
    sources: Sequence[StrPath | Source],
    settings: Settings,
    sinks: Sequence[Sink] = (),
    per_read: Sink | None = None,
    watch: Callable[[], Watcher] | None = None,
) -> Outcome:
    """`sinks` get a row per distinct sequence, in output order; `per_read` gets one per read."""
    budget = Budget.of(settings)
    # Having freed a block this large, glibc keeps our buffers instead of mapping each one afresh.
    np.empty(THREAD_BYTES // 2, np.uint8)
    classifier = Classifier(
        settings.model, settings.prior, settings.threshold, settings.contaminants
    )
    with ExitStack() as cleanup:
        cleanup.enter_context(threadpool_limits(1))  # our threads and workers take the whole budget
        inputs = cleanup.enter_context(closing(Inputs(sources, settings, bool(per_read), watch)))
        # Forked before we grow: schedulers that add up resident sizes would charge each for it all.
        enough = budget.workers * BATCHES_PER_WORKER * settings.batch_rows
        most = sum(source.size() for source in inputs.sources) / LEAST_BYTES_PER_SEQUENCE
        workers = budget.workers if most >= enough else 0
        call = cleanup.enter_context(in_workers(classifier.call, workers))
        counter = SequenceCounter(
            budget.threads, budget.table_bytes, settings.tmp_dir, inputs.only_once
        )
        cleanup.enter_context(closing(counter))
        inputs.for_each("reading", counter.add, budget.threads)
        counter.finish(partial(inputs.for_each, "uncounting repeats", threads=budget.threads))
        rows = cleanup.enter_context(closing(OrderedRows(counter, PRIOR_SAMPLE, settings.tmp_dir)))
        if rows.firsts.has_duplicates():
            names = ", ".join(lane.name for lane in inputs.lanes)
            raise PiscanError(f"{names}: first_seen repeats within a table; do not join them first")
        prior = classifier.fit_prior(*rows.sample.sequences_and_counts())

        batches = -(-len(rows) // settings.batch_rows)
        classify = partial(classify_records, partial(call, prior=prior))
        if per_read:
            second_pass = PerRead(classify, counter.repeats.positions, rows.spare_bytes)
            sinks = [*sinks, second_pass.remember]
        tally = _classify_rows(
            rows, classify, sinks, settings.batch_rows, min(budget.threads, batches)
        )
        if per_read:
            inputs.for_each("writing", partial(second_pass.write, per_read), budget.threads)
    return Outcome(
        inputs.lanes, classifier, prior, tally, len(rows), counter.repeats.positions.size
    )


def classify_records(call: Callable[[Sequences], Calls], records: Records) -> Calls:
    scorable, codes, offsets = records.encode(MIN_LENGTH, MAX_LENGTH)
    calls = Calls.blank(len(records))
    lengths = records.lengths()
    too_short, too_long = lengths < MIN_LENGTH, lengths > MAX_LENGTH
    calls.reason[:] = np.where(too_short, TOO_SHORT, np.where(too_long, TOO_LONG, AMBIGUOUS))
    if scorable.any():
        calls.put(scorable, call(Sequences(codes, offsets)))
    return calls


def _classify_rows(
    rows: OrderedRows,
    classify: Callable[[Records], Calls],
    sinks: Sequence[Sink],
    batch_rows: int,
    threads: int,
) -> np.ndarray:
    tally = np.zeros(len(CALLS) * len(REASONS), np.int64)

    def work(records: Records, turn: Turn) -> None:
        calls = classify(records)
        block = Rows(records, records.counts(), calls, rows.firsts.ranks(records.positions()))
        for sink in sinks:
            sink(block, turn)
        with turn("tally"):
            np.add.at(tally, calls.call * np.intp(len(REASONS)) + calls.reason, block.counts)
            advance(len(records))

    with progress("scoring", "sequences", len(rows)) as advance:
        for_each(rows.blocks(batch_rows), work, max(threads, 1))
    return tally.reshape(len(CALLS), len(REASONS))
