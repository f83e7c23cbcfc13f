import gzip

import numpy as np
import pytest

from piscan.errors import PiscanError
from piscan.sequences import Sequences
from piscan.training import labelled
from piscan.training.labelled import Label, Task, read_labelled
from training.synthetic import random_sequences, write_fasta

POSITIVES, NEGATIVES = random_sequences(25, 1), random_sequences(25, 2)


@pytest.fixture
def paths(tmp_path):
    return {
        Label.POSITIVE: write_fasta(tmp_path / "positive.fa", POSITIVES),
        Label.NEGATIVE: write_fasta(tmp_path / "negative.fa", NEGATIVES),
    }


def test_unusable_sequences_are_left_out_and_counted(paths, caplog):
    unusable = ["A" * 18, "C" * 41, "ACGTACGTACNGTACGTACGT", NEGATIVES[0], POSITIVES[3]]
    write_fasta(paths[Label.POSITIVE], POSITIVES + unusable)
    found = read_labelled(paths)
    assert found.sequences.to_strings() == POSITIVES + NEGATIVES[1:]
    assert found.labels.tolist() == [Label.POSITIVE] * 25 + [Label.NEGATIVE] * 24
    assert caplog.messages == [
        f"{paths[Label.POSITIVE]}: of 30 sequences, left out 2 outside 19 to 40 nt, "
        "1 with a letter other than A, C, G, T and U, 1 also in another class, 1 repeated",
        f"{paths[Label.NEGATIVE]}: of 25 sequences, left out 1 also in another class",
    ]


def test_a_file_as_people_save_it_reads_like_a_clean_one(paths):
    rna = [text.lower().replace("t", "u") for text in POSITIVES]
    text = "\r\n\r\n".join(f">a name\r\n{each[:10]}\r\n{each[10:]}\t" for each in rna)
    paths[Label.POSITIVE].write_bytes(gzip.compress(text.encode("utf-8-sig")))
    assert read_labelled(paths).sequences.to_strings() == POSITIVES + NEGATIVES


@pytest.mark.parametrize(
    "texts, message",
    [
        ([], "empty"),
        (["ACGT" * 20], r"no usable sequences \(1 outside 19 to 40 nt\)"),
        (NEGATIVES, r"no usable sequences \(25 also in another class\)"),
        (POSITIVES[:19], "needs 20 sequences .* has 19"),
        (["ACGTTGCAACGTTGCA" + text[:9] for text in POSITIVES], "first 16 bases, and this has 1"),
    ],
)
def test_a_class_that_cannot_be_learned_is_refused(paths, texts, message):
    write_fasta(paths[Label.POSITIVE], texts)
    with pytest.raises(PiscanError, match=f"positive.fa: .*{message}"):
        read_labelled(paths)


def test_a_file_past_the_limit_is_refused(paths, monkeypatch):
    monkeypatch.setattr(labelled, "MAX_RECORDS", 24)
    with pytest.raises(PiscanError, match="at most 24 sequences"):
        read_labelled(paths)


def test_a_sample_caps_each_class_and_takes_one_of_a_family():
    texts = [text + tail for text in POSITIVES + NEGATIVES[:5] for tail in ("", "A")]
    sample = Task(Sequences.from_strings(texts), np.arange(60) < 50).sample(10, seed=0)
    assert sample.truth.tolist() == [True] * 10 + [False] * 5
    assert len({text[:16] for text in sample.sequences.to_strings()}) == 15
