"""The most abundant of the sequences that can be scored: what a library's prior is fitted to."""

import numpy as np

from piscan._records import Records
from piscan.sequences import MAX_LENGTH, MIN_LENGTH, Sequences


class AbundantSample:
    """Ties go by hash, so that the sample does not depend on the order of the input."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.parts: list[Records] = []
        self.worst = np.int64(2**63 - 1)  # no record with a larger key can get in

    def offer(self, records: Records, counts: np.ndarray) -> None:
        could_enter = _keys(counts, 0) <= self.worst
        records = records[could_enter]
        keys = _keys(counts[could_enter], records.hashes())
        candidates = np.flatnonzero(keys <= self.worst)
        wanted = self.size + self.size // 2
        while len(candidates):  # the best first, so that most need no closer look
            own = keys[candidates]
            bound = np.partition(own, wanted)[wanted] if len(own) > wanted else self.worst
            best = records[candidates[own <= bound]]
            self.parts.append(best[best.encode(MIN_LENGTH, MAX_LENGTH)[0]].copy(named=False))
            if sum(map(len, self.parts)) > self.size * 1.1 or bound < self.worst:
                self._keep_best()
            candidates = candidates[(own > bound) & (own <= self.worst)]
            wanted *= 2

    def sequences_and_counts(self) -> tuple[Sequences, np.ndarray]:
        records = Records.join(self.parts)
        counts = records.counts()
        keys = _keys(counts, records.hashes())
        order = np.argsort(keys)
        same = np.diff(keys[order], prepend=1, append=1) == 0  # in both count and hash
        tied = same[:-1] | same[1:]
        rows = order[tied]
        order[tied] = rows[np.lexsort((np.array(records[rows].sequences()), keys[rows]))]
        order = order[: self.size]
        return Sequences(*records[order].encode(MIN_LENGTH, MAX_LENGTH)[1:]), counts[order]

    def _keep_best(self) -> None:
        records = Records.join(self.parts)
        if len(records) >= self.size:
            keys = _keys(records.counts(), records.hashes())
            self.worst = np.partition(keys, self.size - 1)[self.size - 1]
            self.parts = [records[keys <= self.worst].copy()]


def _keys(counts: np.ndarray, hashes: np.ndarray | int) -> np.ndarray:
    """Smaller is better."""
    return (-np.minimum(counts, 2**31 - 1) << 32) + hashes
