"""Gathers a library's alignments as they are read, in any order, and then pairs them.

An alignment whose hits are known goes straight to the bin of its place. The others wait in bins by
read, where their hits are counted at the end. That is wasted on an aligner that reports one hit
per read, so a lane that starts that way may be guessed to go on that way.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from piscan.counting.bins import Bins
from piscan.counting.spill import Scratch
from piscan.errors import PiscanError
from piscan.evidence._places import MAX_READS, MAX_REFERENCES, Placer, reads_of, weigh
from piscan.evidence._stacks import Pairer, Sums
from piscan.evidence.profile import PIRNA_SIZES
from piscan.files import StrPath
from piscan.parallel import Turn, for_each
from piscan.progress import progress
from piscan.reads.faults import BadInput
from piscan.reads.reader import Lane

BYTES_PER_ROW = 140  # of the bin in hand, while its Sums grow
PAGES_PART = 24  # of the memory, which the scan is using meanwhile, for each set of bins
EXPECTED_KEYS = 30_000  # at most: a larger bin may well be one abundant place
OVERFLOW = 2**64 - 1

Frame = tuple[bytes, int, int, int]
Found = TypeVar("Found")


class Alignments:
    """A Watcher for each lane in turn."""

    def __init__(
        self, use_shares: bool, may_guess: bool, memory: int, folder: StrPath | None
    ) -> None:
        self.use_shares, self.may_guess, self.memory = use_shares, may_guess, memory
        self.by_place = Bins(2, memory // PAGES_PART, folder)
        # Only collapsed reads need the third column, for their counts.
        self.by_read = [Bins(width, memory // PAGES_PART, folder) for width in (2, 3)]
        self.is_collapsed = False
        self.placers: list[Placer] = []
        self.references = np.empty(0, np.uint64)
        # A lane's first frames wait on disk until it is known how its names hold counts.
        self.scratch = Scratch(folder)
        self.early: list[tuple[int, int, tuple[int, int, int]]] | None = None

    def watch(self) -> "Alignments":
        """Begin a lane."""
        self.early = []
        return self

    def add(self, frame: Frame) -> None:
        if self.early is not None:
            self.early.append((self.scratch.append(memoryview(frame[0])), len(frame[0]), frame[1:]))
        else:
            self._place(frame)

    def start(self, lane: Lane, references: Sequence[int]) -> None:
        numbers = self._numbers(np.asarray(references, np.uint64))
        self.placers.append(placer := Placer(lane, numbers, PIRNA_SIZES, self.use_shares))
        self.is_collapsed = lane.convention is not None
        early, self.early = self.early or [], None
        has_repeats = False
        for start, size, rest in early:
            self.scratch.read(start, data := memoryview(bytearray(size)))
            reads = np.sort(self._place((bytes(data), *rest)))
            has_repeats |= bool((reads[1:] == reads[:-1]).any())
        placer.guesses = self.may_guess and not (has_repeats or placer.met_secondary)

    @property
    def has_guessed(self) -> bool:
        return any(placer.has_guessed for placer in self.placers)

    def totals(self, threads: int) -> dict[str, np.ndarray] | None:
        """Pairer's totals over the whole library, or None if nothing in it is aligned."""
        if not any(placer.met_alignment for placer in self.placers):
            return None
        for bins in self.by_read:
            self._map("weighing", bins, self._weigh, threads)
            bins.close()
        parts = self._map("pairing", self.by_place, self._pair, threads)
        return {name: sum((p[name] for p in parts), zero) for name, zero in Pairer().totals.items()}

    def close(self) -> None:
        self.scratch.close()
        for bins in (self.by_place, *self.by_read):
            bins.close()

    def _place(self, frame: Frame) -> np.ndarray:
        """Return the reads of the alignments that have to wait."""
        weighed, (unweighed, bins) = self.placers[-1].place(frame)
        self.by_place.add(*weighed)
        self.by_read[self.is_collapsed].add(unweighed, bins)
        return unweighed[:, 0]

    def _numbers(self, references: np.ndarray) -> np.ndarray:
        """Number a lane's references, giving a name that an earlier lane has the same number."""
        joined = np.concatenate([self.references, references])
        _, firsts, groups = np.unique(joined, return_index=True, return_inverse=True)
        kept = np.sort(firsts)
        if len(kept) > MAX_REFERENCES:
            raise BadInput(f"it has more references than the limit of {MAX_REFERENCES:,}")
        numbers = kept.searchsorted(firsts[groups[len(self.references) :]])
        self.references = joined[kept]
        return numbers

    def _weigh(self, bins: Bins, number: int, size: int) -> None:
        # Names such as bare counts repeat, so only the sequence tells such reads apart.
        by_sequence = not any(placer.met_partial_sequence for placer in self.placers)
        rounds = BYTES_PER_ROW * size // self.memory + 1
        for this_round in range(rounds):
            hits, pieces = Sums(min(size, EXPECTED_KEYS)), []
            for rows in bins.read(number):
                if rounds > 1:
                    rows = rows[reads_of(rows, by_sequence)[0] % rounds == this_round]
                keys, is_hit = reads_of(rows, by_sequence)
                hits.add(keys, is_hit)
                pieces.append((rows, keys))
            for rows, keys in pieces:
                self.by_place.add(*weigh(rows, hits.of(keys)))

    def _pair(self, bins: Bins, number: int, size: int) -> dict[str, np.ndarray]:
        stacks, pairer = Sums(min(size, EXPECTED_KEYS)), Pairer()
        for rows in bins.read(number):
            stacks.add(*rows.T)
        places = np.sort(stacks.keys())
        weights = stacks.of(places)
        if weights.max() == OVERFLOW:
            raise PiscanError(f"one place has more reads than the limit of {MAX_READS:,}")
        pairer.pair(places, weights, number)
        return pairer.totals

    def _map(
        self, task: str, bins: Bins, work: Callable[[Bins, int, int], Found], threads: int
    ) -> list[Found]:
        """work(bins, number, size) for each bin that has rows, in the bins' order."""
        sizes, results = bins.sizes().tolist(), []
        threads = max(min(threads, self.memory // (BYTES_PER_ROW * max(sizes) + 1)), 1)

        def one_bin(number: int, turn: Turn) -> None:
            result = work(bins, number, sizes[number])
            with turn("results"):
                results.append(result)
                advance(sizes[number])

        with progress(task, "alignments", sum(sizes)) as advance:
            for_each(np.flatnonzero(sizes).tolist(), one_bin, threads)
        return results
