"""Small inputs for the scanner, and plain statements of what it should make of them."""

import csv
import random
import sys
from collections import Counter

import pysam

import piscan
from piscan.reads.kits import TRUSEQ

PISCAN = [sys.executable, "-m", "piscan"]
P = "TGACATGAACACAGGTGCTCAGATAGCTTT"


def reverse_complement(sequence):
    return sequence.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def bases(rng, length):
    return "".join(rng.choices("ACGT", k=length))


def small_rnas(reads, distinct, seed=0, one_u=0.8):
    """Reads of skewed abundance, whose 3' ends vary a little as real ones do."""
    rng = random.Random(seed)
    first = [(1 - one_u) / 3] * 3 + [one_u]
    pool = [
        rng.choices("ACGT", first)[0] + bases(rng, rng.randint(23, 30)) for _ in range(distinct)
    ]
    picks = rng.choices(pool, [(rank + 1) ** -0.7 for rank in range(distinct)], k=reads)
    return [read[: len(read) - rng.choice([0, 0, 1, 2])] for read in picks]


def sequenced(inserts, adapter=TRUSEQ, cycles=60, before="", after="", seed=0):
    """Raw reads. Each N in the layout is a random base."""
    rng = random.Random(seed)
    reads = ((before + insert + after + adapter + "N" * cycles)[:cycles] for insert in inserts)
    return ["".join(rng.choice("ACGT") if c == "N" else c for c in read) for read in reads]


def fastq(sequences):
    return "".join(f"@r{i}\n{s}\n+\n{'I' * len(s)}\n" for i, s in enumerate(sequences)).encode()


def fasta(sequences):
    return "".join(f">r{i}\n{s}\n" for i, s in enumerate(sequences)).encode()


def saved(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def sam_line(name, flag, sequence, *tags, start=100, cigar=None):
    cigar = cigar or f"{len(sequence.strip('*')) or 30}M"
    place = ["*", 0, 0, "*"] if flag & 4 else ["chr", start, 30, cigar]
    return "\t".join(map(str, [name, flag, *place, "*", 0, 0, sequence, "*", *tags]))


def bam(path, lines, mode="wb", header="@SQ\tSN:chr\tLN:100000\n", **options):
    parsed = pysam.AlignmentHeader.from_text(header)
    with pysam.AlignmentFile(str(path), mode, header=parsed, **options) as file:
        for line in lines:
            file.write(pysam.AlignedSegment.fromstring(line, parsed))
    return path


def multimapped(sequences, seed=0):
    """Each read aligned one to three times with no flag or tag to say so, in no order."""
    rng = random.Random(seed)
    lines = [
        sam_line(
            f"r{i}", 16 * back, reverse_complement(s) if back else s, start=rng.randint(1, 9999)
        )
        for i, s in enumerate(sequences)
        for back in rng.choices([0, 1], k=rng.choice([1, 1, 2, 3]))
    ]
    rng.shuffle(lines)
    return lines


def pysam_reads(path, **options):
    """(name, sequence as sequenced) for each read of an alignment file, in order."""
    reads, seen = [], set()
    with pysam.AlignmentFile(str(path), check_sq=False, **options) as file:
        for record in file.fetch(until_eof=True):
            second_mate = record.flag & 0xC1 == 0x81
            if record.flag & 0x900 or second_mate or not record.query_sequence:
                continue
            sequence, tags = record.query_sequence, dict(record.get_tags())
            if record.is_reverse:
                sequence = sequence.translate(str.maketrans("ACGTMRYKVHDB", "TGCAKYRMBDHV"))[::-1]
            key = (record.query_name, sequence, tags.get("RG"))
            if not (record.is_unmapped or tags.get("NH") == 1 or record.query_name == "*"):
                if key in seen:
                    continue
                seen.add(key)
            reads.append(key[:2])
    return reads


def counts(path, **settings):
    table = piscan.scan(path, **settings)
    return Counter(dict(zip(table["sequence"], table["count"].tolist(), strict=True)))


def rows(text):
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))
