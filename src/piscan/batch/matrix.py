"""The sequence-by-sample count matrix, in bounded memory.

Each calls table is read once and dealt to disk by hash, which brings a sequence's counts together.
Each partition becomes runs of finished lines, by falling total, and the runs are interleaved.
"""

import csv
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

import numpy as np

from piscan._records import Records
from piscan.batch._matrix import format_counts, read_scored
from piscan.counting._tables import SequenceTable
from piscan.counting.counter import PARTITIONS
from piscan.counting.spill import Scratch, Spill
from piscan.files import StrPath, text_output
from piscan.parallel import Turn, for_each
from piscan.pipeline.settings import Budget
from piscan.reads.compression import open_blocks
from piscan.reads.faults import BadInput
from piscan.reads.source import Source
from piscan.sheets import as_text

BLOCK_BYTES = 2**20
MAX_BUFFER_BYTES = 2**26
RUN_CELLS = 2**18
RUN_ROWS = 2**14
WORKING_BYTES_PER_BYTE = 6  # of a partition, with its table and the arrays that order it
SAMPLE_SHIFT = 33  # a record's position: its sample, its first_seen, and a bit for "is a piRNA"


def write_matrix(
    path: Path, by_sample: dict[str, Path], min_count: int, budget: Budget, tmp_dir: StrPath | None
) -> None:
    """A line for each sequence that any table calls a piRNA, with its count in every table."""
    tables = list(by_sample.values())
    room = budget.table_bytes // budget.threads
    groups: list[list[np.ndarray]] = [[] for _ in range(PARTITIONS)]

    def deal(sample: int, _turn: Turn) -> None:
        for records in _buffered(_scored_rows(tables[sample], sample), room):
            spill.add(records.split(PARTITIONS))

    def tabulate(number: int, _turn: Turn) -> None:
        for records in _pieces(spill, number, room):
            for sequences, counts in _rows(records, len(tables), min_count):
                groups[number].append(_store_run(lines, sequences, counts))

    with text_output(path) as file, closing(Scratch(tmp_dir)) as lines:
        with closing(Spill(tmp_dir)) as spill:
            for_each(range(len(tables)), deal, budget.threads)
            for_each(spill.bins(), tabulate, budget.threads)
        header = ["sequence", *map(as_text, by_sample)]
        csv.writer(file, delimiter="\t", lineterminator="\n").writerow(header)
        file.flush()
        merged = np.concatenate([np.empty((0, 3), np.int64), *chain(*groups)])
        for _, start, size in merged[np.argsort(-merged[:, 0], kind="stable")]:
            text = memoryview(bytearray(size))
            lines.read(start, text)
            file.buffer.write(text)


def _scored_rows(table: Path, sample: int) -> Iterator[Records]:
    with open_blocks(Source.of(table), BLOCK_BYTES) as blocks:
        rest = next(blocks)().partition(b"\n")[2]
        for block in chain([bytes], blocks):
            records, rest = read_scored(rest + block(), sample << SAMPLE_SHIFT)
            yield records
        if rest:
            raise BadInput("the last row is cut short")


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
    positions, counts = cells.positions(), cells.counts()
    table = SequenceTable()
    table.add(cells[positions & 1 == 1])
    sequences = table.records()
    sequences.set_positions(np.arange(len(sequences)))
    row = table.positions_of(cells)
    row, positions, counts = (column[row >= 0] for column in (row, positions, counts))

    totals, firsts = np.zeros(len(sequences), np.int64), np.full(len(sequences), 2**63 - 1)
    np.add.at(totals, row, counts)
    np.minimum.at(firsts, row, positions)  # threads dealt the samples in any order
    order = np.lexsort((firsts, _slices(sequences).astype(np.uint8), -totals))
    rank = np.argsort(order)[row]

    sequences = sequences[order[totals[order] >= min_count]]
    step = min(RUN_CELLS // samples + 1, RUN_ROWS)
    runs = (rank // step).astype(np.min_scalar_type(len(order) // step))  # for a radix sort
    by_run = np.split(np.argsort(runs, kind="stable"), np.bincount(runs).cumsum())
    for start, own in zip(range(0, len(sequences), step), by_run, strict=False):
        block = np.zeros((step, samples), np.int64)
        block[rank[own] - start, positions[own] >> SAMPLE_SHIFT] = counts[own]
        yield sequences[start : start + step], block[: len(sequences) - start]


def _store_run(lines: Scratch, sequences: Records, counts: np.ndarray) -> np.ndarray:
    """Write the lines. For each group of them with one total, return that, its start and size."""
    text, offsets = format_counts(sequences, counts)
    totals = counts.sum(axis=1)
    firsts = np.flatnonzero(np.diff(totals, prepend=0))
    bounds = lines.append(text) + np.append(offsets[firsts], len(text))
    return np.column_stack([totals[firsts], bounds[:-1], np.diff(bounds)])
