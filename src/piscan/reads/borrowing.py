"""Lends the layout that a library's larger lanes show to those that are too small to show one."""

import logging
from collections.abc import Sequence

from piscan._records import Records
from piscan.reads.kits import Layout
from piscan.reads.layout import borrow_layout, shown_layout
from piscan.reads.options import ReadOptions
from piscan.reads.reader import SAMPLE_READS, open_reads
from piscan.reads.source import Source

log = logging.getLogger(__name__)

SMALL_BYTES = 2**22  # a larger file has reads enough, and need not be opened twice


def borrowed_layouts(sources: Sequence[Source], options: ReadOptions) -> dict[int, Layout]:
    """By the index of the file that borrows. A pipe can neither borrow nor lend."""
    files = {n: s for n, s in enumerate(sources) if s.can_be_read_twice()}
    if len(files) < 2 or options.cuts_are_given:
        return {}
    small = {
        number: reads
        for number, source in files.items()
        if source.size() < SMALL_BYTES
        and 0 < len(reads := _first_reads(source, options)) < SAMPLE_READS
    }
    if not small:
        return {}
    shown = {
        n: shown_layout(small.get(n) or _first_reads(s, options), options.adapter)
        for n, s in files.items()
    }
    borrowed = {}
    for number, reads in small.items():
        layout = borrow_layout(reads, {x for n, x in shown.items() if x and n != number})
        if layout and layout != shown[number]:
            log.info(f"{files[number].name}: too few reads to show a kit; taking the other lanes'")
            borrowed[number] = layout
    return borrowed


def _first_reads(source: Source, options: ReadOptions) -> Records:
    """As the file has them. A calls table has none to examine."""
    untouched = ReadOptions(kit="none", counts="none", reference=options.reference)
    chunks: list[Records] = []
    with open_reads(source, untouched) as reader:
        for records in reader if reader.lane.format != "calls table" else ():
            chunks.append(records)
            if sum(map(len, chunks)) >= SAMPLE_READS:
                break
    return Records.join(chunks)[:SAMPLE_READS]
