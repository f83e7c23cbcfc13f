"""BAM, SAM and CRAM: which records are reads, and what their sequences are."""

import http.server
import threading
from collections import Counter

import pysam
import pytest

import piscan
from builders import (
    P,
    bam,
    counts,
    multimapped,
    reverse_complement,
    sam_line,
    saved,
    small_rnas,
)

RC = reverse_complement(P)


@pytest.fixture(params=["wb", "w"], ids=["BAM", "SAM"])
def write(request, tmp_path):
    return lambda *lines: bam(tmp_path / "reads", lines, request.param)


def test_a_reverse_record_is_turned_back(write):
    path = write(sam_line("a", 0, P), sam_line("b", 16, RC), sam_line("c", 16, RC[1:]))
    table = piscan.scan(path, per_read=True)
    assert list(table["sequence"]) == [P, P, P[:-1]]
    assert table["score"][0] == table["score"][1]


@pytest.mark.parametrize("flags", [(0, 0, 16), (0, 256, 272), (256, 2048, 16)])
def test_a_read_counts_once_without_any_tag(write, flags):
    first, *others = (sam_line("a", f, RC if f & 16 else P, start=9 + f) for f in flags)
    for lines in ([first, *others, sam_line("b", 0, P)], [first, sam_line("b", 0, P), *others]):
        assert counts(write(*lines)) == {P: 2}


def test_multimappers_in_any_order(tmp_path):
    reads = small_rnas(2000, 300)
    path = bam(tmp_path / "reads.bam", multimapped(reads))
    assert counts(path, chunk_bytes=512, threads=3) == Counter(reads)
    assert Counter(piscan.scan(path, per_read=True)["sequence"]) == Counter(reads)


def test_reads_that_only_share_a_name_are_all_counted(write):
    other_groups = [sam_line("1", 0, P, f"RG:Z:{group}") for group in "xy"]
    unnamed, unmapped = [sam_line("*", 0, P)] * 2, [sam_line("u", 4, P)] * 2
    path = write(*other_groups, *unnamed, *unmapped, sam_line("1", 0, P[:-1], "RG:Z:x"))
    assert counts(path) == {P: 6, P[:-1]: 1}
    assert counts([path, path]) == {P: 12, P[:-1]: 2}


def test_records_without_a_sequence_are_skipped_and_tallied(cli, write):
    path = write(sam_line("a", 0, P), sam_line("a", 256, "*"), sam_line("b", 0, "*"))
    assert counts(path) == {P: 1}
    assert "1 secondary or supplementary, 1 without a sequence" in cli("run", path).err


def test_soft_clipped_bases_are_scored_and_hard_clips_are_reported(cli, write):
    clipped = [sam_line("a", 16, RC, cigar="2S28M"), sam_line("b", 0, P, cigar="28M2S")]
    path = write(*clipped, sam_line("c", 0, P[2:], cigar="2H28M"))
    assert counts(path) == {P: 2, P[2:]: 1}
    assert "hard-clipped reads, scored without the lost bases: 1" in cli("run", path).err


def test_a_pair_is_one_read(cli, write):
    path = write(sam_line("a", 0x41, P), sam_line("a", 0x91, P))
    assert counts(path) == {P: 1}
    assert "1 second mates" in cli("run", path).err


@pytest.mark.parametrize("second_flag", [0, 256])
def test_shortstack_shares_add_up(write, second_flag):
    lines = [
        sam_line("s_Cd1_100", 0, P, "XW:i:70"),
        sam_line("s_Cd1_100", second_flag, P, "XW:i:30"),
    ]
    path = write(*lines, sam_line("s_Cd2_5", 4, P[1:]))
    assert counts(path) == {P: 100, P[1:]: 5}
    assert counts(path, counts="none") == {P: 1, P[1:]: 1}


def test_a_collapsed_multimapper_has_its_count_once(write):
    assert counts(write(sam_line("1-40", 0, P), sam_line("1-40", 16, RC))) == {P: 40}


def test_a_bad_sam_record_is_named(cli, tmp_path):
    text = f"@SQ\tSN:chr\tLN:999\n{sam_line('a', 0, P)}\n{sam_line('b', 0, P, cigar='5M')}\n"
    outcome = cli("run", saved(tmp_path / "bad.sam", text))
    assert (outcome.code, outcome.out) == (1, "")
    assert "bad.sam: record 2: not valid SAM" in outcome.err


def test_a_bad_sam_record_deep_in_the_file_is_named(cli, tmp_path):
    lines = [sam_line(f"r{n}", 0, P) for n in range(50_000)]
    lines[40_000] = sam_line("bad", 0, P, cigar="5M")
    path = saved(tmp_path / "bad.sam", "\n".join(["@SQ\tSN:chr\tLN:999", *lines]))
    assert "bad.sam: record 40,001: not valid SAM" in cli("run", path, "--threads", 2).err


def test_a_bad_sam_header_is_named(cli, tmp_path):
    path = saved(tmp_path / "bad.sam", f"@SQ\tSN:chr\tLN:999\n@S\n{sam_line('a', 0, P)}\n")
    assert "bad.sam: the header: not valid SAM" in cli("run", path).err


def test_a_sam_without_its_header_names_the_fix(cli, tmp_path):
    assert "view -h" in cli("run", saved(tmp_path / "a.sam", sam_line("a", 0, P) + "\n")).err


@pytest.fixture
def server():
    """A web server of our own, which notes what it is asked."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        thread = threading.Thread(target=httpd.serve_forever, args=[0.01])
        thread.start()
        yield f"http://127.0.0.1:{httpd.server_port}", asked
        httpd.shutdown()
        thread.join()


@pytest.fixture
def cram(tmp_path, server):
    """A CRAM whose header places its reference on the server, and that reference."""
    reference = saved(tmp_path / "written.fa", f">chr\n{'A' * 99}{P}{'C' * 99}\n")
    header = f"@SQ\tSN:chr\tLN:228\tUR:{server[0]}/genome.fa\n"
    lines = [sam_line("a", 0, P), sam_line("b", 16, P)]
    path = bam(tmp_path / "reads.cram", lines, "wc", header, reference_filename=str(reference))
    return path, reference.rename(tmp_path / "genome.fa")


def test_cram_is_read_with_its_reference_and_leaves_no_index(cram, tmp_path):
    assert counts(cram[0], reference=cram[1]) == {P: 1, RC: 1}
    assert not (tmp_path / "genome.fa.fai").exists()


def test_cram_is_the_same_when_its_decoder_has_threads(cram):
    assert counts(cram[0], reference=cram[1], threads=4) == {P: 1, RC: 1}


def test_cram_is_read_with_a_bgzip_reference(cram, tmp_path):
    pysam.tabix_compress(str(cram[1]), str(packed := tmp_path / "genome.fa.gz"))
    assert counts(cram[0], reference=packed) == {P: 1, RC: 1}


def test_cram_without_its_reference_stays_off_the_network(cli, cram, server, monkeypatch):
    monkeypatch.setenv("REF_PATH", f"{server[0]}/%s")
    outcome = cli("run", cram[0])
    assert (outcome.code, outcome.err.count("\n"), server[1]) == (1, 1, [])
    assert "--reference" in outcome.err


def test_cram_with_another_reference_is_refused(cli, cram, tmp_path):
    wrong = saved(tmp_path / "wrong.fa", f">chr\n{'G' * 228}\n")
    assert "give --reference" in cli("run", cram[0], "--reference", wrong).err


def test_cram_cut_at_a_container_is_refused(cli, cram):
    saved(cram[0], cram[0].read_bytes()[:-38])
    assert "cut short" in cli("run", cram[0], "--reference", cram[1]).err
