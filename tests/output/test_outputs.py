"""The summary, FASTA, MultiQC sections and report, against the calls table."""

import csv
import gzip
import json
import shutil
import subprocess
import sys
from collections import Counter
from html.parser import HTMLParser

import pytest

from piscan.example import write_example
from piscan.output.report import render_report
from piscan.pipeline.job import Outputs, run_job
from piscan.pipeline.settings import Settings

P = "TGACATGAACACAGGTGCTCAGATAGCTTT"
NAMES = {"calls": "c.tsv", "summary": "s.json", "fasta": "p.fa", "report": "r.html", "multiqc": "m"}


def run(inputs, folder, settings=None, **choices):
    """Every output's text, by its file's name."""
    folder.mkdir(exist_ok=True)
    paths = {output: folder / name for output, name in NAMES.items()}
    run_job(inputs, settings or Settings(), Outputs(**paths, **choices))
    return {path.name: path.read_text() for path in folder.rglob("*.*")}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    write_example(folder)
    odd = ["", "ACG", "N" + P, P * 3, P * 3, P[:9] + "N" + P[10:]]
    (folder / "odd.fa").write_text("".join(f">odd{i}\n{bases}\n" for i, bases in enumerate(odd)))
    return [folder / "reads.bam", folder / "odd.fa"]


@pytest.fixture(scope="module")
def files(inputs, tmp_path_factory):
    return run(inputs, tmp_path_factory.mktemp("outputs"))


@pytest.fixture(scope="module")
def rows(files):
    rows = list(csv.DictReader(files["c.tsv"].splitlines(), delimiter="\t"))
    return [row | {"count": int(row["count"]), "length": int(row["length"])} for row in rows]


def cells(table):
    return {(name, x): n for name, row in table.items() for x, n in enumerate(row) if n}


@pytest.mark.parametrize("weighting", ["reads", "distinct"])
def test_statistics_are_those_of_the_table(weighting, files, rows):
    summary = json.loads(files["s.json"])
    classes, functions, by_class, by_base = Counter(), Counter(), Counter(), Counter()
    bases = {"piRNA": Counter(), "piRNA_sized": Counter()}
    for row in rows:
        weight = row["count"] if weighting == "reads" else 1
        is_pirna, length = row["call"] == "piRNA", min(row["length"], 50)
        name = "piRNA" if is_pirna else row["reason"].replace("model", "unassigned")
        letters = row["sequence"].replace("T", "U").replace("*", "N")
        classes[name] += weight
        functions[row["function"]] += weight
        by_class[name, length] += weight
        by_base[letters[0], length] += weight
        for group, is_member in (("piRNA", is_pirna), ("piRNA_sized", 23 <= length <= 34)):
            bases[group].update({(b, x): weight for x, b in enumerate(letters) if is_member})
    del functions["NA"]
    assert Counter(summary["classes"][weighting]) == classes
    assert classes.total() == summary[weighting]
    assert Counter(summary["functions"][weighting]) == functions
    assert cells(summary["length_by_class"][weighting]) == by_class
    assert cells(summary["length_by_first_base"][weighting]) == by_base
    for group, counts in bases.items():
        found, total = summary["composition"][group][weighting], sum(counts[b, 0] for b in "ACGUN")
        assert cells(found["by_position"]) == counts
        expected = [counts["U", 0] / total, counts["A", 9] / total]
        assert [found["1U"], found["10A"]] == pytest.approx(expected, abs=1e-6)


def test_top_sequences_and_fasta_are_those_of_the_table(files, rows):
    summary = json.loads(files["s.json"])
    pirnas = [row for row in rows if row["call"] == "piRNA"]
    for group, members in (("all", rows), ("piRNA", pirnas)):
        for found, row in zip(summary["top_sequences"][group], members[:20], strict=True):
            assert (found["sequence"], found["count"]) == (row["sequence"], row["count"])
            assert found["score"] == pytest.approx(float(row["score"]), abs=1.1e-5)
    counts = [row["count"] for row in pirnas]
    assert summary["top_ten_share"] == pytest.approx(sum(counts[:10]) / sum(counts), abs=1e-6)
    entry = ">seq_{first_seen}_x{count}\n{sequence}\n"
    assert files["p.fa"] == "".join(entry.format(**row) for row in pirnas)


def test_the_fasta_reads_back_with_its_counts(files, tmp_path):
    (tmp_path / "p.fa").write_text(files["p.fa"])
    outcome = run_job([tmp_path / "p.fa"], Settings(), Outputs())
    assert outcome.reads == json.loads(files["s.json"])["calls"]["piRNA"]


@pytest.mark.parametrize("per_read", [False, True])
def test_resources_change_no_byte(per_read, inputs, files, tmp_path):
    settings = Settings(threads=3, chunk_bytes=30_000, batch_rows=7 if per_read else 900)
    found = run(inputs, tmp_path, settings, per_read=per_read)
    assert (found["c.tsv"] == files["c.tsv"]) != per_read
    summary = json.loads(found["s.json"]) | {"settings": json.loads(files["s.json"])["settings"]}
    assert summary == json.loads(files["s.json"])
    assert found | {name: files[name] for name in ("s.json", "c.tsv")} == files


def test_the_report_is_made_from_the_summary_alone(files):
    assert render_report(json.loads(files["s.json"])) == files["r.html"]


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.links, self.text = Counter(), [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_offline_and_names_stay_text(tmp_path):
    name = "\"'><script>x</script>"
    (tmp_path / "<i>.fa").write_text(f">{name}\n{P}\n")
    files = run([tmp_path / "<i>.fa"], tmp_path / "out", sample=f"../{name}")
    page = Tags(files.pop("r.html"))
    assert (page.tags["script"], page.tags["i"], page.links) == (0, 0, ["data:,"])
    assert page.text.count(name) >= 3
    sections = [text for file, text in files.items() if file.endswith("_mqc.json")]
    assert len(sections) == len(list((tmp_path / "out" / "m").iterdir())) == 5
    assert not any("<" in text for text in sections)


@pytest.mark.parametrize("text", ["", ">a\n\n", f">a\n{P}\n"])
@pytest.mark.parametrize("model", ["default", "paper"])
def test_too_little_data_gives_na(text, model, tmp_path):
    (tmp_path / "x.fa").write_text(text)
    files = run([tmp_path / "x.fa"], tmp_path / "out", Settings(model=model))
    summary = json.loads(files["s.json"])
    assert summary["ping_pong"] is None
    assert (summary["composition"]["piRNA_sized"]["reads"]["1U"] is None) == (P not in text)
    assert not {"nan", "None", "inf"} & set(Tags(files["r.html"]).text.split())


def test_multiqc_sections_share_ids_and_no_sample_is_lost(inputs, cli, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        shutil.copy(inputs[1], tmp_path / folder / "Aligned.out.fa")
    first, second = (tmp_path / folder / "Aligned.out.fa" for folder in "ab")
    options = ["-o", tmp_path / "c.tsv", "--multiqc", tmp_path / "qc"]
    assert [cli("run", path, *options).code for path in (first, first, second)] == [0, 0, 2]
    assert cli("run", second, *options, "--sample", "b").code == 0
    samples = {}
    for path in sorted((tmp_path / "qc").glob("*_mqc.json")):
        section = json.loads(path.read_text())
        samples.setdefault(section["id"], []).extend(section["data"])
    assert list(samples.values()) == [["Aligned.out", "b"]] * 5


def test_multiqc_lines_are_in_order_as_text(files):
    summary = json.loads(files["s.json"])
    line = json.loads(files["reads.piscan_ping_pong_mqc.json"])["data"]["reads"]
    assert [int(x) for x in sorted(line)] == list(range(1, 31))
    overlaps = summary["ping_pong"]["overlaps"]
    assert line["10"] == pytest.approx(100 * overlaps[9] / sum(overlaps), abs=1e-4)


def test_merge_writes_the_same_evidence(files, cli, tmp_path):
    (tmp_path / "c.tsv").write_text(files["c.tsv"])
    assert cli("merge", tmp_path / "c.tsv", "--summary", tmp_path / "s.json.gz").code == 0
    merged = json.loads(gzip.decompress((tmp_path / "s.json.gz").read_bytes()))
    for key in ("verdict", "classes", "composition", "top_sequences"):
        assert merged[key] == json.loads(files["s.json"])[key]


@pytest.mark.parametrize(
    ("text", "options", "code", "message"),
    [
        (f">a\n{P}\n", ["--fasta", "x.fa"], 2, "also an input"),
        (f">a\n{P}\n", ["--fasta", "s.json"], 2, "also another output"),
        (f">a\n{P}\n", ["-o", "-", "--report", "-"], 2, "only one output"),
        (f">a\n{P}\n", ["--fasta", "/dev/full"], 1, "No space"),
        (f">a\n{P}\n", ["-o", "/dev/full"], 1, "No space"),
        ("@a\nAC\n+\n", ["--report", "missing/r.html"], 1, "missing/r.html"),
        ("@a\nAC\n+\n", ["--multiqc", "x.fa"], 1, "File exists"),
        ("@a\nAC\n+\n", ["--fasta", "p.fa", "--report", "r.html"], 1, "record 1"),
    ],
)
def test_a_failure_leaves_no_output(text, options, code, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x.fa").write_text(text)
    outcome = cli("run", "x.fa", "-o", "c.tsv", "--summary", "s.json", "--threshold", 0, *options)
    assert (outcome.code, message in outcome.err, outcome.out) == (code, True, "")
    assert [path.name for path in tmp_path.iterdir()] == ["x.fa"]


@pytest.mark.parametrize(
    ("options", "unused"),
    [([], "piscan.evidence"), (["--summary", "s.json"], "jinja2"), (["--report", "r"], "flask")],
)
def test_a_run_loads_only_what_it_needs(options, unused, inputs, tmp_path):
    code = "import sys; from piscan.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "run", inputs[0], "-o", "c.tsv", *options]
    modules = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.split()
    assert "piscan.pipeline.job" in modules
    assert not {unused, "matplotlib"} & set(modules)
