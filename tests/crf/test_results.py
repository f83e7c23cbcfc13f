"""The tables and pages that are written for genes, against csv and the numbers themselves."""

import csv
import gzip
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.lines import Line2D

from piscan.crf import gene_plots, results
from piscan.crf.curves import Curves
from piscan.crf.design import Design, Samples
from piscan.crf.features import feature_matrix, feature_names

DESIGN = Design(("a,b", "c"), (0, 3600, 14_400), "h")
SAMPLES = Samples(DESIGN, [*"uvwxyz"], [[[0], [1], [2]], [[3], [4], [5]]])
NAMES = [*(f"g{number}" for number in range(246)), "a,b", 'a"b', "a\tb", "顾"]
OUTPUTS = [("out.tsv", open, "\t"), ("out.csv", open, ","), ("out.CSV.gz", gzip.open, ",")]


def curves(values):
    return Curves(NAMES[: values.shape[1]], SAMPLES, values, np.ones(6), "normalised")


def rows(path, opener, separator):
    with opener(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


@pytest.mark.parametrize(("name", "opener", "separator"), OUTPUTS)
@pytest.mark.parametrize("feature_set", ["default", "paper"])
def test_features_read_back_exactly(tmp_path, monkeypatch, name, opener, separator, feature_set):
    monkeypatch.setattr(results, "CELLS_AT_A_TIME", 0)
    genes = curves(10 ** np.random.default_rng(0).uniform(-12, 30, (6, len(NAMES))))
    results.write_features(tmp_path / name, genes, feature_set)
    header, *found = rows(tmp_path / name, opener, separator)
    assert header == ["gene", *feature_names(DESIGN, feature_set)]
    assert [row[0] for row in found] == NAMES
    assert [[*map(float, row[1:])] for row in found] == feature_matrix(genes, feature_set).tolist()


@pytest.mark.parametrize(("name", "opener", "separator"), OUTPUTS)
def test_probabilities_have_eight_decimals(tmp_path, monkeypatch, name, opener, separator):
    monkeypatch.setattr(results, "GENES_AT_A_TIME", 64)
    chances = np.random.default_rng(0).dirichlet([0.1] * 3, len(NAMES))
    chances[:2] = [[0, 0, 1], [1 - 1e-9, 1e-9, 0]]
    results.write_predictions(tmp_path / name, NAMES, chances.T)
    assert rows(tmp_path / name, opener, separator)[1:] == [
        [gene, str(row.argmax()), *(f"{p:.8f}" for p in row)]
        for gene, row in zip(NAMES, chances, strict=True)
    ]


def test_a_workbook_holds_numbers(tmp_path):
    results.write_predictions(tmp_path / "out.xlsx", ["=g"], np.array([[0.25], [0.75], [0]]))
    sheet = pd.read_excel(tmp_path / "out.xlsx")
    assert sheet.to_numpy().tolist() == [["'=g", 1, 0.25, 0.75, 0]]
    assert sheet.label.dtype == int


def test_each_curve_stands_under_its_name_and_fits_its_axis():
    values = np.zeros((6, 22))
    values[2, 21] = 2**4 - 1  # the last gene's treatment ends 4 up, on an axis that reaches 5
    figures = []
    gene_plots.draw_genes(SimpleNamespace(savefig=figures.append), curves(values), "title")
    _, last = figures
    texts = {text.get_text(): text.get_position() for text in last.texts}
    means = {line.get_marker(): line for line in last.artists if isinstance(line, Line2D)}
    (x0, y0), (x1, _), (x2, y2) = means["o"].get_xydata()[-3:]
    assert x0 < texts["g21"][0] < x2
    assert (x1 - x0) / (x2 - x0) == pytest.approx(1 / 4)
    assert (y2 - y0) / (texts["5"][1] - texts["−5"][1]) == pytest.approx(4 / 10)
    assert means["s"].get_ydata()[-3:] == pytest.approx(y0)
