import numpy as np
import pytest

from piscan.crf import simulation
from piscan.crf.scenarios import KEEP_RATES, SCENARIOS, draw
from piscan.crf.scores import confusion


def test_the_data_follow_section_4():
    X, y = draw((4000, 4000, 4000), (1, 1, 0.8), np.random.default_rng(0))
    means = X.reshape(3, 4000, 100).mean(axis=1)
    signal = [[1, 2, 3, 2.45, 3.45], [0.55, 2.2, 3.75, 7, 7.55], [8, 6, 3.55, 3, 1]]
    assert means[:, :5] == pytest.approx(np.array(signal), abs=0.06)
    assert means[:, 5:] == pytest.approx(np.tile([7.5, 7, 8, 9, 9] + [8] * 90, (3, 1)), abs=0.02)
    assert np.cov(X[:, -2:].T).ravel() == pytest.approx([0.05, 0.01, 0.01, 0.05], abs=0.002)
    assert np.bincount(y[8000:]) / 4000 == pytest.approx([0.1, 0.1, 0.8], abs=0.02)


def test_error_rates_are_the_papers():
    counts = confusion(np.array([0, 1, 1, 1, 2, 2]), np.array([1, 1, 1, 0, 2, 0]), 3)
    rates = simulation.Results(None, counts[None], np.empty(0), np.empty(0)).rates
    expected = {"r1": 1 / 3, "r2": 0, "r": 1 / 4, "recall": 3 / 5}
    assert {name: rate[0] for name, rate in rates.items()} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scenario", "limit"), list(zip(SCENARIOS, (0.025, 0.025, 0.045), strict=True))
)
def test_the_error_rate_at_the_papers_lambda(scenario, limit, monkeypatch):
    monkeypatch.setattr(simulation, "_svm", lambda *_: (0, 0, 0))  # the slow part
    monkeypatch.setattr(simulation, "_glm_lambda", lambda *_: 1e6)
    crf = simulation.simulate(scenario, KEEP_RATES, 100, 0, "newton", 1, lambda _: None)["CRF"]
    assert crf.converged.all()
    assert crf.rates["r"].mean() <= limit


def test_the_command_prints_four_tables_beside_the_paper(cli):
    done = cli("crf", "simulate", "--repeats", 2, "--threads", 2)
    assert done.code == 0
    assert [f"Table {n}." in done.out for n in (1, 2, 3, 4)] == [True] * 4
    row = next(line.split() for line in done.out.splitlines() if line.startswith("500/1000  CRF"))
    assert float(row[7]) < 0.04
    assert row[-2:] == ["0.094", "(0.014)"]
