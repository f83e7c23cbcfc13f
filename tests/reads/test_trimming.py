import random

import pytest
from cutadapt.adapters import BackAdapter

import piscan
from builders import P, bases, counts, fastq, saved, sequenced, small_rnas
from piscan.reads.kits import NEBNEXT, QIASEQ, TRUSEQ

UNKNOWN = "CTGACCATGGCTAGTCAGGTCACT"
LAYOUTS = {
    "truseq": {},
    "short run": {"cycles": 36},
    "nebnext": {"adapter": NEBNEXT},
    "4N": {"before": "NNNN", "after": "NNNN"},
    "4N nebnext": {"adapter": NEBNEXT, "before": "NNNN", "after": "NNNN"},
    "6N at the 5' end": {"before": "NNNNNN"},
    "qiaseq": {"adapter": QIASEQ + "N" * 12 + NEBNEXT, "cycles": 85},
    "4N qiaseq": {"adapter": QIASEQ, "before": "NNNN", "after": "NNNN", "cycles": 75},
    "zamore": {"before": "NNNCGANNNTACNNN", "after": "NNNGTCNNNTAGNNN", "cycles": 75},
    "12N at the 3' end": {"after": "N" * 12},
    "2N at the 3' end": {"after": "NN"},
    "Illumina 1.5": {"adapter": "ATCTCGTATGCCGTCTTCTGCTTG"},
    "unknown, short run": {"adapter": UNKNOWN, "cycles": 36},
    "barcode": {"adapter": "GATCATCGTATGCCGTCTTCTGCTTG"},
    "unknown": {"adapter": UNKNOWN},
    "unknown 4N": {"adapter": UNKNOWN, "before": "NNNN", "after": "NNNN"},
    "unknown, UMI, known": {"adapter": UNKNOWN + "N" * 8 + NEBNEXT, "cycles": 90},
}


def inserts_found(tmp_path, reads, **settings):
    path = saved(tmp_path / "reads.fq", fastq(reads))
    return list(piscan.scan(path, per_read=True, **settings)["sequence"])


def agreement(found, expected):
    return sum(a == b for a, b in zip(found, expected, strict=True)) / len(expected)


@pytest.mark.parametrize(("distinct", "one_u"), [(60, 0.25), (10**4, 0.8)], ids=["miRNA", "piRNA"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layout_is_found_from_the_reads(tmp_path, layout, distinct, one_u):
    inserts = small_rnas(1500, distinct, one_u=one_u)
    found = inserts_found(tmp_path, sequenced(inserts, **LAYOUTS[layout]))
    assert agreement(found, inserts) > 0.99


@pytest.mark.parametrize("before", ["NNN", "GGG", "", "N" * 12])
def test_poly_a_kits(tmp_path, before):
    inserts = [insert.rstrip("A") for insert in small_rnas(1000, 200)]
    assert (
        agreement(inserts_found(tmp_path, sequenced(inserts, "A" * 25, before=before)), inserts)
        > 0.99
    )


def test_random_bases_left_on_after_the_adapter_was_removed(tmp_path):
    rng, inserts = random.Random(0), small_rnas(1000, 200)
    assert inserts_found(tmp_path, [bases(rng, 4) + s + bases(rng, 4) for s in inserts]) == inserts


@pytest.mark.parametrize("seed", range(8))
def test_trimmed_reads_stay_untouched(tmp_path, seed):
    reads = small_rnas(4 ** (seed % 4 + 2), 10 ** (seed // 2 + 1), seed, one_u=0.25)
    reads = [*reads, P + TRUSEQ[:3], P + "AAA"]
    assert inserts_found(tmp_path, reads) == reads


def test_a_few_sequences_rich_in_a_stay_untouched(tmp_path):
    reads = ["A" * 30, P[:12] + "A" * 14, P + "A" * 20]
    assert inserts_found(tmp_path, reads) == reads


def test_trimmed_trna_halves_of_one_length_are_not_taken_for_an_adapter(tmp_path):
    rng, half = random.Random(0), P + "CCAG"
    places = (rng.randrange(34) for _ in range(2000))
    reads = [half[:i] + rng.choice("ACGT") + half[i + 1 :] for i in places]
    assert inserts_found(tmp_path, reads) == reads


def test_the_search_agrees_with_cutadapt_on_damaged_and_partial_adapters(tmp_path):
    rng, reads, inserts = random.Random(0), [], small_rnas(3000, 3000)
    for insert in inserts:
        adapter = list(TRUSEQ)
        for _ in range(rng.randrange(3)):
            adapter[rng.randrange(21)] = bases(rng, rng.choice([0, 1, 1, 1, 1, 1, 1, 2]))
        reads.append((insert + "".join(adapter) + bases(rng, 9))[: rng.choice([36, 50, 60])])
    matches = map(BackAdapter(TRUSEQ).match_to, reads)
    expected = [read[: m.rstart] if m else read for read, m in zip(reads, matches, strict=True)]
    found = inserts_found(tmp_path, reads, kit="truseq")
    # Where an indel leaves the start open, the true insert is as good an answer as cutadapt's.
    assert sum(f not in right for f, *right in zip(found, expected, inserts, strict=True)) < 15
    assert agreement(found, inserts) >= agreement(expected, inserts)


def test_a_named_kit_cuts_the_random_bases_after_the_adapter(tmp_path):
    assert inserts_found(tmp_path, [f"ACGT{P}TTGA{TRUSEQ}"], kit="nextflex-v3") == [P]


def test_a_kit_that_the_reads_contradict_is_obeyed_with_a_warning(cli, tmp_path):
    path = saved(tmp_path / "reads.fq", fastq([P + TRUSEQ] * 30))
    outcome = cli("run", path, "--kit", "nextflex-v3")
    assert f"\t{P[4:-4]}\t" in outcome.out
    assert "do not fit this kit" in outcome.err
    assert cli("run", path, "--kit", "nextflex").code == 2


def test_the_first_base_survives_and_options_win(tmp_path):
    reads = [P + TRUSEQ]
    assert inserts_found(tmp_path, reads) == [P]
    assert inserts_found(tmp_path, reads, kit="none") == reads
    assert inserts_found(tmp_path, reads, kit="truseq", adapter=P[-8:].lower()) == [P[:-8]]
    assert inserts_found(tmp_path, reads, kit="nextflex-v3", cut=(1, 0)) == [P[1:]]


def test_qiaseq_is_cut_at_its_first_adapter_and_its_umis_are_mentioned(cli, tmp_path):
    path = saved(tmp_path / "reads.fq", fastq([f"{P}{QIASEQ}ACGTTGCAACGT{NEBNEXT[:13]}"] * 2))
    assert counts(path) == {P: 2}
    assert "UMIs only removed" in cli("run", path).err


def test_untrimmed_reads_get_their_adapter_named(cli, tmp_path):
    outcome = cli("run", saved(tmp_path / "reads.fq", fastq(sequenced([P] * 1000, cycles=75))))
    assert f"\t{P}\t30\t1000\t" in outcome.out
    assert TRUSEQ in outcome.err


@pytest.mark.parametrize(
    "reads",
    [
        [f"ACGT{P}TTGA{TRUSEQ}"],
        sequenced(bases(random.Random(seed), 30) for seed in range(300)),
        sequenced(small_rnas(500, 200), before="ACGGT"),
        sequenced(small_rnas(500, 200), before="TC"),
    ],
    ids=["one read", "no signal", "a fixed tag", "a short one"],
)
def test_it_stops_when_the_first_base_cannot_be_told(cli, tmp_path, reads):
    outcome = cli("run", saved(tmp_path / "reads.fq", fastq(reads)))
    assert (outcome.code, outcome.out) == (1, "")
    assert all(word in outcome.err for word in ["--kit truseq", "--kit nextflex-v3", "--cut"])


def test_a_named_adapter_does_not_silence_the_checks(cli, tmp_path):
    path = saved(
        tmp_path / "reads.fq", fastq(sequenced(small_rnas(500, 200), before="ACGG", cycles=40))
    )
    assert "--cut" in cli("run", path, "--adapter", TRUSEQ).err
    assert "few reads hold the adapter" in cli("run", path, "--adapter", NEBNEXT).err


def test_second_mates_are_refused(cli, tmp_path):
    path = saved(
        tmp_path / "R2.fq", fastq(sequenced(small_rnas(99, 50), "GATCGTCGGACTGTAGAACTCTG"))
    )
    assert "second mates" in cli("run", path).err


def test_long_reads_are_not_small_rna(cli, tmp_path):
    path = saved(tmp_path / "mrna.fq", fastq(bases(random.Random(i), 100) for i in range(100)))
    assert "this is not small RNA" in cli("run", path).err
    assert set(piscan.scan(path, kit="none")["reason"]) == {"too_long"}


def lanes(tmp_path, *reads):
    return [saved(tmp_path / f"lane{n}.fq", fastq(lane)) for n, lane in enumerate(reads)]


@pytest.mark.parametrize("size", [1, 3, 12, 25])
@pytest.mark.parametrize("layout", ["truseq", "4N", "6N at the 5' end", "barcode", "unknown 4N"])
def test_a_lane_too_small_to_show_its_kit_takes_the_others(tmp_path, layout, size):
    inserts = small_rnas(size, 10**3, seed=1, one_u=0.25) + small_rnas(1500, 300)
    reads = sequenced(inserts, **LAYOUTS[layout])
    small, large = lanes(tmp_path, reads[:size], reads[size:])
    whole = list(piscan.scan(saved(tmp_path / "all.fq", fastq(reads)), per_read=True)["sequence"])
    assert agreement(whole, inserts) > 0.99
    assert list(piscan.scan([small, large], per_read=True)["sequence"]) == whole
    assert list(piscan.scan([large, small], per_read=True)["sequence"])[-size:] == whole[:size]


def test_lanes_that_show_their_own_kit_or_are_trimmed_keep_it(tmp_path):
    inserts = small_rnas(1500, 300)
    paths = lanes(tmp_path, sequenced(inserts, **LAYOUTS["4N"]), sequenced(inserts), inserts[:5])
    found = piscan.scan(paths, per_read=True)["sequence"]
    assert agreement(found, inserts * 2 + inserts[:5]) > 0.999
    assert list(found[-5:]) == inserts[:5]


@pytest.mark.parametrize("others", [["nebnext"], ["truseq", "4N"]], ids=["unlike", "at odds"])
def test_a_small_lane_still_stops_the_run_if_the_others_are_no_guide(cli, tmp_path, others):
    large = [sequenced(small_rnas(1500, 300), **LAYOUTS[name]) for name in others]
    outcome = cli("run", *lanes(tmp_path, *large, [f"ACGT{P}TTGA{TRUSEQ}"]))
    assert outcome.code == 1
    assert f"lane{len(others)}.fq: the adapter is {TRUSEQ}" in outcome.err


def test_reads_that_end_like_an_adapter_by_chance_have_none(tmp_path):
    inserts = small_rnas(40, 10**4)
    tags = ["NNNGTCNNNTAGATC"] * 3 + ["NNNGTCNNNTAGNNN"] * 37
    reads = [
        sequenced([insert + tag], "", len(insert) + 30, "NNNCGANNNTACNNN", seed=seed)[0]
        for seed, (insert, tag) in enumerate(zip(inserts, tags, strict=True))
    ]
    assert inserts_found(tmp_path, reads) == inserts


def test_an_rna_that_holds_the_first_bases_of_an_adapter_is_not_trimmed(tmp_path):
    within, at_the_end = P[:10] + TRUSEQ[:8] + "CATTCACAC", P[:14] + TRUSEQ[:9]
    for reads in [within, P[:24] + TRUSEQ[:3]], [at_the_end, P]:
        assert inserts_found(tmp_path, reads) == reads


def test_random_bases_are_found_in_reads_sorted_by_sequence(tmp_path):
    inserts = small_rnas(5000, 20, one_u=0.25)
    reads, inserts = zip(
        *sorted(zip(sequenced(inserts, **LAYOUTS["4N"]), inserts, strict=True)), strict=True
    )
    assert agreement(inserts_found(tmp_path, reads), inserts) > 0.99


def test_a_run_of_33_cycles_is_trimmed_though_few_reads_hold_much_of_the_adapter(tmp_path):
    rng = random.Random(0)
    inserts = ["T" + bases(rng, rng.choice([20] + [26, 27, 28, 29] * 3)) for _ in range(1000)]
    assert agreement(inserts_found(tmp_path, sequenced(inserts, cycles=33)), inserts) > 0.99


def test_it_stops_when_sorting_has_left_one_random_tag_at_the_start(cli, tmp_path):
    rng, inserts = random.Random(0), small_rnas(2000, 200)
    reads = sorted("AAAA" + insert + bases(rng, 4) for insert in inserts)
    assert "random bases at an end" in cli("run", saved(tmp_path / "a.fq", fastq(reads))).err
    assert inserts_found(tmp_path, sorted(inserts)) == sorted(inserts)


def test_one_abundant_rna_with_a_ragged_tail_is_no_kit(tmp_path):
    rng = random.Random(0)
    inserts = small_rnas(500, 10**5) + [P[:24] + bases(rng, 6) for _ in range(100)]
    assert agreement(inserts_found(tmp_path, sequenced(inserts)), inserts) > 0.99


def test_the_start_of_a_roughly_sorted_file_is_no_barcode(tmp_path):
    rng = random.Random(0)
    ranked = enumerate(sorted("AAAA" + insert for insert in small_rnas(1000, 10**5)))
    reads = [read for _, read in sorted(ranked, key=lambda pair: pair[0] + 20 * rng.random())]
    assert inserts_found(tmp_path, reads) == reads
