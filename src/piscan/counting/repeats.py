"""Finds the records that are further alignments of a read already counted."""

import threading
from collections.abc import Iterator

import numpy as np

from piscan._records import Records
from piscan.counting._tables import KeySet
from piscan.counting.bins import N_BINS, Bins
from piscan.counting.positions import PositionSet
from piscan.counting.spill import Spill
from piscan.files import StrPath
from piscan.parallel import Turn, for_each

BYTES_PER_KEY = 40  # in a KeySet that is growing
PIECE_KEYS = 2**16


class Repeats:
    """Remembers reads while they fit in `memory`. Later ones are counted now and checked last.

    Repeats found last must be taken back, from a second pass or, with `keep`, from copies on disk.
    """

    def __init__(self, shards: int, memory: int, folder: StrPath | None, keep: bool) -> None:
        self.seen: dict[int, KeySet] = {shard: KeySet() for shard in range(shards)}
        self.shards, self.memory, self.folder = shards, memory, folder
        self.reserved_bytes = 0
        self.unchecked: Bins | None = None  # rows of key and position
        self.opening = threading.Lock()
        self.kept = Spill(folder) if keep else None
        self.positions = PositionSet()  # of all repeats
        self.late = PositionSet()  # of those that were counted

    def drop(self, shard: int, records: Records) -> Records:
        """A shard must be given its records in order."""
        keys = records.read_keys()
        if not keys.any():
            return records
        if (
            shard in self.seen
            and self.seen[shard].peak_bytes(len(keys)) > self.memory / self.shards
        ):
            slots = self.seen.pop(shard).slots_in_use()
            for piece in np.array_split(slots, len(slots) // PIECE_KEYS + 1):
                self._check_later(piece, np.zeros(len(piece), np.int64))  # each is its key's first
        self.reserved_bytes = self.memory if self.seen else self.memory // 4
        if shard not in self.seen:
            self._check_later(keys, records.positions())
            if self.kept is not None:
                self.kept.add([records[keys != 0]], named=False)
            return records
        repeated = self.seen[shard].meet(keys)
        if not repeated.any():
            return records
        self.positions.add(records[repeated].positions())
        return records[~repeated]

    def finish(self, threads: int) -> None:
        self.seen.clear()
        if not (bins := self.unchecked):
            return
        sizes, room = bins.sizes().tolist(), self.memory // 2 // threads

        def check(number: int, _turn: Turn) -> None:
            rounds = sizes[number] * BYTES_PER_KEY // room + 1
            for this_round in range(rounds):
                pieces = bins.read(number)
                if rounds > 1:
                    pieces = _share_of(pieces, this_round, rounds)
                self._find_late(pieces, sizes[number] // rounds)

        for_each(range(N_BINS), check, threads)
        bins.close()
        self.unchecked = None

    def kept_records(self) -> Iterator[Records]:
        return self.kept.read(0) if self.kept else iter(())

    def corrections(self, records: Records) -> Records:
        """Those that were counted and are repeats, with counts that take back what they added."""
        repeats = records[self.late.holds(records.positions())].copy(named=False)
        repeats.set_counts(-repeats.counts())
        return repeats

    def close(self) -> None:
        for store in (self.unchecked, self.kept):
            if store:
                store.close()

    def _find_late(self, pieces: Iterator[np.ndarray], expected: int) -> None:
        seen = KeySet(expected)
        for rows in pieces:
            positions = rows[seen.meet(rows[:, 0].copy()), 1].view(np.int64)
            self.late.add(positions)
            self.positions.add(positions)

    def _check_later(self, keys: np.ndarray, positions: np.ndarray) -> None:
        with self.opening:
            self.unchecked = self.unchecked or Bins(2, self.memory // 8, self.folder)
        rows = np.column_stack([keys, positions.view(np.uint64)])
        if not keys.all():
            rows = rows[keys != 0]
        self.unchecked.add(rows, rows[:, 0].astype(np.uint8))


def _share_of(pieces: Iterator[np.ndarray], share: int, shares: int) -> Iterator[np.ndarray]:
    return (rows[rows[:, 0] // N_BINS % shares == share] for rows in pieces)
