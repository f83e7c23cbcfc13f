import numpy as np
import pytest

from piscan.errors import PiscanError
from piscan.scoring import screen as screens
from piscan.scoring.calls import REASONS
from piscan.scoring.screen import PRECEDENCE, Screen, built_in_screen, contaminant_screen
from piscan.sequences import Sequences

LET_7 = "TGAGGTAGTAGGTTGTATAGTT"
GLU_HALF = "TCCCTGGTGGTCTAGTGGTTAGGATTCGGCGC"


def random_bases(rng, length):
    return "".join(rng.choice(list("ACGT"), length))


def names(screen, reads):
    return [REASONS[code] for code in screen.reasons(Sequences.from_strings(reads))]


def substitutions(read, places):
    return [read[:i] + base + read[i + 1 :] for i in places for base in "ACGT" if base != read[i]]


def by_the_rule(known, read):
    """The documented rule, on a dictionary of k-mers."""
    end = max((i for i in range(18, len(read) + 1) if read[i - 18 : i] in known), default=0)
    early = [version for version in substitutions(read, range(18)) if version[:18] in known]
    for version in [read, *early, *substitutions(read, range(len(read))[18 : end + 1])]:
        hits = [i for i in range(len(read) - 17) if version[i : i + 18] in known]
        if 10 * len({i + j for i in hits for j in range(18)}) >= 7 * len(read):
            return min((known[version[i : i + 18]] for i in hits), key=PRECEDENCE.index)
    return "model"


def test_the_table_follows_the_rule():
    rng = np.random.default_rng(0)
    references = {name: [random_bases(rng, 300) for _ in range(3)] for name in PRECEDENCE[::-1]}
    references["miRNA"].append(references["tRNA"][0][:150])  # in two classes
    known = {
        text[i : i + 18]: name
        for name, texts in references.items()
        for text in texts
        for i in range(len(text) - 17)
    }
    whole = "".join(text for texts in references.values() for text in texts)
    reads = []
    for start in rng.integers(0, len(whole) - 40, 4000):
        known_part, other = (
            whole[start:][: rng.integers(19, 33)],
            random_bases(rng, rng.integers(9)),
        )
        read = known_part + other if start % 4 else other + known_part
        for _ in range(rng.integers(3)):
            read = rng.choice(substitutions(read, [rng.integers(len(read))]))
        reads.append(str(read))
    expected = [by_the_rule(known, read) for read in reads]
    assert set(expected) == {*PRECEDENCE, "model"}
    assert names(Screen.build(references), reads) == expected


@pytest.mark.parametrize(("read", "name"), [(LET_7, "miRNA"), (GLU_HALF, "tRNA")])
def test_no_single_mismatch_hides_a_known_rna(read, name):
    variants = [read, read + "TTT", *substitutions(read + "A", range(len(read)))]
    assert set(names(built_in_screen(), variants)) == {name}


def test_adapters_and_simple_repeats_are_artefacts():
    reads = ["TGGAATTCTCGGGTGCCAAGG", "T" * 28, "TG" * 14]
    assert set(names(built_in_screen(), reads)) == {"artefact"}


def test_random_reads_are_seldom_screened():
    codes = np.random.default_rng(0).integers(0, 4, 24 * 100_000, np.uint8)
    reasons = built_in_screen().reasons(Sequences(codes, np.arange(100_001) * 24))
    assert np.mean(reasons != 0) < 0.003


def test_contaminants_are_read_however_they_were_saved(tmp_path):
    text = random_bases(np.random.default_rng(0), 60)
    path = tmp_path / "own.fa"
    rna = text.lower().replace("t", "u")
    path.write_bytes(f"\ufeff>one\r\n{rna[:30]}\r\n{rna[30:]}\r\n\r\n>two\r\nACGTN\r\n".encode())
    assert names(contaminant_screen(path), [text[15:45], LET_7]) == ["contaminant", "model"]


@pytest.mark.parametrize("text", ["", ">short\nACGTACGT\n", f">gaps\n{'ACGTACGTN' * 9}\n"])
def test_contaminants_that_could_match_nothing_are_refused(tmp_path, text):
    (tmp_path / "own.fa").write_text(text)
    with pytest.raises(PiscanError, match=r"own\.fa"):
        contaminant_screen(tmp_path / "own.fa")


def test_too_many_contaminants_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(screens, "MAX_CONTAMINANT_BASES", 50)
    (tmp_path / "own.fa").write_text(f">a\n{GLU_HALF}\n>b\n{GLU_HALF}\n")
    with pytest.raises(PiscanError, match="at most 50 nt"):
        contaminant_screen(tmp_path / "own.fa")
