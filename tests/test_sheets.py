import random

import pytest

from piscan.errors import PiscanError
from piscan.sheets import as_text, from_text, read_sheet, write_sheet

CELLS = [("a", "x y.fq"), ("b", "z.fq")]


def read(tmp_path, text, *columns):
    path = tmp_path / "sheet.txt"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_sheet(path, *(columns or ("sample", "path")))


@pytest.mark.parametrize(
    "text",
    [
        "sample\tpath\na\tx y.fq\nb\tz.fq\n",
        "\ufeffSample,PATH\r\na,x y.fq\r\n,\r\nb,z.fq",
        "sample;path;\ra;x y.fq;\r\rb;z.fq;\r",
        'Run 5, "new"\n\nnote\t Path \tsample\n\tx y.fq\ta \n"1\n2"\tz.fq\tb\n',
        '"sample", "path"\n"a", "x y.fq"\n"b", "z.fq"\n',
        '"sample" "path"\n"a" "x y.fq"\nb   z.fq\n',
    ],
)
def test_every_way_of_saving_gives_the_same_cells(tmp_path, text):
    assert [row.cells for row in read(tmp_path, text).rows] == CELLS


def test_rows_know_their_lines(tmp_path):
    sheet = read(tmp_path, 'title\nSample,path\n\n"a\nb",c\nd\n')
    assert sheet.headings == ("Sample", "path")
    assert [(row.line, row.cells) for row in sheet.rows] == [(4, ("a\nb", "c")), (6, ("d", ""))]


@pytest.mark.parametrize("header", ["path", "\tpath", "file\tpath"])
def test_other_names_and_r_row_names(tmp_path, header):
    sheet = read(tmp_path, f"{header}\na\tx y.fq\nb\tz.fq\n", ("sample", "file", ""), "path")
    assert [row.cells for row in sheet.rows] == CELLS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table"),
        ("sample,path\n", "no rows below the header"),
        ("title\nsample,file\na,b\n", "no column is named 'path'; line 2 has: sample, file"),
        ("sample,path,Path\na,b,c\n", "two columns named"),
        ("sample,path\na,b\nc,d,e\n", "line 3 has 3 cells"),
        ('sample,path\na,"b\nc,d\n', "line 2: a quotation mark"),
        (b"sample,path\n\xe9,b\n", "line 2 is not UTF-8"),
    ],
)
def test_bad_sheets_are_explained(tmp_path, text, message):
    with pytest.raises(PiscanError, match=message):
        read(tmp_path, text)


def test_optional_columns_are_empty_if_absent(tmp_path):
    (tmp_path / "s.csv").write_text("Note,sample\nnew,a\n")
    assert read_sheet(tmp_path / "s.csv", "sample", optional=["kit", "note"]).rows[0].cells == (
        "a",
        "",
        "new",
    )


def test_a_damaged_workbook_is_explained(tmp_path):
    (tmp_path / "s.xlsx").write_text("sample\tpath\n")
    with pytest.raises(PiscanError, match=r"not an \.xlsx workbook"):
        read_sheet(tmp_path / "s.xlsx", "sample")


@pytest.mark.parametrize("name", ["s.tsv", "s.csv", "s.csv.gz", "s.xlsx"])
def test_what_is_written_reads_back(tmp_path, name):
    names = ["=1+1", "-x", "'@y", "'plain", 'a"b,c\td']
    write_sheet(tmp_path / name, [("gene", "label"), *((as_text(n), 1) for n in names)])
    rows = read_sheet(tmp_path / name, "gene", "label").rows
    assert [row.cells for row in rows] == [(n, "1") for n in names]


def test_no_text_becomes_a_formula_and_all_comes_back():
    rng = random.Random(0)
    for _ in range(500):
        text = "".join(rng.choices("'=+-@a", k=rng.randrange(4)))
        assert not as_text(text).startswith(tuple("=+-@"))
        assert from_text(as_text(text)) == text
