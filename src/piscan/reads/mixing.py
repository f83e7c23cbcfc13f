"""Notices when the reads of another kit follow in the same input, as after `cat`."""

from collections import Counter
from contextlib import suppress

import numpy as np

from piscan._records import Records
from piscan.parallel import Turn
from piscan.reads.adapters import adapter_starts, families, find_adapter, inserts
from piscan.reads.faults import BadInput
from piscan.reads.kits import Layout
from piscan.reads.tags import MANY_FAMILIES, Contradiction, are_sorted, find_cuts

GLANCE_READS, EXAMINED_READS = 128, 3000
LONGEST_GAP = 256  # chunks between closer looks
LENGTH_STEP, LONGEST = 8, 60  # lengths within half a step are alike, as are all the longest


class KitCheck:
    """Another kit changes how much precedes the adapter, so an unusual length earns a closer look.

    That is slow, so it goes to the first chunk of such a length, the second, the fourth and so on.
    """

    def __init__(self, layout: Layout, sample: Records) -> None:
        self.layout = layout
        self.usual = self._length(sample[: 4 * GLANCE_READS])
        self.chunks: Counter[int] = Counter()  # by length step

    def examine(self, chunk: Records, turn: Turn) -> None:
        """Before it is trimmed. A change late in a chunk is left to the next one."""
        reads = chunk[-EXAMINED_READS:]
        step = round((self._length(reads[:GLANCE_READS]) - self.usual) / LENGTH_STEP)
        with turn(self):
            if not step or len(reads) < 2 * MANY_FAMILIES:
                return
            self.chunks[step] += 1
            number = self.chunks[step]
        is_due = number.bit_count() == 1 or number % LONGEST_GAP == 0
        if is_due and (other := _other_kit(reads, self.layout)):
            raise BadInput(
                f"the first reads call for trimming {self.layout.describe()}, but later ones for "
                f"{other.describe()}, as at record {reads.positions()[0] + 1:,}; "
                "give each kit's reads as a file of their own, or choose with --kit or --cut"
            )

    def _length(self, reads: Records) -> float:
        adapter = self.layout.adapter
        lengths = adapter_starts(adapter, reads) if adapter else reads.lengths()
        return int(np.minimum(lengths, LONGEST).sum()) / max(len(reads), 1)


def _other_kit(reads: Records, layout: Layout) -> Layout | None:
    """What these reads plainly call for, if `layout` misses their adapter or their first base."""
    adapter = find_adapter(reads)
    found = inserts(adapter, reads)
    unrelated = families(found)
    if len(unrelated) < MANY_FAMILIES or 2 * len(found) < len(reads):
        return None
    cuts = None
    with suppress(Contradiction):
        cuts = None if are_sorted(found) else find_cuts(adapter, found)
    if adapter and (not layout.adapter or 2 * len(inserts(layout.adapter, reads)) < len(found)):
        return Layout(adapter, *cuts or ())
    # Finding no tag says little, unless the first base favours U as no random one does.
    if cuts and (cuts[0] or sum(read[0] == "T" for read in unrelated) > 0.4 * len(unrelated)):
        return Layout(adapter, *cuts) if cuts[0] != layout.cut_5 else None
    return None
