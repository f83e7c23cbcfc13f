import json
import random
import re
import statistics
from collections import Counter, defaultdict

import pysam
import pytest

from piscan.counting import bins
from piscan.evidence import alignments
from piscan.pipeline.job import Outputs, run_job
from piscan.pipeline.settings import Settings

BAMS = [
    "fly_artbio/3mismatches_ago2ip_ovary.bam",
    "fly_artbio/input.bam",
    "fly_misipi/dmel_bantam.bam",
    "fly_misipi/dmel_flamenco_part.bam",
    "human_encode/HepG2.1.test.bam",
    "mouse_P7_ssviz/ctrl.bam",
    "mouse_P7_ssviz/treat.bam",
    "multimap_seqcluster/seqs_map.bam",
    "rhodnius_ufrj/hic_piRNAs_unique.bam",
]
HEADER = {"SQ": [{"SN": name, "LN": 2**31 - 1} for name in ("a", "b", "c")]}
SIGNALS = ("ping_pong", "phasing", "strands")


def oracle(paths):
    """Overlaps, gaps and strands, each by reads and by distinct alignments."""
    places = Counter()
    for path in paths:
        with pysam.AlignmentFile(path) as file:
            records = [r for r in file if not (r.is_unmapped or r.is_supplementary)]
        hits = Counter(r.query_name for r in records)
        for r in records:
            if 23 <= r.infer_read_length() <= 34:
                count = re.fullmatch(r"\d+-(\d+)|.*_x(\d+)", r.query_name)
                count = int(count[1] or count[2]) if count else 1
                ends = (r.reference_start, r.reference_end - 1)
                place = (r.reference_name, r.is_reverse, *(ends[::-1] if r.is_reverse else ends))
                places[place] += count / (
                    r.get_tag("NH") if r.has_tag("NH") else hits[r.query_name]
                )
    return _pairs(places, float), _pairs(places, bool)


def _pairs(places, weigh):
    fives, threes = defaultdict(float), defaultdict(float)
    for stacks, end in ((fives, 0), (threes, 1)):
        kinds = Counter()  # spliced alignments that share an end are one kind
        for (reference, minus, *ends), weight in places.items():
            kinds[reference, minus, ends[end], min(abs(ends[0] - ends[1]), 62)] += weight
        for kind, weight in kinds.items():
            stacks[kind[:3]] += weigh(weight)
    overlaps, gaps, strands = [0] * 30, [0] * 51, [0, 0]
    for (reference, minus, x), weight in fives.items():
        strands[minus] += weight
        for k in range(0 if minus else 30):
            overlaps[k] += weight * fives.get((reference, True, x + k), 0)
    for (reference, minus, x), weight in threes.items():
        for gap in range(51):
            gaps[gap] += weight * fives.get((reference, minus, x + (gap + 1) * (1 - 2 * minus)), 0)
    return overlaps, gaps, strands


def check_against_oracle(found, paths):
    by_reads, distinct = oracle(paths)
    ping_pong, phasing = found["ping_pong"], found["phasing"]
    assert ping_pong["overlaps"] == pytest.approx(by_reads[0], rel=1e-6)
    assert phasing["distances"] == pytest.approx(by_reads[1], rel=1e-6)
    assert ping_pong["distinct"]["overlaps"] == distinct[0]
    assert phasing["distinct"]["distances"] == distinct[1]
    for strands, expected in zip(found["strands"].values(), (by_reads, distinct), strict=True):
        assert [strands["plus"], strands["minus"]] == pytest.approx(expected[2], rel=1e-6)
    for signal, values, peak in ((ping_pong, by_reads[0], 9), (phasing, by_reads[1], 0)):
        others = values[:peak] + values[peak + 1 :]
        if signal["pairs"] < 10:
            assert signal["z"] is None
        else:
            z = (values[peak] - statistics.mean(others)) / statistics.stdev(others)
            assert signal["z"] == pytest.approx(z, abs=1e-4)


@pytest.fixture
def summary(tmp_path):
    def run(*paths, **settings):
        path = tmp_path / "summary.json"
        run_job(paths, Settings(**{"kit": "none", **settings}), Outputs(summary=path))
        return json.loads(path.read_text())

    return run


def write_bam(path, records, header=HEADER):
    """Each record is: name, flag, reference, 0-based start, CIGAR, then SEQ and tags if any."""
    header = pysam.AlignmentHeader.from_dict(header)
    with pysam.AlignmentFile(path, "wb", header=header) as bam:
        for name, flag, reference, start, cigar, *rest in records:
            length = sum(map(int, re.findall(r"(\d+)[MIS=X]", cigar)))
            bases, *tags = rest or [("A" if flag & 16 else "T") * length]
            fields = [name, flag, reference, start + 1, 0, cigar, "*", 0, 0, bases, "*", *tags]
            bam.write(pysam.AlignedSegment.fromstring("\t".join(map(str, fields)), header))
    return path


def nonzero(values, first):
    return {x: value for x, value in enumerate(values, first) if value}


@pytest.mark.parametrize("name", BAMS)
def test_real_libraries_agree_with_pysam(name, data, summary):
    check_against_oracle(summary(data / "reads" / name), [data / "reads" / name])


@pytest.mark.parametrize("start", [20, 8000, 8060, 8190, 2**31 - 200])
@pytest.mark.parametrize(
    ("plus", "minus", "minus_span"),
    [
        ("26M", "28M", 28),
        ("26M2S", "2S28M", 28),  # both clips are at the 3' end
        ("2S26M", "28M2S", 28),
        ("10M2I14M", "14M2D12M", 28),
    ],
)
def test_overlap_of_ten(start, plus, minus, minus_span, summary, tmp_path):
    records = [("p", 0, "a", start, plus), ("m", 16, "a", start + 10 - minus_span, minus)]
    records.append(("elsewhere", 16, "b", *records[1][3:]))
    found = summary(write_bam(tmp_path / "x.bam", records))
    assert nonzero(found["ping_pong"]["overlaps"], 1) == {10: 1}
    assert found["ping_pong"]["z"] is None


@pytest.mark.parametrize(
    ("records", "gaps"),
    [
        ([(0, 100, "26M"), (0, 126, "28M")], {0: 1}),
        ([(16, 100, "26M"), (16, 126, "28M")], {0: 1}),
        ([(0, 100, "26M3S"), (0, 129, "28M")], {3: 1}),
        ([(16, 100, "26M"), (16, 129, "3S28M")], {3: 1}),
        ([(0, 100, "26M"), (16, 126, "28M")], {}),
        ([(0, 100, "26M"), (0, 176, "28M"), (0, 177, "28M")], {50: 1}),
        ([(0, 100, "13M90000N13M"), (0, 90126, "28M")], {0: 1}),
        ([(16, 100, "26M"), (16, 126, "14M90000N14M")], {0: 1}),
    ],
)
def test_gaps_on_both_strands(records, gaps, summary, tmp_path):
    records = [(f"r{i}", flag, "a", *rest) for i, (flag, *rest) in enumerate(records)]
    found = summary(write_bam(tmp_path / "x.bam", records))
    assert nonzero(found["phasing"]["distances"], 0) == gaps


P, BACK = "TGACATGAACACAGGTGCTCAGATA", "TATCTGAGCACCTGTGTTCATGTCA"


@pytest.mark.parametrize(
    ("records", "settings", "plus", "minus"),
    [
        ([("r", 0, P, "NH:i:4"), ("r", 272, "*", "NH:i:4")], {}, 0.25, 0.25),
        ([("r", 272, "*"), ("r", 0, P), ("r", 256, "*"), ("r", 256, "*")], {}, 0.75, 0.25),
        ([("s_1_x12", 0, P), ("s_1_x12", 16, BACK), ("s_1_x12", 0, P)], {}, 8, 4),
        ([("s_1_x12", 0, P), ("s_1_x12", 16, BACK)], {"counts": "none"}, 0.5, 0.5),
        ([("6", 0, P), ("6", 16, BACK), ("6", 0, "T" * 25)], {"counts": "header"}, 9, 3),
        ([("s_Cd1_100", 0, P, "XW:i:70"), ("s_Cd1_100", 272, "*", "XW:i:30")], {}, 70, 30),
        ([("r", 0, P, "RG:Z:1"), ("r", 16, BACK, "RG:Z:2")], {}, 1, 1),
        ([("*", 0, P), ("*", 16, BACK)], {}, 1, 1),
        ([("r", 0, P), ("r", 2064, BACK), ("q", 65, P), ("q", 145, BACK)], {}, 2, 0),
    ],
)
def test_weights(records, settings, plus, minus, summary, tmp_path):
    records = [(n, flag, "a", 99 * i, "25M", *rest) for i, (n, flag, *rest) in enumerate(records)]
    strands = summary(write_bam(tmp_path / "x.bam", records), **settings)["strands"]["reads"]
    assert (strands["plus"], strands["minus"]) == (plus, minus)


def test_clipped_adapters_are_no_part_of_the_length(summary, tmp_path):
    adapter = "TGGAATTCTCGGGTGCCAAGG"
    path = write_bam(tmp_path / "x.bam", [("r", 0, "a", 5, "25M21S", P + adapter)])
    assert summary(path, kit="truseq")["strands"]["reads"]["plus"] == 1
    assert summary(path)["strands"]["reads"]["plus"] == 0


def random_records(rng, reads):
    for number in range(reads):
        length, hits = rng.randint(21, 36), rng.choice([1, 1, 2, 3, 19])
        name = f"seq_{number}_x{rng.choice([1, 1, 2, 1000])}"
        tags = rng.choice([[], [f"NH:i:{hits}"]])
        for hit in range(hits):
            start = rng.choice([0, 7900, 16200, 8192 * 256 - 300]) + rng.randrange(500)
            cigar = rng.choice([f"{length}M", f"2S{length - 2}M", f"{length - 9}M400N9M"])
            flag = rng.choice([0, 16]) + 256 * (hit > 0)
            bases = "*" if hit else "".join(rng.choices("ACGT", k=length))
            yield name, flag, rng.choice("abc"), start, cigar, bases, *tags


def test_lanes_in_any_order_with_any_resources(summary, tmp_path, monkeypatch):
    rng = random.Random(1)
    first, second = list(random_records(rng, 1200)), list(random_records(rng, 300))
    other_header = {"SQ": [{"SN": "new", "LN": 9}, *HEADER["SQ"][::-1]]}
    second = [(name.partition("_x")[0], *rest) for name, *rest in second]
    paths = [
        write_bam(tmp_path / "1.bam", first),
        write_bam(tmp_path / "2.bam", second, other_header),
    ]
    expected = summary(*paths, threads=1)
    check_against_oracle(expected, paths)

    rng.shuffle(first)
    write_bam(paths[0], first)
    monkeypatch.setattr(bins, "MAX_PAGE_ROWS", 3)
    monkeypatch.setattr(alignments, "EXPECTED_KEYS", 1)
    for bytes_per_row, chunk_bytes in ((1, 3000), (2**23, 2**20)):
        monkeypatch.setattr(alignments, "BYTES_PER_ROW", bytes_per_row)
        found = summary(*paths, threads=3, chunk_bytes=chunk_bytes, memory="250M")
        assert [found[name] for name in SIGNALS] == [expected[name] for name in SIGNALS]


@pytest.mark.parametrize(("mode", "options"), [("w", []), ("wc", [b"no_ref=1"])])
def test_sam_and_cram_give_what_bam_gives(mode, options, summary, tmp_path):
    path, other = tmp_path / "x.bam", tmp_path / "other"
    write_bam(path, sorted(random_records(random.Random(2), 200), key=lambda r: r[2:4]))
    with (
        pysam.AlignmentFile(path) as bam,
        pysam.AlignmentFile(other, mode, template=bam, format_options=options) as copy,
    ):
        for record in bam:
            copy.write(record)
    check_against_oracle(summary(other), [path])


@pytest.mark.parametrize("last_flag", [None, 0, 256])
@pytest.mark.parametrize("per_read", [False, True])
def test_a_multimapper_after_many_single_hits(last_flag, per_read, tmp_path):
    rng = random.Random(3)
    records = [(f"r{i}", 16 * (i % 2), "a", rng.randrange(9000), "25M") for i in range(13_000)]
    if last_flag is not None:
        records += [(name, last_flag, *records[4][2:]) for name in ("r0", "r12998")]
    path = write_bam(tmp_path / "x.bam", records)
    outputs = Outputs(calls=tmp_path / "c.tsv", summary=tmp_path / "s.json", per_read=per_read)
    run_job([path], Settings(kit="none", chunk_bytes=2**14), outputs)
    check_against_oracle(json.loads(outputs.summary.read_text()), [path])


def test_reference_names_split_between_chunks(summary, tmp_path):
    header = {"SQ": [{"SN": "b", "LN": 999}, {"SN": "a", "LN": 500}]}
    plus = write_bam(tmp_path / "1.bam", [("p", 0, "a", 100, "26M")])
    minus = write_bam(tmp_path / "2.bam", [("m", 16, "a", 84, "26M")], header)
    for chunk_bytes in (1, 3, 7):
        assert summary(plus, minus, chunk_bytes=chunk_bytes)["ping_pong"]["overlaps"][9] == 1


def test_windows_tell_one_strand_from_two(summary, tmp_path):
    records = [(f"u{i}", 16, "a", 100 * i, "26M") for i in range(30)]
    records += [(f"d{i}", 16 * (i % 2), "b", 100 * i, "26M") for i in range(20)]
    records += [(f"sparse{i}", 0, "c", 100 * i, "26M") for i in range(19)]
    strands = summary(write_bam(tmp_path / "x.bam", records))["strands"]
    assert nonzero(strands["reads"]["by_window"], 0) == {0: 30, 5: 20}


def test_unaligned_input_has_no_signals(summary, tmp_path):
    found = summary(write_bam(tmp_path / "x.bam", [("r", 4, "*", -1, "*", P)]))
    assert [found[name] for name in SIGNALS] == [None] * 3


def test_a_count_too_large_to_weigh_is_refused(cli, tmp_path):
    path = write_bam(tmp_path / "x.bam", [(f"s_1_x{10**12}", 0, "a", 5, "25M")])
    outcome = cli("run", path, "--kit", "none", "-o", tmp_path / "c", "--summary", tmp_path / "s")
    assert (outcome.code, "limit" in outcome.err) == (1, True)
    assert list(tmp_path.iterdir()) == [path]
