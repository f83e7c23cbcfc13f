"""Simulated libraries of any size, in each format. Needs samtools for BAM and CRAM.

python benchmarks/inputs.py FOLDER READS DISTINCT_SHARE FORMAT...
"""

import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
from isal import igzip

from piscan.reads.kits import TRUSEQ

FORMATS = ("bam", "unaligned.bam", "cram", "sorted.cram", "fastq.gz", "raw.fastq.gz", "fasta")
GENOME_LENGTH = 20_000_000
SHORTEST, LONGEST, CYCLES = 23, 31, 50
BLOCK = 100_000
LETTERS = np.frombuffer(b"ACGT", np.uint8)
AFTER_INSERT = np.frombuffer(f"{TRUSEQ}AACTCCAGTCACATCACGATCTCGTATGCC".encode(), np.uint8)


@cache
def genome():
    return np.random.default_rng(0).integers(0, 4, GENOME_LENGTH, dtype=np.uint8)


def library(folder: Path, reads: int, distinct_share: float, kind: str) -> Path:
    """The file's path. It is written only if it is not there yet."""
    path = folder / f"{reads}-{distinct_share}.{kind}"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"partial-{path.name}")
        write = _write_alignments if kind.endswith("am") else _write_text
        write(partial, _blocks(reads, max(round(reads * distinct_share), 1)), kind)
        partial.replace(path)
    return path


def reference(folder: Path) -> Path:
    path = folder / "genome.fa"
    if not path.exists():
        path.write_bytes(b">chr\n" + LETTERS[genome()].tobytes() + b"\n")
        subprocess.run(["samtools", "faidx", path], check=True)
    return path


def _blocks(reads, distinct):
    """Each distinct read once and the rest by Zipf's law, shuffled. Four in five start with U."""
    rng = np.random.default_rng(reads)
    inner = genome()[: -2 * CYCLES]
    ends = [np.flatnonzero(inner == 3) * 2, np.flatnonzero(inner == 0) * 2 + 1]  # 5' end, strand
    sites = np.concatenate([*ends, rng.integers(0, 2 * len(inner), GENOME_LENGTH // 6)])
    sites = sites[sites > 2 * CYCLES]
    lengths = LONGEST - SHORTEST + 1
    pool = rng.choice(len(sites) * lengths, distinct, replace=False)
    zipf = (distinct ** rng.random(reads - distinct, np.float32)).astype(np.int32) - 1
    picks = np.concatenate([np.arange(distinct, dtype=np.int32), zipf])
    rng.shuffle(picks)
    for first in range(0, reads, BLOCK):
        site, length = np.divmod(pool[picks[first : first + BLOCK]], lengths)
        five_prime, reverse = np.divmod(sites[site], 2)
        yield rng, first + np.arange(len(site)), five_prime, reverse == 1, length + SHORTEST


def _digits(values, width):
    return (values[:, None] // 10 ** np.arange(width - 1, -1, -1) % 10 + ord("0")).astype(np.uint8)


def _join(rows, *fields):
    """Lines made of fixed texts and matrices of letters, in which 0 is padding."""
    columns = [
        np.broadcast_to(np.frombuffer(f, np.uint8), (rows, len(f))) if isinstance(f, bytes) else f
        for f in fields
    ]
    return np.hstack(columns).tobytes().replace(b"\0", b"")


def _names(rng, numbers):
    x = _digits(rng.integers(10_000, 30_000, len(numbers)), 5)
    tile, y = _digits(numbers // 20_000 + 11_101, 5), _digits(numbers % 20_000 + 10_000, 5)
    return b"NB501361:177:HMFYWAFXX:1:", tile, b":", x, b":", y


def _bases(five_prime, reverse, length, width, as_sequenced):
    column = np.arange(width)
    if as_sequenced:
        codes = genome()[five_prime[:, None] + np.where(reverse[:, None], -column, column)]
        codes[reverse] = 3 - codes[reverse]
    else:
        codes = genome()[(five_prime - reverse * (length - 1))[:, None] + column]
    return LETTERS[codes] * (column < length[:, None])


def _qualities(rng, bases):
    levels = np.frombuffer(b"EEEEEEEEEEEEEEEEEEEEEEEEEEEAA/6<", np.uint8)
    return levels[rng.integers(0, 32, bases.shape, dtype=np.uint8)] * (bases > 0)


def _write_text(path, blocks, kind):
    with igzip.open(path, "wb", 2) if kind.endswith("gz") else path.open("wb") as file:
        for rng, numbers, five_prime, reverse, length in blocks:
            names = _names(rng, numbers)
            bases = _bases(five_prime, reverse, length, CYCLES if "raw" in kind else LONGEST, True)
            if "raw" in kind:
                tail = AFTER_INSERT[np.maximum(np.arange(CYCLES) - length[:, None], 0)]
                bases = np.where(bases > 0, bases, tail)
                errors = (bases == tail) & (rng.random(bases.shape, np.float32) < 0.003)
                bases[errors] = rng.choice(LETTERS, errors.sum())
            if kind == "fasta":
                file.write(_join(len(numbers), b">", *names, b"\n", bases, b"\n"))
            else:
                rest = (b"\n", bases, b"\n+\n", _qualities(rng, bases), b"\n")
                file.write(_join(len(numbers), b"@", *names, b" 1:N:0:ATCACG", *rest))


def _write_alignments(path, blocks, kind):
    """As bowtie writes them: without NH, so that every name must be remembered."""
    options = ["--reference", reference(path.parent)] if kind.endswith("cram") else []
    command = ["samtools", "sort" if "sorted" in kind else "view", "-@2", *options, "-o", path, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as samtools:
        samtools.stdin.write(f"@HD\tVN:1.6\n@SQ\tSN:chr\tLN:{GENOME_LENGTH}\n".encode())
        for rng, numbers, five_prime, reverse, length in blocks:
            bases = _bases(five_prime, reverse, length, LONGEST, kind == "unaligned.bam")
            if kind == "unaligned.bam":
                place, tags = [b"\t4\t*\t0\t0\t*"], []
            else:
                flag = np.where(reverse[:, None], [49, 54], [0, 48]).astype(np.uint8)
                start, size = (
                    _digits(five_prime - reverse * (length - 1) + 1, 8),
                    _digits(length, 2),
                )
                place = [b"\t", flag, b"\tchr\t", start, b"\t255\t", size, b"M"]
                tags = [b"\tXA:i:0\tMD:Z:", size, b"\tNM:i:0"]
            read = (b"\t*\t0\t0\t", bases, b"\t", _qualities(rng, bases))
            samtools.stdin.write(
                _join(len(numbers), *_names(rng, numbers), *place, *read, *tags, b"\n")
            )
    if samtools.returncode:
        sys.exit("samtools failed")


if __name__ == "__main__":
    for kind in sys.argv[4:] or FORMATS:
        print(library(Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]), kind))
