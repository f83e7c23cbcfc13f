"""Chooses the known RNAs that go into the built-in screen."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import pysam

from piscan.reads.kits import NEBNEXT, QIASEQ, TRUSEQ
from piscan.scoring._screen import K
from piscan.scoring.screen import Screen
from piscan.sequences import BASES

Reference = tuple[str, str]  # a class and a sequence

MIRNA_FLANK = 4  # whole hairpins would double the table, and many lie in transposons
MIN_TRNA_SCORE = 50  # tRNAscan-SE's; lower ones are mostly SINEs, which do make piRNAs
TRANSCRIBED_RDNA = 13_400  # the spacer beyond is full of repeats

# Ensembl's "miRNA" and most of its "misc_RNA" genes are predictions inside repeats.
BIOTYPES = {
    "Mt_rRNA": "rRNA",
    "Mt_tRNA": "tRNA",
    "rRNA": "rRNA",
    "ribozyme": "other_ncRNA",
    "scaRNA": "snoRNA",
    "snRNA": "snRNA",
    "snoRNA": "snoRNA",
}
OTHER_GENES = re.compile(r"(RNY\d|Y_RNA|VTRNA.*|Vault.*|RN7SL?\d|RN7SK)", re.IGNORECASE)


def build_screen(folder: Path) -> Screen:
    references = defaultdict(list)
    for source in _mirnas, _trnas, _rrnas, _ensembl, _small_nuclear, _artefacts:
        for name, sequence in source(folder):
            references[name].append(sequence)
    return Screen.build(references)


def records(folder: Path, *patterns: str) -> Iterator[tuple[str, str]]:
    """The whole header, which says what it is, and the sequence of each record."""
    for pattern in patterns:
        for path in sorted(folder.glob(pattern)) or [folder / pattern]:  # a missing one fails
            with pysam.FastxFile(str(path)) as file:
                for record in file:
                    text = str(record.sequence).upper().replace("U", "T")
                    yield f"{record.name} {record.comment}", text


def _mirnas(folder: Path) -> Iterator[Reference]:
    matures = [text for _, text in records(folder, "mirbase/mature.fa.gz", "mirgenedb/*.fas")]
    yield from (("miRNA", text) for text in matures)
    lengths = {text[:K]: len(text) for text in sorted(matures, key=len)}
    for _, hairpin in records(folder, "mirbase/hairpin.fa.gz"):
        for start in range(len(hairpin)):
            if length := lengths.get(hairpin[start : start + K]):
                yield "miRNA", hairpin[max(start - MIRNA_FLANK, 0) : start + length + MIRNA_FLANK]


def _trnas(folder: Path) -> Iterator[Reference]:
    for header, text in records(folder, "trna/*.fa", "fly_ncrna/*-tRNA-*"):
        score = re.search(r"Sc: ([\d.]+)", header)
        if not score or float(score[1]) >= MIN_TRNA_SCORE:
            yield "tRNA", f"{text}CCA"


def _rrnas(folder: Path) -> Iterator[Reference]:
    for _, text in records(folder, "*/rRNA*", "*/rDNA*", "fly_ncrna/*-rRNA-*"):
        yield "rRNA", text[:TRANSCRIBED_RDNA]


def _ensembl(folder: Path) -> Iterator[Reference]:
    for header, text in records(folder, "*/*_cdhit.fa"):
        fields = dict(re.findall(r'gene_(?:bio)?(type|name) "(.*?)"', header))
        if name := BIOTYPES.get(fields.get("type", "")):
            yield name, text
        elif OTHER_GENES.fullmatch(fields.get("name", "")):
            yield "other_ncRNA", text


def _small_nuclear(folder: Path) -> Iterator[Reference]:
    files = "human_ncrna/snoRNA.fasta", "fly_ncrna/*snoRNA*", "mouse_ncrna/rnacentral*"
    for header, text in records(folder, *files):
        if re.search("type=snRNA|spliceosomal|small nuclear", header):
            yield "snRNA", text
        elif re.search("snoRNA|scaRNA|nucleolar|Cajal", header):
            yield "snoRNA", text


def _artefacts(folder: Path) -> Iterator[Reference]:
    """Adapters and primers on both strands, and runs of one or two bases."""
    for text in [TRUSEQ, NEBNEXT, QIASEQ, *(text for _, text in records(folder, "artifacts/*.fa"))]:
        yield "artefact", text
        yield "artefact", text[::-1].translate(str.maketrans(BASES, BASES[::-1]))
    for pair in product(BASES, repeat=2):
        yield "artefact", "".join(pair) * K
