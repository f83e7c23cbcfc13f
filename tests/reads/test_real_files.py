"""Public libraries and format test suites, against cutadapt, pysam and Biopython."""

import io
from collections import Counter

import numpy as np
import pytest
from Bio.SeqIO.FastaIO import SimpleFastaParser
from Bio.SeqIO.QualityIO import FastqGeneralIterator
from cutadapt.adapters import BackAdapter
from xopen import xopen

from builders import counts, fastq, pysam_reads, sequenced
from piscan import PiscanError
from piscan._records import Records
from piscan.reads.faults import BadInput
from piscan.reads.kits import KITS, Layout
from piscan.reads.layout import choose_layout
from piscan.reads.options import ReadOptions
from piscan.reads.reader import open_reads
from piscan.reads.source import Source

TRUE_LAYOUTS = {
    "celegans_tinyrna": KITS["nebnext"],
    "fly_seqpac": KITS["nebnext"],
    "human_compsra": KITS["nextflex-v3"],
    "human_mirtrace": KITS["truseq"],
    "mouse_12.5dpp_decont": KITS["truseq"],
    "mouse_artbio": KITS["truseq"],
    "mouse_mirtrace": KITS["qiaseq"],
    "tomato_bleeker": KITS["truseq"],
    "umitools.test.sRNA-seq.fq.gz": Layout(None, 15, 15),
}


def sequences(path, **options):
    with open_reads(Source.of(path), ReadOptions(**options)) as reader:
        return [sequence for records in reader for sequence in records.sequences()]


def biopython_sequences(path):
    parse = SimpleFastaParser if path.suffix in (".fa", ".fasta") else FastqGeneralIterator
    with xopen(path, threads=0) as file:
        return [record[1].upper().replace("U", "T") for record in parse(file)]


def true_layout(path):
    return TRUE_LAYOUTS.get(path.parent.name) or TRUE_LAYOUTS.get(path.name, Layout())


def test_no_part_of_a_library_is_trimmed_wrongly(data):
    rng = np.random.default_rng(0)
    for path in sorted(data.glob("reads/*/*")):
        with open_reads(Source.of(path), ReadOptions(kit="none", counts="none")) as reader:
            reads = Records.join(list(reader))
        adapter, *cuts = true_layout(path)
        for size in (10, 30, 100, 300, 1000, 3000) * 3:
            part = reads[rng.integers(max(len(reads) - size, 1)) :][:size]
            try:
                layout = choose_layout(part, ReadOptions(), path.name)
            except BadInput:
                assert size < 1000, path  # with fewer reads it may ask for the kit
            else:
                assert [*layout[1:]] == cuts, (path, size)
                assert (layout.adapter or "")[:8] == (adapter or "")[:8], (path, size)


def test_inserts_agree_with_cutadapt(data):
    paths = [path for path in data.glob("reads/*/*") if path.suffix != ".bam"]
    assert len(paths) >= 20
    for path in paths:
        layout = true_layout(path)
        adapter = layout.adapter and BackAdapter(layout.adapter)
        agree = []
        for found, read in list(zip(sequences(path), biopython_sequences(path), strict=True))[::4]:
            end = match.rstart if adapter and (match := adapter.match_to(read)) else len(read)
            agree.append(found == read[layout.cut_5 : max(end - layout.cut_3, 0)])
        assert sum(agree) / len(agree) >= (0.99 if adapter else 1), path


REWRAPPINGS = [
    {},
    {"cycles": 36},
    {"before": "NNNN", "after": "NNNN"},
    {"after": "N" * 8, "cycles": 70},
    {"adapter": "CGTCGTATCGGACTTAGCCATGCA"},
    {"adapter": "ATCTCGTATGCCGTCTTCTGCTTG"},
]


@pytest.mark.parametrize("size", [40, 3000])
def test_real_inserts_in_other_kits_are_cut_right_or_refused(data, size):
    wrong, refused, paths = [], 0, sorted(data.glob("reads/*/*.f*q*"))
    for path in paths:
        inserts = [read for read in sequences(path)[:size] if len(read) <= 33]
        for layout in REWRAPPINGS[: 3 if size < 100 else None]:
            raw = Source("raw", io.BytesIO(fastq(sequenced(inserts, **layout))))
            try:
                found = sequences(raw)
            except PiscanError:
                refused += 1
                continue
            if sum(map(str.__eq__, found, inserts)) < 0.9 * len(inserts):
                wrong.append((path.name, layout))
    assert wrong == []
    # The worm's library has too few copies to show where an 8-nt tag ends.
    assert refused <= (len(paths) if size < 100 else 1)


def test_labelled_sets_stay_untouched(data):
    for path in data.glob("labelled/*/*.fa"):
        assert sequences(path) == sequences(path, kit="none"), path


def test_counts_agree_with_pysam(data):
    paths = list(data.glob("reads/*/*.bam"))
    assert len(paths) >= 9
    for path in paths:
        expected = Counter()
        for name, sequence in dict(pysam_reads(path)).items():
            expected[sequence] += int(name.split("-")[1]) if "ssviz" in str(path) else 1
        assert counts(path) == expected, path


def read_unless_not_small_rna(read, path, **options):
    """Long reads must be refused as such, and then read with no trimming."""
    try:
        return read(path, **options)
    except PiscanError as error:
        if "not small RNA" not in str(error):
            raise
    found = read(path, kit="none", **options)
    assert sorted(map(len, found))[len(found) // 2] > 40
    return found


def test_the_fastq_suite(data):
    paths = list(data.glob("formats/biopython_fastq/*"))
    assert len(paths) >= 60
    for path in paths:
        if path.name.startswith("error_"):
            with pytest.raises(PiscanError, match=rf"{path.name}: record \d+, line \d+: "):
                sequences(path)
        else:
            assert read_unless_not_small_rna(sequences, path) == biopython_sequences(path), path


def reference_of(path, data):
    if "hts-specs" in path.parts:
        return data / "formats/hts-specs/cram/ce.fa"
    return path.with_name("ce.fa" if path.stem == "range" else path.stem.split("#")[0] + ".fa")


def test_the_sam_bam_and_cram_suites(data, tmp_path, monkeypatch):
    monkeypatch.setenv("REF_PATH", str(tmp_path))
    paths = [p for p in data.glob("formats/hts*/**/*") if p.suffix in (".sam", ".bam", ".cram")]
    assert len(paths) >= 250
    for path in paths:
        reference = None
        if path.suffix == ".cram":  # a copy, because htslib writes an index beside it
            reference = tmp_path / (source := reference_of(path, data)).name
            if not reference.exists():
                reference.write_bytes(source.read_bytes())
        expected = []
        if path.stat().st_size:
            expected = pysam_reads(path, reference_filename=reference and str(reference))
        found = read_unless_not_small_rna(counts, path, reference=reference)
        assert found == Counter(sequence for _, sequence in expected), path
