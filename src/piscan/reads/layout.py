"""Decides what to trim: the adapter, and any bases that the kit put around the insert."""

import logging
import re
from itertools import pairwise

import numpy as np

from piscan._records import Records
from piscan.reads.adapters import adapter_starts, find_adapter, inserts
from piscan.reads.faults import BadInput
from piscan.reads.kits import KITS, POLY_A, QIASEQ, ZAMORE_3_PRIME, ZAMORE_5_PRIME, Layout
from piscan.reads.options import ReadOptions
from piscan.sequences import MAX_LENGTH

log = logging.getLogger(__name__)

FLANK = 8  # the bases at each end that are tested for being random
ANCHOR = slice(FLANK, FLANK + 12)  # reads that agree here are taken for copies of one RNA
MIN_PAIRS = 20
MIN_READS_TO_REFUSE = 50


def choose_layout(reads: Records, options: ReadOptions, name: str) -> Layout:
    """`reads` are the input's first."""
    if options.kit != "auto":
        kit = KITS[options.kit]
        layout = Layout(options.adapter or kit.adapter, *(options.cut or kit[1:]))
        if len(reads) and options.kit != "none":
            _warn_if_contradicted(layout, reads, name)
        return layout
    if not len(reads):
        return Layout(options.adapter)
    adapter = options.adapter or find_adapter(reads)
    cuts = options.cut or _find_cuts(adapter, inserts(adapter, reads))
    layout = Layout(adapter, *(cuts or (0, 0)))
    _refuse_long_reads(layout, reads)
    if cuts is None and options.adapter is None:
        kits = [f"--kit {kit}" for kit, layout in KITS.items() if layout.adapter == adapter]
        found = f"the adapter is {adapter}" if adapter else "the reads have no adapter"
        raise BadInput(
            f"{found}, but they do not show where the insert starts; "
            f"give {', '.join(kits)}{' or ' * bool(kits)}--cut 5',3' (bases to drop from each end)"
        )
    return layout


def _find_cuts(adapter: str | None, found: list[str]) -> tuple[int, int] | None:
    """How many bases to drop from each end of what precedes the adapter, if that can be told."""
    if adapter == QIASEQ:
        return 0, 0
    if _share(ZAMORE_5_PRIME, found) > 0.5:
        return 15, 15 * (_share(f".+{ZAMORE_3_PRIME}$", found) > 0.5 or adapter is not None)
    usable = [insert for insert in found if len(insert) >= ANCHOR.stop]
    distinct = list(dict.fromkeys(usable))
    families = list({insert[ANCHOR]: insert for insert in distinct}.values())
    random_5, peak = _random_bases(distinct), _uridine_peak(families)
    # Cells vary 3' ends themselves, so a tag there alone must be long and plainly random.
    random_3 = _random_bases([insert[::-1] for insert in distinct], 0.65 if random_5 else 0.45)
    if random_3 is not None and random_3 <= 2 and random_3 != random_5:
        random_3 = 0

    if adapter is None:  # trimmed reads stay as they are, unless both ends plainly have a tag
        tagged = (random_5, random_3) == (4, 4) or (peak == 4 and len(families) >= 200)
        return (4, 0 if random_3 == 0 else 4) if tagged and peak != 0 and random_5 != 0 else (0, 0)
    if adapter == POLY_A:
        switched = _share("G..|.GG", families) > 0.6  # template switching adds mostly G
        return (0, 0) if peak == 0 or (random_5 == 0 and not switched) else (3, 0)
    if not usable:  # nothing here is long enough for a tag to hide a piRNA
        return 0, 0

    if random_5 is None and peak is None and _are_plain_copies(usable):
        return 0, 0
    start = peak if random_5 is None else random_5
    if start is None or peak not in (None, start) or _has_fixed_tag(families):
        return None
    if random_3 is None:
        return (start, start) if start in (0, 4) else None
    return start, random_3


def _share(pattern: str, sequences: list[str]) -> float:
    return sum(map(bool, map(re.compile(pattern).match, sequences))) / max(len(sequences), 1)


def _letters(sequences: list[str], width: int) -> np.ndarray:
    text = "".join(sequence[:width] for sequence in sequences).encode()
    return np.frombuffer(text, np.uint8).reshape(-1, width)


def _random_bases(sequences: list[str], agreement: float = 0.65) -> int | None:
    """Copies of one RNA agree on its own bases, and only by chance on a kit's random ones."""
    by_anchor = sorted(sequences, key=lambda sequence: sequence[ANCHOR])
    pairs = [pair for pair in pairwise(by_anchor) if pair[0][ANCHOR] == pair[1][ANCHOR]]
    if len(pairs) < MIN_PAIRS:
        return None
    first, second = (_letters(list(side), FLANK) for side in zip(*pairs, strict=True))
    agreeing = (first == second).mean(axis=0)
    count = int(np.argmax(agreeing >= agreement))
    return count if (agreeing[count:] >= 0.7).all() else None


def _uridine_peak(families: list[str]) -> int | None:
    """The one position, if any, at which unrelated reads favour U, as piRNAs' first does."""
    if not families:
        return None
    share = (_letters(families, ANCHOR.stop - 2) == ord("T")).mean(axis=0)
    usual = max(float(np.median(share)), 0.25)
    noise = np.sqrt(usual * (1 - usual) / len(families))
    is_peak = share > usual + max(0.2, 4 * noise)
    return 0 if is_peak[0] else int(share.argmax()) if is_peak.sum() == 1 else None


def _are_plain_copies(reads: list[str]) -> bool:
    """For a few RNAs read many times: whole reads repeat, which random bases would prevent."""
    starts_no_later = _share("T", reads) >= _share("....T", reads)
    return starts_no_later and (_random_bases(reads) == 0 or _share("T", reads) == 1)


def _has_fixed_tag(families: list[str]) -> bool:
    starts = [family[:3] for family in families]
    return len(starts) >= MIN_PAIRS and max(map(starts.count, set(starts))) > 0.8 * len(starts)


def _refuse_long_reads(layout: Layout, reads: Records) -> None:
    ends = adapter_starts(layout.adapter, reads) if layout.adapter else reads.lengths()
    lengths = ends - layout.cut_5 - layout.cut_3
    if len(reads) >= MIN_READS_TO_REFUSE and np.mean(lengths > MAX_LENGTH) > 0.9:
        raise BadInput(
            f"this is not small RNA: the reads are typically {np.median(lengths):.0f} nt and few "
            "hold an adapter; name it with --adapter, or read them as they are with --kit none"
        )


def _warn_if_contradicted(layout: Layout, reads: Records, name: str) -> None:
    found = inserts(layout.adapter, reads)
    if len(found) < 0.1 * len(reads):
        log.warning(f"warning: {name}: few reads hold the adapter {layout.adapter}")
    elif (cuts := _find_cuts(layout.adapter, found)) not in (None, layout[1:]):
        suggested = Layout(layout.adapter, *(cuts or ())).describe()
        log.warning(f"warning: {name}: the reads do not fit this kit; they call for {suggested}")
