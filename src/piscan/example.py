"""A simulated gonad library: piRNAs with ping-pong and phasing, among the usual other RNAs."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pysam

from piscan.files import text_output
from piscan.reads.kits import TRUSEQ

CLUSTER_LENGTH = 60_000
READ_LENGTH = 50
# Well-known RNAs, and how many reads each gets.
KNOWN_RNAS = {
    "TGAGGTAGTAGGTTGTATAGTT": 2500,  # let-7a
    "TAGCTTATCAGACTGATGTTGA": 1500,  # miR-21
    "TAGCAGCACGTAAATATTGGCG": 800,  # miR-16
    "TGGCAGTGTCTTAGCTGGTTGT": 600,  # miR-34a
    "TCCCTGGTGGTCTAGTGGTTAGGATTCGGCGC": 1200,  # the 5' half of tRNA-Glu
    "GCATTGGTGGTTCAGTGGTAGAATTCTCGCC": 700,  # the 5' half of tRNA-Gly
    "CGCGACCTCAGATCAGACGTGGCGACCCGC": 900,  # the start of 28S rRNA
}
COMPLEMENT = str.maketrans("ACGT", "TGCA")


class Read(NamedTuple):
    sequence: str
    start: int = -1  # on the cluster; -1 if unaligned
    reverse: bool = False


def write_example(folder: Path) -> None:
    """Write the library aligned (reads.bam) and as the sequencer gives it (reads.fastq.gz)."""
    rng = random.Random(0)
    reads = [*_pirnas(rng), *_other_rnas(rng)]
    rng.shuffle(reads)
    with text_output(folder / "reads.fastq.gz") as fastq:
        for number, read in enumerate(reads, 1):
            raw = (read.sequence + TRUSEQ + "AACTCCAGTCACATCACG")[:READ_LENGTH]
            fastq.write(f"@read{number}\n{raw}\n+\n{'I' * len(raw)}\n")
    header = {"HD": {"VN": "1.6"}, "SQ": [{"SN": "cluster", "LN": CLUSTER_LENGTH}]}
    with pysam.AlignmentFile(str(folder / "reads.bam"), "wb", header=header) as bam:
        for number, read in enumerate(reads, 1):
            bam.write(_alignment(f"read{number}", read))


def _reverse_complement(sequence: str) -> str:
    return sequence.translate(COMPLEMENT)[::-1]


def _pirnas(rng: random.Random) -> Iterator[Read]:
    """Trails of piRNAs, each cut just before a U, some with a partner overlapping by 10 nt."""
    cluster = "".join(rng.choices("ACGT", [27, 23, 23, 27], k=CLUSTER_LENGTH))
    for _ in range(900):
        start = cluster.find("T", rng.randrange(50, CLUSTER_LENGTH - 500))
        for _ in range(rng.randint(2, 8)):
            cuts = [start + n for n in range(25, 32) if cluster[start + n] == "T"]
            end = rng.choice(cuts) if cuts and rng.random() < 0.9 else start + rng.randint(26, 30)
            for _ in range(min(int(rng.paretovariate(1.1)), 200)):
                yield Read(cluster[start : end - rng.choice([0, 0, 0, 1])], start)
            for _ in range(rng.choice([0, 0, 0, 1, 3])):
                partner = start + 10 - rng.randint(25, 29)
                yield Read(_reverse_complement(cluster[partner : start + 10]), partner, True)
            start = end


def _other_rnas(rng: random.Random) -> Iterator[Read]:
    for sequence, count in KNOWN_RNAS.items():
        yield from (
            Read(sequence[: len(sequence) - rng.choice([0, 0, 1, 2])]) for _ in range(count)
        )
    for _ in range(1500):  # degradation products
        yield Read("".join(rng.choices("ACGT", k=int(rng.triangular(15, 36, 15)))))


def _alignment(name: str, read: Read) -> pysam.AlignedSegment:
    alignment = pysam.AlignedSegment()
    alignment.query_name = name
    alignment.query_sequence = _reverse_complement(read.sequence) if read.reverse else read.sequence
    alignment.is_unmapped, alignment.is_reverse = read.start < 0, read.reverse
    if read.start >= 0:
        alignment.reference_id, alignment.reference_start = 0, read.start
        alignment.cigarstring = f"{len(read.sequence)}M"
        alignment.set_tag("NH", 1)
    return alignment
