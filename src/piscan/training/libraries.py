"""The real libraries that the default model is trained on or judged by, under reads/."""

from pathlib import Path
from typing import Any

import piscan
from piscan.scoring.columns import Columns

# Replicates are lanes of one library.
RICH = {
    "mouse 12.5 dpp": "mouse_12.5dpp_decont/*.fastq.gz",
    "mouse pachytene": "mouse_testis_umitools/derived.*",
    "mouse P7": "mouse_P7_ssviz/*.bam",
    "fly ovary": "fly_seqpac/*Ovaries*",
    "fly sample1.fa": "fly_artbio/sample1.fa",
    "fly flamenco": "fly_misipi/*flamenco*",
    "Rhodnius": "rhodnius_ufrj/*.bam",
}
CONTROLS = {
    "human MINTmap": "human_mintmap/*",
    "human ENCODE": "human_encode/rep1*",
    "human HepG2": "human_encode/HepG2*.fastq",
    "human miRTrace 1": "human_mirtrace/sample1.*",
    "human miRTrace 2": "human_mirtrace/sample2.*",
    "human COMPSRA": "human_compsra/*",
    "mouse ARTbio": "mouse_artbio/*",
    "mouse miRTrace": "mouse_mirtrace/*",
    "tomato": "tomato_bleeker/*",
    "fly input.bam": "fly_artbio/input.bam",
    "fly bantam": "fly_misipi/*bantam*",
}
MIXED = {
    "fly embryo, stage 1": "fly_seqpac/Stage1*",
    "fly embryo, stage 5": "fly_seqpac/Stage5*",
    "seqcluster": "multimap_seqcluster/*",
}
HELD_OUT = RICH | CONTROLS | MIXED
TRAINING = {
    "fly sperm": "fly_seqpac/*Sperm*",
    "fly ovary Ago2 IP": "fly_artbio/*ago2ip*",
    "C. elegans": "celegans_tinyrna/*",
}


def paths(data: Path, name: str) -> list[Path]:
    pattern = (HELD_OUT | TRAINING)[name]
    return sorted((data / "reads").glob(pattern)) or [data / "reads" / pattern]


def scan(data: Path, name: str, **settings: Any) -> Columns:
    return piscan.scan(paths(data, name), threads=1, **settings)


def scored_sequences(data: Path, name: str) -> list[str]:
    """A library's distinct sequences, most abundant first, as piscan reads and trims them."""
    columns = scan(data, name, model="paper")
    return columns["sequence"][columns["call"] != "unscored"].tolist()
