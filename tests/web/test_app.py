import gzip
import html
import io
import re
import socket

import pytest

from builders import fastq, sequenced, small_rnas
from piscan.pipeline.settings import Settings
from piscan.web import results
from piscan.web.app import EXAMPLE, create_app

LIMIT = 100_000
P = "TGACATGAACACAGGTGCTCAGATAGCTTT"


@pytest.fixture
def client(tmp_path):
    return create_app(tmp_path, Settings(threads=1), ["default", "paper"], LIMIT).test_client()


def error(response):
    return html.unescape(re.search(r'role="alert">(.*?)</p>', response.text)[1])


def link(response):
    return re.search(r'id="calls" href="(.*?)"', response.text)[1]


def download(client, path):
    with client.get(path) as response:
        return response.status_code, response.text


@pytest.mark.parametrize("model", ["default", "paper"])
def test_pasted_text_gets_the_command_lines_table(model, client, cli, tmp_path):
    text = EXAMPLE + EXAMPLE.lower()
    response = client.post("/", data={"sequences": text.replace("\n", "\r\n"), "model": model})
    (tmp_path / "x.fa").write_text(text)
    expected = cli("run", tmp_path / "x.fa", "--per-read", "--model", model).out
    assert download(client, link(response)) == (200, expected)


@pytest.mark.parametrize(
    ("form", "upload", "status", "message"),
    [
        ({"sequences": " \n"}, None, 400, "Paste some"),
        ({"sequences": "what is this?"}, None, 400, "pasted text: line 1"),
        ({"sequences": P, "model": "other.npz"}, None, 400, "Choose one of the models"),
        ({"sequences": P, "kit": "other"}, None, 400, "no kit"),
        ({"sequences": P}, b"", 400, "x.fa: there are no sequences"),
        ({"sequences": P}, gzip.compress(EXAMPLE.encode())[:-9], 400, "x.fa: "),
        ({"sequences": P}, b"CRAM\3\0" + bytes(40), 400, "send BAM"),
        ({"sequences": P}, gzip.compress(b"CR") + gzip.compress(b"AM\3\0"), 400, "send BAM"),
        ({"sequences": P}, b"A" * (LIMIT + 1), 413, "limit"),
        ({"sequences": "A" * (LIMIT + 1)}, None, 413, "limit"),
    ],
    ids=range(10),
)
def test_bad_input_is_explained_and_leaves_nothing(form, upload, status, message, client, tmp_path):
    files = {} if upload is None else {"file": (io.BytesIO(upload), "x.fa")}
    response = client.post("/", data=form | files)
    assert (response.status_code, message in error(response)) == (status, True)
    assert f">\n{form['sequences']}</textarea>" in response.text
    assert not list(tmp_path.iterdir())


def test_a_request_far_over_the_limit_is_not_read(client):
    response = client.post("/", data={"sequences": "A" * 20 * LIMIT})
    assert (response.status_code, "limit" in error(response)) == (413, True)


def test_only_recent_results_are_kept(client, tmp_path, monkeypatch):
    monkeypatch.setattr(results, "KEPT_RESULTS", 1)
    old, new = (link(client.post("/", data={"file": (io.BytesIO(P.encode()), n)})) for n in "ab")
    assert [download(client, path)[0] for path in (old, new)] == [404, 200]
    assert sorted(path.name for path in tmp_path.glob("*/*")) == sorted(results.FILES.values())


def test_results_expire(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "KEPT_MINUTES", 0.001)
    store = results.Results(tmp_path)
    store.make(results.Source("x", io.BytesIO(P.encode())), Settings(), per_read=True)
    store.expiries[0].join()
    assert not list(tmp_path.iterdir())


def test_downloads_stay_in_their_folder(tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "other.txt").write_text("not a result")
    client = create_app(tmp_path / "results", Settings(), ["default"], LIMIT).test_client()
    assert download(client, "/results/../other.txt")[0] == 404


def test_a_port_in_use_is_one_line(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("serve", "--port", taken.getsockname()[1])
    assert (outcome.code, outcome.err.count("\n"), "in use" in outcome.err) == (1, 1, True)


def test_the_page_says_how_a_file_was_trimmed_and_warns_of_a_wrong_kit(client):
    reads = fastq(sequenced(small_rnas(500, 100), before="NNNN", after="NNNN"))
    wrong, found = (
        client.post("/", data={"file": (io.BytesIO(reads), "<b>.fq"), "kit": kit}).text
        for kit in ["truseq", "auto"]
    )
    assert "warning: &lt;b&gt;.fq: the reads do not fit this kit" in wrong
    assert "(as --kit nextflex-v3)" in found
    assert "warning: " not in found
