"""Decides what to trim, from the user's options and the evidence of the reads."""

import logging
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from piscan._records import Records
from piscan.reads.adapters import (
    MIN_FAMILIES,
    adapter_starts,
    families,
    find_adapter,
    inserts,
    typical,
)
from piscan.reads.faults import BadInput
from piscan.reads.kits import KITS, SECOND_MATE_ADAPTER, Layout
from piscan.reads.options import ReadOptions
from piscan.reads.tags import MANY_FAMILIES, Contradiction, are_reversed, find_cuts
from piscan.sequences import MAX_LENGTH

log = logging.getLogger(__name__)

MIN_READS_TO_REFUSE = 50
LONGEST_USUAL_PIRNA = 32


def choose_layout(reads: Records, options: ReadOptions, name: str) -> Layout:
    """`reads` are the input's first."""
    kit = KITS.get(options.kit, Layout())
    given = Layout(options.adapter or kit.adapter, *(options.cut or kit[1:]))
    if not len(reads) or options.kit == "none":
        return given
    adapter = given.adapter or find_adapter(reads)
    found = inserts(adapter, reads)
    is_rare = len(found) < 0.1 * len(reads)
    if adapter == SECOND_MATE_ADAPTER != given.adapter:
        raise BadInput(
            "these are second mates (R2), which repeat R1 from the other strand; omit them"
        )

    cuts = None
    with suppress(Contradiction):
        cuts = find_cuts(adapter, found) or ((0, 0) if options.adapter else None)
    is_settled = options.cuts_are_given
    layout = Layout(adapter, *(given[1:] if is_settled else cuts or ()))
    if options.kit == "auto":
        _refuse_long_reads(layout, reads)
    if not is_settled and len(reads) >= MIN_READS_TO_REFUSE:
        _refuse_spoilt_reads(layout, reads, found)

    if given.adapter and is_rare:
        log.warning(f"warning: {name}: few reads hold the adapter {adapter}")
    elif cuts and cuts != layout[1:] and not options.cut:
        suggested = Layout(adapter, *cuts).describe()
        log.warning(f"warning: {name}: the reads do not fit this kit; they call for {suggested}")
    elif cuts is None and not is_settled:
        kits = "".join(
            f"--kit {kit}, " for kit, known in KITS.items() if adapter and known[0] == adapter
        )
        seen = (
            f"the adapter is {adapter}"
            if adapter
            else "the reads have a tag or random bases at an end"
        )
        raise BadInput(
            f"{seen}, but it cannot be told where the insert starts and ends; "
            f"give {kits}{'or ' * bool(kits)}--cut 5',3' (bases to drop from each end, as in 0,0)"
        )
    return layout


def shown_layout(reads: Records, adapter: str | None) -> Layout | None:
    """The layout of raw reads, if they show it. `adapter` is the user's."""
    if len(reads) >= MIN_FAMILIES and (adapter := adapter or find_adapter(reads)):
        with suppress(Contradiction):
            if cuts := find_cuts(adapter, inserts(adapter, reads)):
                return Layout(adapter, *cuts)
    return None


def borrow_layout(reads: Records, offered: Iterable[Layout]) -> Layout | None:
    """Of other lanes' layouts, the one whose adapter these reads hold, unless they belie it."""
    fitting = {layout for layout in offered if 2 * len(inserts(layout.adapter, reads)) > len(reads)}
    if len(fitting) != 1:
        return None
    (layout,) = fitting
    try:
        cuts = find_cuts(layout.adapter, inserts(layout.adapter, reads))
    except Contradiction:
        return None
    return layout if len(reads) < MIN_FAMILIES or cuts in (None, layout[1:]) else None


def _refuse_spoilt_reads(layout: Layout, reads: Records, found: list[str]) -> None:
    """Inserts that no trimming brings back."""
    if _end_too_soon(layout, reads):
        raise BadInput(
            "many reads end before the adapter, so where their inserts end cannot be told; "
            f"to accept wrong last bases, give --kit or --cut {layout.cut_5},0"
        )
    if 4 * sum(read.endswith("NNN") and read[0] != "N" for read in found) > len(found):
        raise BadInput(
            "many reads end in N, as when bcl2fastq masks the adapter; remove those bases "
            "(cutadapt --trim-n), or read the file as it is with --kit none"
        )
    if not layout.adapter and are_reversed(found):
        raise BadInput(
            "these reads look reverse-complemented, as second mates (R2) are; omit them or turn "
            "them back, or read the file as it is with --kit none"
        )


def _end_too_soon(layout: Layout, reads: Records) -> bool:
    """Whether a kit's tags left the run too few cycles to reach the adapter."""
    lengths = reads.lengths()
    if not layout.adapter:
        is_raw = layout.cut_5 > 0 and typical(lengths, 0.1) == lengths.max()
        return is_raw and len(families(reads.sequences())) >= MANY_FAMILIES
    if not layout.cut_3:
        return False
    are_short = lengths - layout.cut_5 - layout.cut_3 < LONGEST_USUAL_PIRNA
    return bool(np.mean(are_short & (adapter_starts(layout.adapter, reads) == lengths)) > 0.25)


def _refuse_long_reads(layout: Layout, reads: Records) -> None:
    ends = adapter_starts(layout.adapter, reads) if layout.adapter else reads.lengths()
    lengths = ends - layout.cut_5 - layout.cut_3
    if len(reads) >= MIN_READS_TO_REFUSE and np.mean(lengths > MAX_LENGTH) > 0.9:
        raise BadInput(
            f"this is not small RNA: what precedes any adapter is typically {typical(lengths)} nt; "
            "give --adapter or --cut, or read the file as it is with --kit none"
        )
