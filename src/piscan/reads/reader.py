"""Reads one input as chunks of trimmed reads, having learnt its ways from its first records."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, Protocol

from piscan._records import Records
from piscan.files import StrPath
from piscan.parallel import Turn, any_time, for_each
from piscan.reads._bam import BamParser
from piscan.reads._prepare import Preparer
from piscan.reads.collapsed import NO_COUNT, Convention, find_convention
from piscan.reads.compression import Block, open_blocks
from piscan.reads.faults import MAX_RECORD_BYTES, BadInput, bad_record
from piscan.reads.formats import Opened, open_format
from piscan.reads.kits import Layout
from piscan.reads.layout import choose_layout
from piscan.reads.mixing import KitCheck
from piscan.reads.options import ReadOptions
from piscan.reads.source import Source

SAMPLE_READS = 10_000
SAMPLE_BASES = 2_000_000
SAMPLE_HEADERS = 1000
MAX_SAMPLES = 10
MAX_READS = 2**62

Parsed = tuple[Records, dict[str, int]]
# A chunk still to be parsed, one parsed for the sample, or None for the end of the input.
Chunk = Block | Parsed | None


@dataclass
class Lane:
    """What is known of one input."""

    name: str
    format: str
    layout: Layout
    convention: Convention | None
    first_position: int
    end_position: int = 0
    # "reads" and "with_adapter" go by counts; the kinds of BAM record go by records.
    tally: Counter[str] = field(default_factory=Counter)


class Watcher(Protocol):
    """Sees every record of one BAM, SAM or CRAM input, whether or not it is a read."""

    def add(self, frame: Any) -> None:
        """In any order and thread. The first frames come before `start`."""

    def start(self, lane: Lane, references: Sequence[int]) -> None: ...


@contextmanager
def open_reads(
    source: Source,
    options: ReadOptions,
    first_position: int = 0,
    copy: Callable[[memoryview], object] | None = None,
    known: Lane | None = None,
    watcher: Watcher | None = None,
    threads: int = 1,
) -> Iterator["Reader"]:
    """`copy` gets every raw byte. `known` comes from an earlier pass over the same input."""
    with open_blocks(source, options.chunk_bytes, copy) as blocks, ExitStack() as cleanup:
        opened = open_format(blocks, cleanup, options, first_position, threads)
        threads -= opened.threads_taken
        yield Reader(source.name, opened, options, first_position, known, watcher, threads)


class Reader:
    def __init__(
        self,
        name: str,
        opened: Opened,
        options: ReadOptions,
        first_position: int,
        known: Lane | None,
        watcher: Watcher | None,
        threads: int,
    ) -> None:
        self.options, self.threads = options, threads
        format_name, self.parser, blocks, _ = opened
        self.chunks: Iterator[Chunk] = chain(blocks, [None])
        self.watcher = watcher if isinstance(self.parser, BamParser) else None
        self.is_small = False  # all of it was parsed for the sample
        self.kit_check = None
        if known or format_name == "calls table":
            layout, convention = (known.layout, known.convention) if known else (Layout(), None)
            if self.watcher:
                self._take_sample()  # to get past the header
        else:
            sample = self._take_sample()
            convention = find_convention(sample[:SAMPLE_HEADERS].names(), options.counts)
            layout = choose_layout(sample, options, name)
            # Aligned reads are sorted into unlike stretches, whatever their kits.
            if not options.cuts_are_given and not isinstance(self.parser, BamParser):
                self.kit_check = KitCheck(layout, sample)
        self.lane = Lane(name, format_name, layout, convention, first_position, first_position)
        marker, in_second_word = convention[2:] if convention else (None, False)
        self.preparer = Preparer(*layout, marker, in_second_word)
        if watcher and isinstance(self.parser, BamParser):
            watcher.start(self.lane, self.parser.references)

    def for_each(self, consume: Callable[[Records, Turn], object]) -> None:
        for_each(
            self.chunks,
            lambda chunk, turn: consume(self._reads(chunk, turn), turn),
            1 if self.is_small else self.threads,
        )

    def __iter__(self) -> Iterator[Records]:
        return (self._reads(chunk, any_time) for chunk in self.chunks)

    def _take_sample(self) -> Records:
        """The first reads, untouched, or later ones if a flow cell's edge filled those with N."""
        parsed: list[Parsed] = []
        samples = islice(self._samples(parsed), MAX_SAMPLES)
        first = next(samples)
        sample = next(filter(_are_clear, chain([first], samples)), first)
        self.chunks = chain((parsed.pop(0) for _ in range(len(parsed))), self.chunks)
        return sample

    def _samples(self, parsed: list[Parsed]) -> Iterator[Records]:
        """Runs of reads that do not depend on the size of a chunk. `parsed` keeps the chunks."""
        parts: list[Records] = []
        reads = bases = 0
        for chunk in self.chunks:
            parsed.append(self._parse(chunk, any_time))
            parts.append(parsed[-1][0])
            reads, bases = reads + len(parts[-1]), bases + int(parts[-1].lengths().sum())
            self.is_small = chunk is None
            while reads >= SAMPLE_READS or bases >= SAMPLE_BASES:
                joined = Records.join(parts)
                size = int(joined[:SAMPLE_READS].lengths().cumsum().searchsorted(SAMPLE_BASES)) + 1
                size = min(size, SAMPLE_READS)
                yield joined[:size]
                parts = [joined[size:]]
                reads, bases = len(parts[0]), int(parts[0].lengths().sum())
        yield Records.join(parts)

    def _parse(self, chunk: Chunk, turn: Turn) -> Parsed:
        data = chunk() if callable(chunk) else b""
        with turn("frame"):
            if isinstance(chunk, tuple):
                return chunk
            frame = self.parser.frame(data, chunk is None)
        parsed = self.parser.extract(frame)
        if self.watcher:
            self.watcher.add(frame)
        return parsed

    def _reads(self, chunk: Chunk, turn: Turn) -> Records:
        lane = self.lane
        records, kinds = self._parse(chunk, turn)
        if self.kit_check:
            self.kit_check.examine(records, turn)
        first = lane.first_position
        reads, with_adapter, end, least_count, uncounted = self.preparer.prepare(records, first)
        if uncounted >= 0 and self.options.counts == "auto":
            problem = f"its name has no count, though most have; {NO_COUNT}"
            raise bad_record(records.positions()[uncounted] - first, problem)
        with turn("tally"):
            lane.tally.update(kinds, reads=reads, with_adapter=with_adapter)
            lane.end_position = max(lane.end_position, end)
            if lane.tally["reads"] > MAX_READS:
                raise BadInput("the counts add up to more than 2^62 reads")
        return records if least_count else records[records.counts() > 0]


def _are_clear(reads: Records) -> bool:
    """Whether there are enough to judge by, and four in five have no N."""
    return len(reads) >= SAMPLE_READS / 10 and reads.encode(0, MAX_RECORD_BYTES)[0].mean() > 0.8


def named_sequences(path: StrPath) -> Iterator[tuple[str, str]]:
    """Each record's name and sequence as the file has them, in upper case with T for U."""
    with open_reads(Source.of(path), ReadOptions(kit="none", counts="none")) as reader:
        for records in reader:
            yield from zip(records.names(), records.sequences(), strict=True)
