"""Finds the records that are further alignments of a read already counted."""

from collections.abc import Iterator

import numpy as np

from piscan._records import Records
from piscan.counting._tables import KeySet
from piscan.counting.positions import PositionSet
from piscan.counting.spill import Spill
from piscan.files import StrPath

BINS = 64
BYTES_PER_KEY = 40  # in a KeySet that is growing
BYTES_PER_SPILLED_READ = 50


class Repeats:
    """Remembers reads while they fit in `memory`. Later ones are counted now and checked last."""

    def __init__(self, shards: int, memory: int, folder: StrPath | None) -> None:
        self.seen = [KeySet() for _ in range(shards)]
        self.is_full = [False] * shards
        self.memory = memory
        self.is_tracking = False
        self.unchecked = Spill(folder)
        self.positions = PositionSet()

    def drop(self, shard: int, records: Records) -> Records:
        """A shard must be given its records in order."""
        keys, seen = records.read_keys(), self.seen[shard]
        if not keys.any():
            return records
        self.is_tracking = True
        self.is_full[shard] |= seen.peak_bytes(len(keys)) > self.memory / len(self.seen)
        repeated = seen.meet(keys, add=not self.is_full[shard])
        if self.is_full[shard]:
            unchecked = records[(keys != 0) & ~repeated]
            self.unchecked.add(unchecked.split(BINS, by_read=True), named=False)
        if not repeated.any():
            return records
        self.positions.add(records[repeated].positions())
        return records[~repeated]

    def corrections(self, number: int, memory: int) -> Iterator[Records]:
        """The repeats in one bin of `unchecked`, with counts that take back what they added."""
        keys_in_bin = self.unchecked.nbytes(number) // BYTES_PER_SPILLED_READ
        rounds = keys_in_bin * BYTES_PER_KEY // memory + 1
        for this_round in range(rounds):
            seen = KeySet()
            for records in self.unchecked.read(number):
                keys = records.read_keys()
                own = np.flatnonzero(keys // BINS % rounds == this_round)
                repeats = records[own[seen.meet(keys[own], add=True)]]
                self.positions.add(repeats.positions())
                repeats.set_counts(-repeats.counts())
                yield repeats
