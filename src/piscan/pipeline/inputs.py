"""The lanes of one library, read one after another, once or twice."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from piscan._records import Records
from piscan.counting.spill import Scratch
from piscan.errors import PiscanError, UsageError
from piscan.files import STANDARD_STREAM, StrPath
from piscan.parallel import Turn
from piscan.pipeline.settings import Settings
from piscan.progress import progress
from piscan.reads.kits import Layout
from piscan.reads.layout import borrow_layout, shown_layout
from piscan.reads.options import ReadOptions
from piscan.reads.reader import SAMPLE_READS, Lane, Watcher, open_reads
from piscan.reads.source import Source

log = logging.getLogger(__name__)

SMALL_BYTES = 2**22  # a larger file has reads enough, and need not be opened twice


class Inputs:
    def __init__(
        self,
        sources: Sequence[StrPath | Source],
        settings: Settings,
        twice: bool,
        watch: Callable[[], Watcher] | None = None,
    ) -> None:
        if list(sources).count(STANDARD_STREAM) > 1:
            raise UsageError("standard input can be read only once")
        self.sources = [Source.of(source) for source in sources]
        self.settings, self.watch = settings, watch
        self.lanes: list[Lane] = []
        pipes = [n for n, source in enumerate(self.sources) if not source.can_be_read_twice()]
        self.spools = {number: Scratch(settings.tmp_dir) for number in pipes if twice}
        self.only_once = bool(pipes) and not twice

    def for_each(self, task: str, consume: Callable[[Records, Turn], object], threads: int) -> None:
        def consume_and_report(records: Records, turn: Turn) -> None:
            consume(records, turn)
            with turn("progress"):
                advance(len(records))

        earlier, self.lanes = self.lanes, []
        watch, self.watch = self.watch, None  # it sees one pass
        borrowed = {} if earlier else _borrowed_layouts(self.sources, self.settings)
        with progress(task, "reads") as advance:
            for number, source in enumerate(self.sources):
                known, spool = earlier[number] if earlier else None, self.spools.get(number)
                if known and spool:
                    source = replace(source, stream=spool.file)
                start = self.lanes[-1].end_position if self.lanes else 0
                copy = spool.append if spool and not known else None
                watcher = watch() if watch else None
                options = self.settings
                if layout := borrowed.get(number):
                    options = replace(options, adapter=layout.adapter, cut=layout[1:])
                with open_reads(source, options, start, copy, known, watcher, threads) as reader:
                    reader.for_each(consume_and_report)
                if known and reader.lane != known:
                    raise PiscanError(f"{source.name}: the file changed while it was being read")
                if reader.lane.tally["contaminant"] and not self.settings.contaminants:
                    raise PiscanError(
                        f"{source.name}: give the --contaminants that it was made with"
                    )
                self.lanes.append(reader.lane)

    def close(self) -> None:
        for spool in self.spools.values():
            spool.close()


def _borrowed_layouts(sources: Sequence[Source], options: ReadOptions) -> dict[int, Layout]:
    """For the files that are too small to show their kit, the one that the other files show."""
    files = {n: s for n, s in enumerate(sources) if not s.stream and s.can_be_read_twice()}
    if len(files) < 2 or options.kit != "auto" or options.cut:
        return {}
    small = {
        number: reads
        for number, source in files.items()
        if Path(source.name).stat().st_size < SMALL_BYTES
        and 0 < len(reads := _first_reads(source, options)) < SAMPLE_READS
    }
    if not small:
        return {}
    shown = {n: shown_layout(_first_reads(s, options), options.adapter) for n, s in files.items()}
    borrowed = {}
    for number, reads in small.items():
        layout = borrow_layout(reads, {x for n, x in shown.items() if x and n != number})
        if layout and layout != shown[number]:
            log.info(f"{files[number].name}: too few reads to show a kit; taking the other lanes'")
            borrowed[number] = layout
    return borrowed


def _first_reads(source: Source, options: ReadOptions) -> Records:
    """As the file has them. A calls table has none to examine."""
    untouched = ReadOptions(kit="none", counts="none", reference=options.reference)
    chunks: list[Records] = []
    with open_reads(source, untouched) as reader:
        for records in reader if reader.lane.format != "calls table" else ():
            chunks.append(records)
            if sum(map(len, chunks)) >= SAMPLE_READS:
                break
    return Records.join(chunks)[:SAMPLE_READS]
