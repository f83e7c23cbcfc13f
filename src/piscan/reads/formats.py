"""Tells an input's format from its first bytes, and pairs its blocks with their parser."""

import codecs
import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import NamedTuple

from piscan.reads._bam import BamParser
from piscan.reads._text import TextParser
from piscan.reads.compression import Block, ready
from piscan.reads.faults import BadInput
from piscan.reads.options import ReadOptions

HEAD_BYTES = 2**16
MAX_TITLE_LINES = 3
CALLS_HEADER = re.compile(rb"name\tsequence\tlength\tcount(\t\w+){6}(\tfirst_seen)?\s*$")
CALLS_WORDS = {b"sequence", b"count", b"call", b"reason"}
RESAVED = "this calls table was edited or saved again in another form; use the original"
COLUMNS = (
    "a list has one sequence a line and no other column; "
    "for sequences with counts, write FASTA with names such as >seq_1_x40"
)
SAM_LINE = re.compile(rb"@(HD|SQ|RG|PG)\t\w\w:|@CO\t|[^\t]*\t\d+\t[^\t]+\t\d+\t\d+(\t[^\t]+){5}")


class Opened(NamedTuple):
    format: str
    parser: BamParser | TextParser
    blocks: Iterator[Block]
    threads_taken: int = 0  # by whatever makes the blocks


def open_format(
    blocks: Iterator[Block], cleanup: ExitStack, options: ReadOptions, lane: int, threads: int
) -> Opened:
    use_shares, block_size = options.counts != "none", options.chunk_bytes
    head = b""
    while len(head) < HEAD_BYTES and (block := next(blocks, None)):
        head += block()
    if head.startswith(b"BAM\1"):
        return Opened("BAM", BamParser(lane, use_shares), _rejoin(head, blocks, block_size))

    head = head.removeprefix(codecs.BOM_UTF8)
    if (is_cram := re.match(rb"CRAM[\1-\4]", head)) or SAM_LINE.match(head):
        from piscan.reads.transcode import as_bam, decoding_threads

        name, parser = "CRAM" if is_cram else "SAM", BamParser(lane, use_shares)
        taken = decoding_threads(name, threads)
        bam = as_bam(name, _rejoin(head, blocks, block_size), parser, options, taken)
        return Opened(name, parser, cleanup.enter_context(bam), taken)

    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise BadInput("this is UTF-16 text; save it as UTF-8")
    if b"\r" in head[:HEAD_BYTES] and b"\n" not in head[:HEAD_BYTES]:
        head, blocks = _with_newlines(ready(head)), (partial(_with_newlines, b) for b in blocks)
    if not (found := text_format(head[:HEAD_BYTES])):
        raise BadInput(
            "line 1: this is not how BAM, CRAM, SAM, FASTQ, FASTA or a list of reads starts"
        )
    name, lines, start, columns = found
    return Opened(name, TextParser(name, lines, columns), _rejoin(head[start:], blocks, block_size))


def _rejoin(head: bytes, blocks: Iterator[Block], size: int) -> Iterator[Block]:
    return chain((ready(head[at : at + size]) for at in range(0, len(head), size)), blocks)


def _with_newlines(block: Block) -> bytes:
    return block().replace(b"\r", b"\n")


def text_format(head: bytes) -> tuple[str, int, int, int] | None:
    """The format, the lines and bytes before its first record, and a calls table's columns."""
    start, titles = 0, 0
    for number, raw in enumerate(head.split(b"\n")):
        line = raw.strip()
        if CALLS_HEADER.match(line):
            return "calls table", number + 1, start + len(raw) + 1, line.count(b"\t") + 1
        if line.startswith(b"@") and not titles:  # or it is a FASTQ file that lost its start
            return "FASTQ", number, start, 0
        if line.startswith(b">"):
            return "FASTA", number, start, 0
        if line and not line.startswith((b"#", b";")):
            if CALLS_WORDS.issubset(re.findall(rb"\w+", line.lower())):
                raise BadInput(f"line {number + 1}: {RESAVED}")
            if _is_table_row(line):
                raise BadInput(f"line {number + 1}: {COLUMNS}")
            if _is_read(line):
                return "list", number, start, 0
            titles += 1
        if titles > MAX_TITLE_LINES or line.startswith(b"@") or b"\0" in line:
            break
        start += len(raw) + 1
    return None if titles or len(head) == HEAD_BYTES else ("list", 0, len(head), 0)


def _is_table_row(line: bytes) -> bool:
    cells = re.split(rb'[\s,;"]+', line.upper())
    return any(map(bytes.isdigit, cells)) and any(re.fullmatch(rb"[ACGTUN]{15,}", c) for c in cells)


def _is_read(line: bytes) -> bool:
    """Even a damaged one, which the parser will name, but not a heading such as "Tag"."""
    if len(line) < 12:
        return re.fullmatch(rb"[ACGTUN]+|[acgtun]+", line) is not None
    return len(re.findall(rb"[ACGTUN.]", line.upper())) >= 0.7 * len(line)
