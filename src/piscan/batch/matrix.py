"""The sequence-by-sample count matrix, in bounded memory.

Each calls table is read once and dealt to disk by hash, which brings a sequence's counts together.
Each partition becomes runs of finished lines, by falling total, and the runs are merged.
"""

import csv
import heapq
import struct
from collections.abc import Iterator
from contextlib import closing
from operator import itemgetter
from pathlib import Path

import numpy as np

from piscan._records import Records
from piscan.batch._matrix import call_initials, format_counts
from piscan.counting._tables import SequenceTable
from piscan.counting.counter import PARTITIONS
from piscan.counting.spill import Scratch, Spill
from piscan.files import StrPath, text_output
from piscan.parallel import Turn, for_each
from piscan.pipeline.settings import Budget
from piscan.reads._prepare import Preparer
from piscan.reads._text import TextParser
from piscan.reads.compression import open_blocks
from piscan.reads.source import Source
from piscan.scoring.rows import COLUMNS
from piscan.sheets import as_text

BLOCK_BYTES = 2**20
MAX_BUFFER_BYTES = 2**26
RUN_CELLS = 2**18
RUN_ROWS = 2**14
WORKING_BYTES_PER_BYTE = 6  # of a partition, with its table and the arrays that order it
SAMPLE_SHIFT = 33  # a record's position: its sample, its first_seen, and a bit for "is a piRNA"
GROUP = struct.Struct("3q")  # lines with one total: minus that total, their start, their bytes


def write_matrix(
    path: Path, by_sample: dict[str, Path], min_count: int, budget: Budget, tmp_dir: StrPath | None
) -> None:
    """A line for each sequence that any table calls a piRNA, with its count in every table."""
    tables = list(by_sample.values())
    room = budget.table_bytes // budget.threads
    runs: list[list[range]] = [[] for _ in range(PARTITIONS)]

    def deal(sample: int, _turn: Turn) -> None:
        for records in _buffered(_scored_rows(tables[sample], sample), room):
            spill.add(records.split(PARTITIONS))

    def tabulate(number: int, _turn: Turn) -> None:
        for records in _pieces(spill, number, room):
            for sequences, counts in _rows(records, len(tables), min_count):
                runs[number].append(_store_run(lines, sequences, counts))

    with text_output(path) as file, closing(Scratch(tmp_dir)) as lines:
        with closing(Spill(tmp_dir)) as spill:
            for_each(range(len(tables)), deal, budget.threads)
            for_each(spill.bins(), tabulate, budget.threads)
        header = ["sequence", *map(as_text, by_sample)]
        csv.writer(file, delimiter="\t", lineterminator="\n").writerow(header)
        file.flush()
        groups = (_groups(lines, run) for partition in runs for run in partition)
        for _, start, size in heapq.merge(*groups, key=itemgetter(0)):
            file.buffer.write(_read(lines, start, size))


def _scored_rows(table: Path, sample: int) -> Iterator[Records]:
    parser = TextParser("calls table", 1, len(COLUMNS))
    hasher = Preparer(None, 0, 0, None, False)
    with open_blocks(Source.of(table), BLOCK_BYTES) as blocks:
        text = next(blocks)().partition(b"\n")[2]
        while text:
            whole = text.rfind(b"\n") + 1 or len(text)
            rows, text = text[:whole], text[whole:] + next(blocks, bytes)()
            records, _ = parser.extract(parser.frame(rows, True))
            hasher.prepare(records, 0)
            calls = call_initials(rows, len(records))
            records.set_positions(
                sample << SAMPLE_SHIFT | records.positions() << 1 | (calls == b"p")
            )
            yield records[calls != b"u"].copy(named=False)  # unscored here is unscored everywhere


def _buffered(parts: Iterator[Records], room: int) -> Iterator[Records]:
    """Larger parts, because a Spill keeps an entry in memory for each write."""
    held, nbytes = [], 0
    for part in parts:
        held.append(part)
        nbytes += part.nbytes()
        if nbytes >= min(room // 4, MAX_BUFFER_BYTES):
            yield Records.join(held)
            held, nbytes = [], 0
    yield Records.join(held)


def _slices(records: Records) -> np.ndarray:
    """Which slice of its partition each record is in. Rows with one total go in this order."""
    return records.hashes() // PARTITIONS % PARTITIONS


def _pieces(spill: Spill, number: int, room: int) -> Iterator[Records]:
    """A partition whole if it fits, or else dealt again, as ranges of its slices."""
    count = min(spill.nbytes(number) * WORKING_BYTES_PER_BYTE // room + 1, PARTITIONS)
    if count == 1:
        yield Records.join([*spill.read(number)])
        return
    with closing(Spill(spill.folder)) as pieces:
        for records in spill.read(number):
            piece = _slices(records) * count // PARTITIONS
            pieces.add([records[piece == own] for own in range(count)])
        for own in pieces.bins():
            yield Records.join([*pieces.read(own)])


def _rows(cells: Records, samples: int, min_count: int) -> Iterator[tuple[Records, np.ndarray]]:
    """The piRNAs among these records, by falling total, as blocks of sequences and counts."""
    table = SequenceTable()
    table.add(cells[cells.positions() & 1 == 1])
    sequences = table.records()
    sequences.set_positions(np.arange(len(sequences)))
    row = table.positions_of(cells)
    cells, row = cells[row >= 0], row[row >= 0]
    positions, counts = cells.positions(), cells.counts()

    totals, firsts = np.zeros(len(sequences), np.int64), np.full(len(sequences), 2**63 - 1)
    np.add.at(totals, row, counts)
    np.minimum.at(firsts, row, positions)  # threads dealt the samples in any order
    order = np.lexsort((firsts, _slices(sequences), -totals))
    rank = np.argsort(order)[row]
    by_rank = np.argsort(rank)
    rank = rank[by_rank]

    sequences = sequences[order[totals[order] >= min_count]]
    step = min(RUN_CELLS // samples + 1, RUN_ROWS)
    for start in range(0, len(sequences), step):
        block = np.zeros((min(step, len(sequences) - start), samples), np.int64)
        span = slice(*rank.searchsorted([start, start + len(block)]))
        own = by_rank[span]
        block[rank[span] - start, positions[own] >> SAMPLE_SHIFT] = counts[own]
        yield sequences[start : start + step], block


def _store_run(lines: Scratch, sequences: Records, counts: np.ndarray) -> range:
    """Write the lines and then their groups. Return where the groups are."""
    text, offsets = format_counts(sequences, counts)
    keys, firsts = np.unique(-counts.sum(axis=1), return_index=True)
    bounds = lines.append(text) + np.append(offsets[firsts], len(text))
    groups = np.column_stack([keys, bounds[:-1], np.diff(bounds)]).data.cast("B")
    start = lines.append(groups)
    return range(start, start + len(groups), GROUP.size)


def _groups(lines: Scratch, run: range) -> Iterator[tuple[int, ...]]:
    return (GROUP.unpack(_read(lines, start, GROUP.size)) for start in run)


def _read(lines: Scratch, start: int, size: int) -> memoryview:
    data = memoryview(bytearray(size))
    lines.read(start, data)
    return data
