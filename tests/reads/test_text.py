"""FASTQ, FASTA and lists, as people save them."""

import bz2
import gzip
import lzma
import subprocess
from collections import Counter

import pysam
import pytest
from xopen import xopen

import piscan
from builders import PISCAN, P, bam, counts, fasta, fastq, rows, sam_line, saved, small_rnas

READS = small_rnas(60, 20)


def wrapped_fastq(sequences):
    return "".join(
        f"@r\n{s[:9]}\n{s[9:]}\n+r\n{'I' * 9}\n{'@' * (len(s) - 9)}\n" for s in sequences
    )


SHAPES = {
    "FASTQ": fastq(READS),
    "wrapped FASTQ": wrapped_fastq(READS).encode(),
    "FASTA": fasta(READS),
    "wrapped FASTA": fasta(f"{s[:9]}\n{s[9:]}" for s in READS),
    "list": "".join(f"{s}\n" for s in READS).encode(),
}
HABITS = {
    "as is": lambda text: text,
    "lower-case U": lambda text: text.replace(b"T", b"U").lower(),
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "CR": lambda text: text.replace(b"\n", b"\r"),
    "BOM": lambda text: b"\xef\xbb\xbf" + text,
    "blank lines": lambda text: b"\n" + text.replace(b"\n", b"\n\n"),
    "trailing blanks": lambda text: text.replace(b"\n", b" \t\n"),
    "no final newline": lambda text: text.rstrip(),
    "comment": lambda text: b"# from the core facility\n" + text,
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_way_a_file_is_saved_does_not_matter(tmp_path, shape, habit):
    path = saved(tmp_path / "reads", HABITS[habit](SHAPES[shape]))
    assert list(piscan.scan(path, per_read=True, chunk_bytes=37)["sequence"]) == READS


@pytest.mark.parametrize("title", ["My sequences", "Tag", "count", "RNA", f"# like {P}"])
@pytest.mark.parametrize("shape", ["FASTA", "list"])
def test_a_title_is_passed_over(tmp_path, shape, title):
    path = saved(tmp_path / "reads", f"{title}\n".encode() + SHAPES[shape])
    assert counts(path) == Counter(READS)


@pytest.mark.parametrize("first", ["ACGT", "T..A..C..G..A..C"])
def test_a_poor_first_read_is_no_title(tmp_path, first):
    assert counts(saved(tmp_path / "reads", f"{first}\n{P}\n")) == {first: 1, P: 1}


def test_indented_fasta(tmp_path):
    assert counts(saved(tmp_path / "reads", f"  >a\n  {P}\n  >b\n  {P}\n")) == {P: 2}


def bgzf(content, path):
    with pysam.BGZFile(str(path), "wb") as file:
        file.write(content)
    return path.read_bytes()


def zstd(content, path):
    with xopen(path, "wb", format="zst", threads=0) as file:
        file.write(content)
    return path.read_bytes()


@pytest.mark.parametrize(
    "compress",
    [
        lambda text, _: gzip.compress(text[:100]) + gzip.compress(text[100:]),
        lambda text, _: bz2.compress(text),
        lambda text, _: lzma.compress(text),
        zstd,
        bgzf,
        lambda text, path: bgzf(text[:100], path) + gzip.compress(text[100:]),
    ],
)
def test_compression_is_told_from_the_content_and_a_cut_is_noticed(cli, tmp_path, compress):
    content = compress(fastq(READS), tmp_path / "scratch")
    assert counts(saved(tmp_path / "reads.fa.xz", content)) == Counter(READS)
    outcome = cli("run", saved(tmp_path / "cut", content[:-12]))
    assert (outcome.code, outcome.out) == (1, "")
    assert "cut short" in outcome.err or "damaged" in outcome.err


@pytest.mark.parametrize("command", ['cat "$0" | "$@" -', '"$@" <(cat "$0")', '"$@" - < "$0"'])
def test_pipes_give_what_files_give(cli, tmp_path, command):
    gzipped = saved(tmp_path / "reads.gz", gzip.compress(fastq(READS)))
    aligned = bam(tmp_path / "reads.bam", [sam_line(f"r{i}", 0, s) for i, s in enumerate(READS)])
    expected = cli("run", gzipped, "--per-read").out
    for path in (gzipped, aligned):
        arguments = ["bash", "-c", command, path, *PISCAN, "run", "--per-read"]
        assert subprocess.run(arguments, capture_output=True, text=True).stdout == expected


def test_an_empty_file_gives_a_header_and_zeros(cli, tmp_path):
    outcome = cli("run", saved(tmp_path / "empty", ""))
    assert (outcome.code, outcome.out.count("\n")) == (0, 1)
    assert "reads: 0; distinct sequences: 0" in outcome.err


def test_names_stay_in_their_column_and_stay_text(cli, tmp_path):
    names = {
        "@read1": "@read1",
        "a\tb": "a",
        " b c": "b",
        "": "NA",
        '"x': "'x",
        "=1+1": "'=1+1",
        "@SUM(A1)": "'@SUM(A1)",
        "-2+3": "'-2+3",
        "é": "é",
    }
    path = saved(tmp_path / "reads.fa", "".join(f">{name}\n{P}\n" for name in names))
    table = rows(cli("run", path, "--per-read").out)
    assert [(row["name"], row["sequence"]) for row in table] == [(n, P) for n in names.values()]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f">a\n{P}\n>b\n{P}\nACG7\n", "record 2, line 5: '7' is not a nucleotide"),
        ("@a\nACGT\n+\nIIII\n@b\nACGT\n+\nIII\n", "record 2, line 8: the file ends"),
        ("@a\nACGT\n+\nIII\n@b\nACGT\n+\nIIII\n", "record 1, line 5: the sequence and its qual"),
        ("@a\nACGT\nIIII\n@b\n", "record 1, line 4: the '+' line is missing"),
        ("IIII\n@b\nACGT\n+\nIIII\n", "line 1: this is not how"),
        (">a\nACGT\n".encode("utf-16"), "UTF-16"),
        (bytes(range(256)), "line 1: this is not how"),
        (b">a\n" + b"A" * 2**24, "record 1, line 1: it is larger than the limit of 16 MiB"),
        (b">" + b"a" * 70000 + b"\nA\n", "record 1, line 1: the name is longer"),
    ],
    ids=range(9),
)
def test_bad_text_gets_one_line_with_the_place(cli, tmp_path, text, message):
    outcome = cli("run", saved(tmp_path / "bad", text))
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert f"{tmp_path / 'bad'}: " in outcome.err
    assert message in outcome.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"sequence\tcount\n{P}\t40\n", "line 2: a list has one sequence a line"),
        (f'"40","{P.lower()}"\n', "line 1: a list has one sequence a line"),
        (f"Sequence\tCount\tCall\tReason\n{P}\t1\tpiRNA\tmodel\n", "line 1: this calls table was"),
    ],
)
def test_a_table_that_is_no_list_is_named_as_such(cli, tmp_path, text, cause):
    outcome = cli("run", saved(tmp_path / "table.txt", text))
    assert outcome.code == 1
    assert cause in outcome.err
