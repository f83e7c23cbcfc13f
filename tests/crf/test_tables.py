import gzip
import random

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from piscan.crf import delimited
from piscan.crf.tables import read_expression
from piscan.errors import PiscanError
from piscan.sheets import write_sheet

VALUES = [[1, 30], [2.5, np.nan]]


def read(tmp_path, text, samples=("a", "b"), **options):
    (tmp_path / "t").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_expression(tmp_path / "t", samples, **options)


@pytest.mark.parametrize(
    "text",
    [
        "gene\ta\tb\nNA\t1\t2.5\n007\t30\tNA\n",
        gzip.compress(b"gene\ta\tb\nNA\t1\t2.5\n007\t30\t\n", mtime=0),
        "\ufeffMy counts\r\n\r\nID,B,A\r\nNA,2.5,1\r\n,,\r\n007,n/a,3e1\r\nTotal,2.5,31",
        "id;a;b;\rNA;1;2,5;\r007;30;;\r",
        '"a" "b"\n"NA" 1 2.5\n"007" 30 NA\n',
        '"","a","b"\n"NA","1","2.5"\n"007", 30 ,NaN\n',
        "a\tb\nNA\t1\t2.5\nsee notes\t\t\n007\t30\t\n__no_feature\t9\t9\n",
        'row,gene_id,name,a,b\n1,NA,"x, y",1,2.5\n2,007,z,30,NA\n',
        '# featureCounts "x/a.bam"\nGeneid\tLength\tx/a.sorted.bam\tb/Aligned.out.bam\n'
        "NA\t5\t1\t2.5\n007\t5\t30\tNA\n",
    ],
)
def test_every_form_of_a_matrix_reads_alike(tmp_path, text):
    expression = read(tmp_path, text)
    assert expression.genes == ["NA", "007"]
    assert_array_equal(expression.values, VALUES)


def test_a_workbook(tmp_path):
    write_sheet(tmp_path / "t.xlsx", [["title"], ["gene", "a", "b"], ["x", 1, 2.5], ['y "2"', 30]])
    expression = read_expression(tmp_path / "t.xlsx", ["a", "b"])
    assert expression.genes == ["x", 'y "2"']
    assert_array_equal(expression.values, VALUES)


def test_an_exact_name_beats_one_that_r_or_a_program_changed(tmp_path):
    text = "gene,wt-,wt+,X6h.1,A,a\nx,1,2,3,4,5\n"
    assert read(tmp_path, text, ["wt+", "wt-", "6h-1", "a"]).values.ravel().tolist() == [2, 1, 3, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table"),
        ("gene,a,b\n", "no rows"),
        ("gene,x,y\ng,1,2\n", "no header names any sample"),
        ("gene,a,c\ng,1,2\n", "lacks the sample sheet's 'b'.*'c'"),
        ("gene,a,b,b\ng,1,2,3\n", "'b' could be any of"),
        ("a,b\n1,2\n", "no column is named 'gene'"),
        ("gene,a,b\ng,1,2\n\nh,1,2\ng,3,4\n", "line 5: gene 'g' is also on line 2"),
        ("gene,a,b\ng,1,2\n,1,2\n", "line 3: the gene has no name"),
        ("gene,a,b\ng,1,2\nh,1", "line 3: expected 3 cells, found 2"),
        ("gene,a,b\ng,1,2\nh,1,2,3\n", "line 3: expected 3 cells, found 4"),
        ("gene,a,b\ng,1,2x\n", "line 2: column 'b' has '2x'"),
        ("gene,a,b\ng,1,1e999\n", "line 2: a value is beyond"),
        ("gene\ta\tb\ng\t1,234\t2\n", "has '1,234'"),
        ("gene;a;b\ng;1.234;2\n", "is 1.234 in thousands"),
        ("gene;a;b\ng;1.234;2,5\n", "has '1.234'"),
        (b"gene,a,b\n\xff,1,2\n", "line 2 is not UTF-8"),
        (gzip.compress(b"gene,a,b\ng,1,2\n", mtime=0)[:-9], "cannot be read"),
    ],
)
def test_bad_tables_are_explained(tmp_path, text, message):
    with pytest.raises(PiscanError, match=message):
        read(tmp_path, text)


def test_the_fast_reader_agrees_with_csv_and_float(monkeypatch):
    rng = random.Random(0)
    odd = [
        "",
        "NA",
        "NAN",
        " 1",
        "1 ",
        "1.",
        ".5",
        "1.2.3",
        "1e",
        '"4"',
        '"',
        "'=x",
        '"a""b"',
        "é",
        "\0",
    ]

    def cell():
        number = rng.choice(["{:.0f}", "{:.3f}", "{:.15g}", "{!r}", "{:E}"])
        return rng.choice(odd) if rng.random() < 0.3 else number.format(10 ** rng.uniform(-5, 18))

    def outcome(row, separator):
        try:
            table = delimited.Table(
                "t", list("gxab"), [b"g x 1 2".replace(b" ", separator.encode()), row], 2, separator
            )
            texts, values = table.read([0], [2, 3])
        except PiscanError as error:
            return str(error)
        return texts, repr(values.tolist())

    cases = [
        (separator.join(cell() for _ in range(rng.choice([3, 4, 4, 4, 5]))).encode(), separator)
        for separator in "\t, " * 1000
    ]
    monkeypatch.setattr(delimited.Table, "_decimal_mark", lambda *_: ".")
    fast = [outcome(*case) for case in cases]
    monkeypatch.setattr(delimited, "read_plain_rows", lambda rows, *_: range(len(rows)))
    assert fast == [outcome(*case) for case in cases]


def test_a_folder_of_htseq_files(tmp_path):
    (tmp_path / "a_counts.txt").write_text("x\tname\t1\ny\t\t30\n__no_feature\t\t5\n")
    (tmp_path / "b.txt.gz").write_bytes(gzip.compress(b"y\t4\nx\t2\n"))
    expression = read_expression(tmp_path, ["a", "b"])
    assert (expression.genes, expression.values.tolist()) == (["x", "y"], [[1, 30], [2, 4]])
    for text, message in [("x\t1\n", "lacks 'y'"), ("x\t1\t2\t3\ny\t1\t2\t3\n", "one count")]:
        (tmp_path / "c").write_text(text)
        with pytest.raises(PiscanError, match=message):
            read_expression(tmp_path, ["a", "c"])


def test_cuffdiffs_failed_estimates_are_missing(tmp_path):
    text = """tracking_id,gene_id,a_FPKM,a_status,b_FPKM,b_status
x,g,1,OK,2.5,OK
y,g,30,LOWDATA,0,HIDATA"""
    assert_array_equal(read(tmp_path, text).values, VALUES)


def test_cuffdiffs_tests_filter_genes(tmp_path):
    text = """test_id sample_1 sample_2 status value_1 value_2 p_value
x a b OK 1 2 0.01
y a b OK 3 4 0.05
y a c OK 3 9 0.001
z a b NOTEST 5 6 0.01
Total - - - 12 21 -
"""
    assert read(tmp_path, text).values.tolist() == [[1, 3, 5], [2, 4, 6]]
    assert read(tmp_path, text, max_p=0.05).genes == ["x"]
    with pytest.raises(PiscanError, match="'x' has two values in 'a'"):
        read(tmp_path, text + "x a b OK 7 2 0.01")


@pytest.mark.parametrize(
    ("name", "first", "genes"),
    [
        ("fission/counts.tsv", 0, 7039),
        ("arabidopsis_nitrate/normalized_expression_nitrate_genes.tsv", 0, 1426),
        ("barley_mildew/matrix_baudin", 0, 43_050),
        ("featurecounts_native/featureCounts.txt", 5, 1378),
        ("nfcore_salmon_pine/salmon.merged.gene_counts.tsv", 1, 7989),
    ],
)
def test_real_matrices_read_as_pandas_reads_them(data, name, first, genes):
    path = data / "expression" / name
    frame = pd.read_csv(path, sep="\t", index_col=0, comment="#")
    samples = [column.split("/")[-1].removesuffix(".bam") for column in frame.columns[first:]]
    expression = read_expression(path, samples)
    assert len(expression.genes) == genes
    assert expression.genes == frame.index.tolist()
    assert_allclose(expression.values.T, frame.iloc[:, first:], rtol=1e-12)


def test_real_cuffdiff_files_agree_with_each_other(data):
    folder, samples = data / "expression" / "cuffdiff_cummerbund", ["iPS", "hESC", "Fibroblasts"]
    tracking = read_expression(folder / "genes.fpkm_tracking", samples)
    diff = read_expression(folder / "gene_exp.diff", samples)
    assert diff.genes == tracking.genes
    known = ~np.isnan(diff.values)
    assert known.mean() > 0.9
    assert diff.values[known] == pytest.approx(tracking.values[known])
    assert read_expression(folder / "genes.count_tracking", samples).values.shape == (3, 400)

    frame = pd.read_csv(folder / "genes.read_group_tracking", sep="\t")
    expected = frame.query("condition == 'hESC' and replicate == 1")
    groups = read_expression(folder / "genes.read_group_tracking", ["hESC_1"])
    assert groups.values[0] == pytest.approx(
        expected.FPKM.where(expected.status != "FAIL"), nan_ok=True
    )


@pytest.mark.parametrize("mark", ".,")
def test_every_number_is_read_as_float_reads_it(tmp_path, mark):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=6000) * 10.0 ** rng.integers(-6, 22, 6000)
    cells = [f"{x:.{rng.integers(20)}{rng.choice([*'fgg'])}}" for x in numbers]
    cells += ["-0", "9007199254740993", "900719925474099.3", "18446744073709551617", "-", "-.5"]
    rows = (f"g{place};{cell.replace('.', mark)}\n" for place, cell in enumerate(cells))
    (tmp_path / "table.csv").write_text("gene;a\n" + "".join(rows))
    expected = [np.nan if cell == "-" else float(cell) for cell in cells]
    np.testing.assert_array_equal(read_expression(tmp_path / "table.csv", ["a"]).values, [expected])
