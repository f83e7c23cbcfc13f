from pathlib import Path

import pytest

from piscan.batch.engines import COMFORTABLE_BYTES, PARENT_BYTES, share_out
from piscan.batch.samples import Sample, read_samples
from piscan.errors import PiscanError


def read(folder, text):
    (folder / "sheet.csv").write_text(text, newline="")
    return read_samples(folder / "sheet.csv")


@pytest.mark.parametrize(
    "text",
    [
        "sample\tpath\nb\t1.fq\n01\t/data/2.fq\nb\t~/3.fq\n",
        "\ufeffRun 7\r\n\r\nFile;Age;Sample ID\r\n1.fq;x;b\r\n/data/2.fq;y;01\r\n~/3.fq;x; b \r\n",
        "sample,fastq_1,fastq_2\nb,1.fq,\n01,/data/2.fq,\nb,~/3.fq,\n",
    ],
)
def test_rows_with_one_name_are_lanes_and_paths_start_at_the_sheet(tmp_path, text):
    assert read(tmp_path, text) == [
        Sample("b", [tmp_path / "1.fq", Path.home() / "3.fq"]),
        Sample("01", [Path("/data/2.fq")]),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,\n", "line 2 has no path"),
        (",1.fq\n", "line 2 has no sample name"),
        ("WT,1.fq\nwt,2.fq\n", "line 3: 'wt' and 'WT' differ only in letter case"),
        ("a,1.fq\na,./1.fq\n", "line 3 lists the same file for a as line 2"),
        ('"a\nb",1.fq\n', "line 2 has a tab, line break"),
        ("/" * 100 + ",1.fq\n", "line 2: the sample name is too long"),
    ],
)
def test_a_doubtful_sheet_is_refused(tmp_path, rows, message):
    with pytest.raises(PiscanError, match=message):
        read(tmp_path, "sample,path\n" + rows)


def test_a_file_in_two_samples_is_pointed_out(tmp_path, caplog):
    assert len(read(tmp_path, "sample,path\na,1.fq\nb,1.fq\n")) == 2
    assert "1.fq is listed for several samples: a, b" in caplog.text


def test_each_name_gets_a_folder_of_its_own():
    names = ["P14.rep-1", "Hoden_ä", "..", "../x", "a/b", "a%2Fb", "a b", "-rf", "$(x)"]
    assert [Sample(name).folder_name for name in names] == [
        *["P14.rep-1", "Hoden_ä", "%2E.", "%2E.%2Fx", "a%2Fb", "a%252Fb", "a%20b", "%2Drf"],
        "%24%28x%29",
    ]


@pytest.mark.parametrize("threads", [1, 2, 7, 64])
@pytest.mark.parametrize("megabytes", [200, 1000, 100_000])
@pytest.mark.parametrize("tasks", [1, 3, 200])
def test_shares_add_up_to_the_budget(threads, megabytes, tasks):
    shares = share_out(threads, megabytes << 20, tasks)
    assert len(shares) <= tasks
    assert min(share.threads for share in shares) >= 1
    assert sum(share.threads for share in shares) == threads
    assert sum(share.memory for share in shares) + PARENT_BYTES <= megabytes << 20
    assert len(shares) == 1 or shares[0].memory >= COMFORTABLE_BYTES
