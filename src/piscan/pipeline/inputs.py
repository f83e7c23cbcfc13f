"""The lanes of one library, read one after another, once or twice."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from piscan._records import Records
from piscan.counting.spill import Scratch
from piscan.errors import PiscanError, UsageError
from piscan.files import STANDARD_STREAM, StrPath
from piscan.parallel import Turn
from piscan.pipeline.settings import Settings
from piscan.progress import progress
from piscan.reads.borrowing import borrowed_layouts
from piscan.reads.reader import Lane, Watcher, open_reads
from piscan.reads.source import Source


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
        borrowed = {} if earlier else borrowed_layouts(self.sources, self.settings)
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
