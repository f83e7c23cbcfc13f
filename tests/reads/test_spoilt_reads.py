"""Reads that were half trimmed, joined or damaged give the right inserts or a refusal."""

import random

import pytest

import piscan
from builders import P, bases, fastq, reverse_complement, saved, sequenced, small_rnas
from piscan.errors import PiscanError
from piscan.reads.kits import NEBNEXT

PIRNAS, MIRNAS = small_rnas(3000, 3000), small_rnas(3000, 400, one_u=0.25)
FOUR_N = {"before": "NNNN", "after": "NNNN"}
ZAMORE = {"before": "NNNCGANNNTACNNN", "after": "NNNGTCNNNTAGNNN"}


@pytest.fixture
def scan(tmp_path):
    def inserts_found(reads, **settings):
        path = saved(tmp_path / "reads.fq", fastq(reads))
        return list(piscan.scan(path, per_read=True, **settings)["sequence"])

    return inserts_found


def share_right(found, inserts):
    return sum(a == b for a, b in zip(found, inserts, strict=True)) / len(inserts)


def tagged(inserts, before=0, after=0):
    rng = random.Random(0)
    return [bases(rng, before) + insert + bases(rng, after) for insert in inserts]


@pytest.mark.parametrize("inserts", [PIRNAS, MIRNAS], ids=["piRNA", "miRNA"])
@pytest.mark.parametrize(("before", "after"), [(2, 2), (3, 0)])
def test_a_short_tag_left_on_trimmed_reads_is_cut(scan, inserts, before, after):
    assert scan(tagged(inserts, before, after)) == inserts


def test_a_tag_is_found_when_the_file_starts_with_one_locus(scan):
    inserts = [P] * 10_000 + PIRNAS
    assert scan(tagged(inserts, 4, 4)) == inserts


@pytest.mark.parametrize("tag", ["G", "GGG", "TCGA", "TTCAGAGTTCTA"])
@pytest.mark.parametrize("is_raw", [False, True])
def test_a_fixed_tag_stops_the_run_until_it_is_cut(scan, tag, is_raw):
    reads = [tag + insert for insert in PIRNAS]
    reads = sequenced(reads, cycles=70) if is_raw else reads
    if (tag, is_raw) != ("G", True):  # there the 1U peak decides
        with pytest.raises(PiscanError, match="--cut"):
            scan(reads)
    assert scan(reads, cut=(len(tag), 0)) == PIRNAS


def test_a_tag_left_at_the_3_prime_end_stops_the_run(scan):
    with pytest.raises(PiscanError, match="--cut"):
        scan(tagged(PIRNAS, after=4))


def test_poly_a_is_found_after_the_adapter_behind_it_was_removed(scan):
    inserts = [insert[:22].rstrip("A") for insert in MIRNAS]
    rng = random.Random(0)
    assert scan([read + "A" * rng.randint(10, 16) for read in tagged(inserts, 3)]) == inserts


@pytest.mark.parametrize("inserts", [PIRNAS, MIRNAS], ids=["piRNA", "miRNA"])
def test_template_switching_after_a_umi(scan, inserts):
    inserts = [insert.rstrip("A") for insert in inserts]
    reads = sequenced(inserts, "A" * 25, 75, before="N" * 13 + "GGG")
    assert share_right(scan(reads), inserts) > 0.99


def test_an_abundant_rna_behind_a_long_tag_is_no_adapter(scan):
    inserts = [insert for pair in zip(PIRNAS, [P] * 3000, strict=True) for insert in pair]
    assert share_right(scan(sequenced(inserts, cycles=80, **ZAMORE)), inserts) > 0.99


def test_the_kit_is_learnt_past_first_tiles_of_n(scan):
    found = scan(["N" * 35] * 10_500 + sequenced(PIRNAS, **FOUR_N))
    assert share_right(found[10_500:], PIRNAS) > 0.99


@pytest.mark.parametrize(
    ("reads", "message"),
    [
        ([insert.ljust(35, "N") for insert in PIRNAS], "--trim-n"),
        ([reverse_complement(insert) for insert in PIRNAS], "reverse-complemented"),
        (sequenced(PIRNAS, cycles=36, **FOUR_N), "end before"),
        (sequenced([s[:16] for s in MIRNAS] + PIRNAS, cycles=36, **FOUR_N), "end before"),
    ],
    ids=["masked", "reversed", "no adapter reached", "some reached"],
)
def test_reads_that_no_trimming_repairs_are_refused(scan, reads, message):
    with pytest.raises(PiscanError, match=message):
        scan(reads)
    assert scan(reads, kit="none") == reads


KITS = {
    "trimmed": PIRNAS,
    "truseq": sequenced(PIRNAS),
    "4N": sequenced(PIRNAS, **FOUR_N),
    "nebnext": sequenced(PIRNAS, NEBNEXT),
}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("truseq", "4N"),
        ("4N", "truseq"),
        ("truseq", "nebnext"),
        ("trimmed", "truseq"),
        ("4N", "trimmed"),
    ],
)
def test_two_kits_in_one_file_are_refused(scan, first, second):
    with pytest.raises(PiscanError, match="a file of their own"):
        scan(KITS[first] * 4 + KITS[second] * 2)


@pytest.mark.parametrize("threads", [1, 3])
def test_longer_inserts_do_not_hide_a_later_kit(scan, threads):
    longer = sequenced(tagged(PIRNAS, after=8))
    with pytest.raises(PiscanError, match="a file of their own"):
        scan(KITS["truseq"] * 4 + longer + KITS["4N"] * 2, chunk_bytes=2**17, threads=threads)


def test_one_kit_may_hold_unlike_samples(scan):
    inserts = PIRNAS * 4 + [insert[:21] for insert in MIRNAS] * 2
    assert share_right(scan(sequenced(inserts, **FOUR_N)), inserts) > 0.99
