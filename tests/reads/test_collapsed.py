import pytest

import piscan
from builders import P, counts, saved


def named(tmp_path, *names):
    return saved(tmp_path / "reads.fa", "".join(f">{n}\n{P[i:]}\n" for i, n in enumerate(names)))


@pytest.mark.parametrize(
    "header",
    [
        "{i}-{n}",
        "mmu_{i}_x{n}",
        "seq_{i}_x{n} rnatype:mirna",
        "id{i};size={n}",
        "id{i};size={n};",
        "trn_{i} {n}",
        "tSRR1_Cd{i}_{n}",
        "{i}_count={n}",
        "t0000000{i}\t{n}",
        "ACGT@{n}",
    ],
)
def test_unmistakable_counts(tmp_path, header):
    path = named(tmp_path, header.format(i=1, n=5 * 10**12), header.format(i=2, n=7))
    assert counts(path) == {P: 5 * 10**12, P[1:]: 7}
    assert counts(path, counts="none") == {P: 1, P[1:]: 1}


def test_counts_in_fastq_add_up_after_trimming(tmp_path):
    reads = {"seq_1_x40": f"{P}TGGAATTC", "seq_2_x2": f"{P}TGGAATTCTC"}
    text = "".join(f"@{name}\n{read}\n+\n{'I' * len(read)}\n" for name, read in reads.items())
    assert counts(saved(tmp_path / "reads.fq", text), kit="truseq") == {P: 42}


@pytest.mark.parametrize(
    "names",
    [
        ("1", "2"),
        ("piR-12345", "piR-7"),
        ("read1", "read2"),
        ("1-1", "1-2"),
        ("1000-1029", "2000-2030"),
        ("a 9", "b 9"),
    ],
)
def test_names_are_not_counts(tmp_path, names):
    assert counts(named(tmp_path, *names)) == {P: 1, P[1:]: 1}


def test_joined_collapsed_files_keep_their_counts(tmp_path):
    assert counts(named(tmp_path, "1-50", "2-3", "1-49", "2-4")).total() == 106


def test_bare_numbers_are_counts_on_request(tmp_path):
    assert counts(named(tmp_path, "53", "53"), counts="header") == {P: 53, P[1:]: 53}
    with pytest.raises(piscan.PiscanError, match="finds no count in 'read1'"):
        counts(named(tmp_path, "read1"), counts="header")


def test_a_mixture_is_refused_until_the_user_decides(tmp_path):
    path = named(tmp_path, "a_x5", "b_x3", "read1")
    with pytest.raises(piscan.PiscanError, match=r"record 3: .* --counts header"):
        counts(path)
    assert counts(path, counts="header") == {P: 5, P[1:]: 3, P[2:]: 1}


def test_counts_cannot_overflow(tmp_path):
    with pytest.raises(piscan.PiscanError, match="add up to more"):
        counts(named(tmp_path, *[f"a{i}_x{'9' * 18}" for i in range(20)]))
