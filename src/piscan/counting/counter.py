"""Counts distinct sequences: in memory while they fit, and by partitions on disk past that."""

from collections.abc import Callable

from piscan._records import Records
from piscan.counting._tables import SequenceTable
from piscan.counting.repeats import Repeats
from piscan.counting.spill import FILES, Spill
from piscan.files import StrPath
from piscan.parallel import Turn, for_each

Consumer = Callable[[Records, Turn], object]
PARTITIONS = 256
MAX_SHARDS = 16
SORT_BYTES_PER_ROW = 72  # the arrays that put a table's rows in order
SPILL_BYTES_PER_ROW = 36  # those that deal them into partitions


class SequenceCounter:
    """Threads work on different shards at once. Each shard takes the chunks in input order."""

    def __init__(self, threads: int, memory: int, folder: StrPath | None, once: bool) -> None:
        """`once` says that the input cannot be read again."""
        shards = 1 << (min(max(threads // 2, 1), MAX_SHARDS).bit_length() - 1)
        self.threads, self.memory = threads, memory
        self.tables = [SequenceTable() for _ in range(shards)]
        self.repeats = Repeats(shards, memory // 2, folder, keep=once)
        self.spill = Spill(folder, FILES)

    @property
    def nbytes(self) -> int:
        return sum(table.nbytes for table in self.tables)

    def add(self, records: Records, turn: Turn) -> None:
        for shard, part in enumerate(records.split(len(self.tables))):
            with turn(("repeats", shard)):
                reads = self.repeats.drop(shard, part)
            with turn(("count", shard)):
                self._count(shard, reads)

    def finish(self, again: Callable[[Consumer], object]) -> None:
        """`again` reads the input once more, which only repeats that were found late call for."""
        self.repeats.finish(self.threads)
        if self.repeats.late.size and self.repeats.kept is None:
            again(self._take_back)
        elif self.repeats.late.size:
            for_each(self.repeats.kept_records(), self._take_back, self.threads)
        self.repeats.close()
        if self.spill:
            for shard in range(len(self.tables)):
                self._flush(shard, self.threads)

    def for_each_part(self, work: Consumer) -> None:
        """If nothing was spilled: hand over every distinct sequence, in parts."""
        parts = [part for table in self.tables for part in table.parts()]
        self.tables.clear()
        for_each(parts, lambda part, turn: work(Records.unpack(*part), turn), self.threads)

    def for_each_partition(self, work: Callable[[Records, float, Turn], object]) -> None:
        """After a spill: call work(records, share, turn) on random shares of the sequences."""
        room = self.memory // self.threads // 3
        rounds = {n: self.spill.nbytes(n) // room + 1 for n in self.spill.bins()}

        def gather(item: tuple[int, int], turn: Turn) -> None:
            number, this_round = item
            table = SequenceTable()
            for records in self.spill.read(number):
                if rounds[number] > 1:
                    records = records[records.hashes() // PARTITIONS % rounds[number] == this_round]
                table.add(records)
            with turn("free"):
                self.spill.free_before(number)
            work(table.records(), 1 / len(rounds) / rounds[number], turn)

        for_each(((n, i) for n in rounds for i in range(rounds[n])), gather, self.threads)
        self.spill.close()

    def close(self) -> None:
        self.spill.close()
        self.repeats.close()

    def _take_back(self, records: Records, turn: Turn) -> None:
        for shard, part in enumerate(self.repeats.corrections(records).split(len(self.tables))):
            with turn(("count", shard)):
                self._count(shard, part)

    def _count(self, shard: int, records: Records) -> None:
        table = self.tables[shard]
        table.add(records)
        spare_per_row = SPILL_BYTES_PER_ROW if self.spill else SORT_BYTES_PER_ROW
        room = (self.memory - self.repeats.reserved_bytes) / len(self.tables)
        if table.nbytes + spare_per_row * table.size > room:
            # The other threads will soon be waiting for this shard, so their CPUs are free.
            self._flush(shard, max(self.threads // len(self.tables), 1))

    def _flush(self, shard: int, threads: int) -> None:
        self.spill.add(self.tables[shard].records().split(PARTITIONS), threads=threads)
        self.tables[shard] = SequenceTable()
