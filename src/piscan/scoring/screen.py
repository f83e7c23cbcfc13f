"""Names the reads that come from known RNAs, by their k-mers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from piscan.errors import PiscanError
from piscan.files import StrPath
from piscan.reads.reader import named_sequences
from piscan.scoring import _screen
from piscan.scoring.calls import REASONS
from piscan.scoring.model import PRETRAINED_FOLDER
from piscan.sequences import Sequences, encode

SCREEN_PATH = PRETRAINED_FOLDER / "screen.npy"
# A k-mer or a read that fits several classes gets the earliest.
PRECEDENCE = ("contaminant", "artefact", "rRNA", "tRNA", "snRNA", "snoRNA", "miRNA", "other_ncRNA")
COVERED_PERCENT = 70  # the rest of a read may be an untemplated tail
MAX_CONTAMINANT_BASES = 20_000_000  # beyond this, over 1% of short reads would match by chance

_REASON_CODES = np.array([REASONS.index(name) for name in (*PRECEDENCE, "model")], np.uint8)
_SIEVE_PARTS, _PARTS = 3, 7  # the others are slots
_KMERS_PER_PART_WORD = 6  # fills three slots in four


@dataclass(frozen=True)
class Screen:
    table: NDArray[np.uint64]

    @classmethod
    def build(cls, references: Mapping[str, Iterable[str]]) -> "Screen":
        """Index the given strand of each class's sequences."""
        codes = {name: encode("N".join(texts)) for name, texts in references.items()}
        distinct = cls._filled(codes, capacity=sum(map(len, codes.values())))[1]
        return cls._filled(codes, capacity=distinct)[0]

    @classmethod
    def _filled(cls, codes: Mapping[str, np.ndarray], capacity: int) -> tuple["Screen", int]:
        screen = cls(np.zeros(_PARTS * (capacity // _KMERS_PER_PART_WORD + 1), np.uint64))
        added = [
            _screen.insert(*screen._parts(), codes[name], PRECEDENCE.index(name))
            for name in sorted(codes, key=PRECEDENCE.index)
        ]
        return screen, sum(added)

    def reasons(self, sequences: Sequences) -> NDArray[np.uint8]:
        """Each sequence's class as an index into REASONS: 0, `model`, if it is in none."""
        labels = np.empty(len(sequences), np.int8)
        _screen.match(*self._parts(), sequences.codes, sequences.offsets, COVERED_PERCENT, labels)
        return _REASON_CODES[labels]

    def is_empty(self) -> bool:
        return not self._parts()[1].any()

    def _parts(self) -> tuple[np.ndarray, np.ndarray]:
        words = len(self.table) // _PARTS * _SIEVE_PARTS
        return self.table[:words], self.table[words:].view(np.uint32)


@cache
def built_in_screen() -> Screen:
    return Screen(np.load(SCREEN_PATH, mmap_mode="r"))


def contaminant_screen(path: StrPath) -> Screen:
    texts, bases = [], 0
    for _, text in named_sequences(path):
        texts.append(text)
        bases += len(text)
        if bases > MAX_CONTAMINANT_BASES:
            raise PiscanError(f"{path}: contaminants may have at most {MAX_CONTAMINANT_BASES:,} nt")
    screen = Screen.build({"contaminant": texts})
    if screen.is_empty():
        raise PiscanError(f"{path}: no sequence has {_screen.K} bases of A, C, G, T and U in a row")
    return screen
