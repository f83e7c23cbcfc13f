"""Puts the distinct sequences in output order: most abundant first, ties in input order."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from piscan._records import Records
from piscan.counting.counter import SORT_BYTES_PER_ROW, SequenceCounter
from piscan.counting.positions import PositionSet
from piscan.counting.sample import AbundantSample
from piscan.counting.spill import FILES, Spill
from piscan.files import StrPath
from piscan.parallel import Turn

SORT_KEY = np.dtype([("negated_count", np.int64), ("position", np.int64)])
MAX_BUCKET_BYTES = 2**25
SMALL_COUNTS = 2**16 - 1


def in_output_order(counts: np.ndarray, positions: np.ndarray) -> np.ndarray:
    order = np.argsort(positions, kind="stable")  # quick, since they come as sorted runs
    # NumPy sorts 16-bit keys by radix, and few counts are larger.
    ranks = (SMALL_COUNTS - np.minimum(counts, SMALL_COUNTS)).astype(np.uint16)
    order = order[np.argsort(ranks[order], kind="stable")]
    large = order[: np.count_nonzero(ranks == 0)]
    large[:] = large[np.argsort(-counts[large], kind="stable")]
    return order


class OrderedRows:
    """All distinct sequences of a finished counter."""

    def __init__(self, counter: SequenceCounter, sample_size: int, folder: StrPath | None) -> None:
        self.firsts = PositionSet()
        self.sample = AbundantSample(sample_size)
        self.in_memory = Records.join([])
        self.room = min(counter.memory // 4, MAX_BUCKET_BYTES)
        self.spare_bytes = counter.memory - (2 * self.room if counter.spill else counter.nbytes)
        self.buckets = Spill(folder, FILES)
        self.bounds: np.ndarray | None = None
        if counter.spill:
            counter.for_each_partition(self._deal)
        else:
            self.in_memory = self._sorted_in_memory(counter)

    def __len__(self) -> int:
        return self.firsts.size

    def blocks(self, size: int) -> Iterator[Records]:
        """All but the last have `size` rows, spilled or not."""
        rows = self.in_memory
        for number in self.buckets.bins():
            self.buckets.free_before(number)
            whole = len(rows) - len(rows) % size
            yield from (rows[start : start + size] for start in range(0, whole, size))
            rows = rows[whole:].copy()  # so that the rest of its bucket can be freed
            rows = Records.join([rows, *self.buckets.read(number)])
            rows = rows[in_output_order(rows.counts(), rows.positions())]
        yield from (rows[start : start + size] for start in range(0, len(rows), size))

    def close(self) -> None:
        self.buckets.close()

    def _note(self, records: Records, turn: Turn) -> tuple[np.ndarray, np.ndarray]:
        """Return their counts and positions."""
        counts, positions = records.counts(), records.positions()
        self.firsts.add(positions)
        with turn("sample"):
            self.sample.offer(records, counts)
        return counts, positions

    def _sorted_in_memory(self, counter: SequenceCounter) -> Records:
        parts, keys = [], [np.empty((2, 0), np.int64)]

        def gather(records: Records, turn: Turn) -> None:
            own = np.array(self._note(records, turn))
            with turn("gather"):
                parts.append(records)
                keys.append(own)

        counter.for_each_part(gather)
        counts, positions = np.hstack(keys)
        keys.clear()
        order = in_output_order(counts, positions)
        return Records.join(parts)[order]

    def _deal(self, records: Records, share: float, turn: Turn) -> None:
        """Cut a partition into buckets. The first, a random sample of all, sets their bounds."""
        records = records[in_output_order(*self._note(records, turn))]
        keys = np.empty(len(records), SORT_KEY)
        keys["negated_count"], keys["position"] = -records.counts(), records.positions()
        with turn("bounds"):
            if self.bounds is None and len(records):
                total = (records.nbytes() + SORT_BYTES_PER_ROW * len(records)) / share
                self.bounds = keys[:: max(int(len(keys) * self.room / total), 1)][1:].copy()
        if self.bounds is not None:
            ends = [0, *keys.searchsorted(self.bounds), len(keys)]
            self.buckets.add([records[start:end] for start, end in pairwise(ends)])
