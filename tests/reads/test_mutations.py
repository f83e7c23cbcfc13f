"""Damaged input gives reads or one error, whatever the chunk size, and never a crash.

PISCAN_FUZZ_ROUNDS lengthens the run; docs/code.md says how to run it under AddressSanitizer.
"""

import gzip
import io
import os
import random

import pytest

from builders import bam, fasta, fastq, multimapped, sam_line, sequenced, small_rnas
from piscan import PiscanError
from piscan.counting._tables import SequenceTable
from piscan.output._rows import format_rows
from piscan.reads.options import ReadOptions
from piscan.reads.reader import open_reads
from piscan.reads.source import Source
from piscan.scoring.calls import Calls
from piscan.scoring.rows import COLUMNS

ROUNDS = int(os.environ.get("PISCAN_FUZZ_ROUNDS", 400))
READS = small_rnas(12, 6)
TRICKY = [*b"\0\n\r\t @>+*;_-x09N\x7f\x80\xff"]


def seed_file(kind, folder):
    if kind == "FASTQ":
        return fastq(sequenced(READS))
    if kind == "FASTA":
        return fasta(f"{s[:9]}\n{s[9:]}" for s in READS).replace(b">r", b">s_x")
    if kind == "list":
        return "\n".join(READS).encode()
    if kind == "calls table":
        lines = [f"r\t{s}\t25\t3" + "\tNA" * 6 + f"\t{i}" for i, s in enumerate(READS, 1)]
        return "\n".join(["\t".join(COLUMNS), *lines, ""]).encode()
    tags = ["NH:i:300", "XW:i:7", "RG:Z:a", "ZB:B:s,1,2", "ZF:f:1"]
    lines = [*multimapped(READS), sam_line("s_Cd1_9", 16, READS[0], *tags)]
    content = bam(folder / "seed.bam", lines).read_bytes()
    return content if kind == "BGZF" else gzip.decompress(content)


def mutated(content, rng):
    data = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 6])):
        at, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        size = rng.choice([1, 1, 2, 4, 40])
        data[at : at + rng.choice([0, size, size, size, size, len(data)])] = rng.choice(
            [
                b"",
                rng.randbytes(size),
                bytes([rng.choice(TRICKY)]) * size,
                data[other : other + size],
            ]
        )
    return bytes(data)


def table_or_none(content, **options):
    table = SequenceTable()
    try:
        with open_reads(Source("input", io.BytesIO(content)), ReadOptions(**options)) as reader:
            for records in reader:
                table.add(records)
    except PiscanError as error:
        assert str(error).startswith("input: ")
        return None
    table.records().encode(19, 40)
    text = bytes(format_rows(table.records(), Calls.blank(table.size)))
    assert (text.count(b"\n"), text.count(b"\t")) == (table.size, 9 * table.size)
    return text


@pytest.mark.parametrize("kind", ["FASTQ", "FASTA", "list", "calls table", "BAM", "BGZF"])
def test_mutations(kind, tmp_path):
    content, rng, outcomes = seed_file(kind, tmp_path), random.Random(kind), set()
    for _ in range(ROUNDS):
        damaged, kit = mutated(content, rng), rng.choice(["auto", "none", "nextflex-v3", "zamore"])
        whole = table_or_none(damaged, kit=kit)
        assert table_or_none(damaged, kit=kit, chunk_bytes=rng.randint(40, 400)) == whole
        outcomes.add(whole is None)
    assert outcomes == {True, False}
