import numpy as np
import pytest

from piscan.crf.curves import make_curves, size_factors
from piscan.crf.design import Design, Samples
from piscan.crf.features import feature_matrix, feature_names
from piscan.crf.labels import choose_varied, rule_labels
from piscan.crf.tables import Expression
from piscan.errors import PiscanError

NAN = np.nan


def curves(values, kind="normalised", hours=None):
    """From values by gene, condition, time and, optionally, replicate."""
    values = np.array(values, float)
    genes, _, times = values.shape[:3]
    places = np.arange(values[0].size).reshape(2, times, -1)
    design = Design(("t", "c"), tuple(3600 * h for h in hours or range(times)), "h")
    samples = Samples(design, [f"s{i}" for i in places.flat], places.tolist())
    expression = Expression([f"g{i}" for i in range(genes)], values.reshape(genes, -1).T)
    return make_curves("table", expression, samples, kind)


def test_the_papers_ratios():
    values = np.random.default_rng(0).choice([0, NAN, 0.3, 7.5, 900.1], (50, 2, 8))
    genes = curves(values, hours=(0, 6, 12, 18, 24, 36, 48, 72))
    names, X = feature_names(genes.design, "paper"), feature_matrix(genes, "paper")
    g = [[[(v + 1e-6) / (c[0] + 1e-6) for v in c] for c in gene] for gene in np.nan_to_num(values)]
    assert X.tolist() == [[t[i] / c[j] for i in range(8) for j in range(i + 1)] for t, c in g]
    assert (len(names), names[11]) == (36, "t 24 h / c 6 h")


def test_default_features_by_name():
    gene = curves([[[7, 63, 3], [3, 3, 7]]])
    names, X = feature_names(gene.design, "default"), feature_matrix(gene, "default")
    features = dict(zip(names, X[0], strict=True))
    assert len(features) == len(names)
    expected = {
        "t 1 h / c 0 h": 3,
        "t 2 h / c 2 h": -2,
        "|t 2 h|": 1,
        "max |t|": 3,
        "max |t| up to 4-fold": 2,
        "mean |c|": 0.5,
        "mean |t / c|": 2.5,
    }
    assert {name: features[name] for name in expected} == expected


def test_missing_values_add_no_response():
    values = [
        [[1, NAN, 15], [NAN, 3, 3]],
        [[1, 3, 7], [NAN, NAN, NAN]],
        [[NAN] * 3] * 2,
        [[1] * 3] * 2,
    ]
    changes = curves(values, hours=(0, 1, 3)).changes.transpose(2, 0, 1)
    assert changes[:3].tolist() == [[[0, 1, 3], [0, 0, 0]], [[0, 1, 2]] * 2, [[0, 0, 0]] * 2]


def test_replicates_are_averaged_without_the_missing_ones():
    values = [[[[1, 1], [3, 15]], [[1, NAN], [NAN, 3]]], np.ones((2, 2, 2))]
    assert curves(values).changes[:, 1, 0].tolist() == [2, 1]


@pytest.mark.parametrize("genes", [300, 301])
def test_size_factors_are_deseqs(genes):
    counts = np.random.default_rng(0).poisson(np.outer([10, 20, 50], np.ones(genes))) + 1.0
    counts[0, :40] = 0
    logs = np.log(counts[:, 40:])
    assert size_factors(counts) == pytest.approx(np.exp(np.median(logs - logs.mean(0), axis=1)))


def test_counts_are_corrected_for_depth_and_other_values_are_not():
    values = np.arange(1, 101)[:, None, None] * np.array([[1, 8], [2, 2]])
    assert curves(values, "auto").changes == pytest.approx(0)
    assert feature_matrix(curves(values * np.pi, "auto"), "paper")[:, 1] == pytest.approx(8)


def test_log_values_are_not_taken_for_linear_ones():
    values = np.random.default_rng(0).uniform(2, 14, (1000, 2, 2))
    with pytest.raises(PiscanError, match="--values log2"):
        curves(values, "auto")
    assert curves(values, "log2").changes[0, 1] == pytest.approx(
        np.diff(values[:, 0])[:, 0], abs=1e-6
    )


def test_only_logs_may_be_negative():
    values = [[[-1, 2], [0, 0]]]
    assert curves(values, "log2").changes[0, 1] == pytest.approx(3, abs=1e-5)
    with pytest.raises(PiscanError, match="gene 'g0' has -1 in 's0'"):
        curves(values, "auto")


def test_the_rule():
    flat, up, down, wild = ([[99] * 2, last] for last in ([99] * 2, [799] * 2, [9] * 2, [19, 9999]))
    genes = [[flat, flat], [up, flat], [flat, down], [up, up], [wild, flat]]
    assert rule_labels(curves(genes), 2).tolist() == [0, 1, 2, 0, 0]


def test_proposals_reach_rare_shapes_and_never_repeat_a_gene():
    values = np.full((1000, 2, 3), 99.0)
    values[0, :, 1], values[1, :, 2], values[2:5, 0, 1] = 999, 9, 999
    found = curves(values)
    unchanged, in_treatment, in_control = choose_varied(found, rule_labels(found, 2), 20, seed=0)
    assert len(set(unchanged)) == 17
    assert {0, 1} < set(unchanged)
    assert (in_treatment.tolist(), in_control.tolist()) == ([2, 3, 4], [])
