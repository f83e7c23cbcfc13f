from itertools import product

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from piscan.pseknc import Composition
from piscan.scoring.model import load_model
from piscan.training import search
from piscan.training.evaluation import cross_validate
from piscan.training.labelled import splits
from piscan.training.paper import TABLE_4
from piscan.training.tuning import tune
from training.synthetic import class_options, random_classes, random_labelled


@pytest.fixture
def small_grid(monkeypatch):
    monkeypatch.setattr(search, "GRID", search.GRID[25::30])


def test_the_grid_has_150_members_and_holds_table_4():
    assert len(set(search.GRID)) == 150
    assert {setting.composition for votes in TABLE_4 for setting in votes} <= set(search.GRID)


def test_the_walk_comes_close_to_a_full_grid_search():
    task, composition = random_labelled(80).tasks()[0], Composition(2, 5, 0.3)
    folds = splits(task.sequences, task.truth, 0)
    grid = {"C": 2.0 ** np.arange(-1, 14, 2), "gamma": 2.0 ** np.arange(-3, 4, 2)}
    full = GridSearchCV(SVC(), grid, scoring="roc_auc", cv=folds)
    full.fit(composition.vectors(task.sequences), task.truth)
    found = tune(task, folds, composition).probabilities
    auc = np.mean([roc_auc_score(task.truth[held], found[held]) for _, held in folds])
    assert auc == pytest.approx(full.best_score_, abs=0.01)


def test_complementing_degrees_follow_equations_11_and_12():
    wrong = np.random.default_rng(0).random((4, 30))
    degrees = search.complementing_degrees(wrong)
    for i, j in product(range(4), repeat=2):
        both = [p + q for p, q in zip(wrong[i], wrong[j], strict=True) if p > 0.5 and q > 0.5]
        assert degrees[i, j] == pytest.approx(1 - sum(both) / 60)


def test_each_group_of_members_that_fail_together_gets_one_exemplar():
    rng = np.random.default_rng(0)
    wrong = np.repeat(rng.random((3, 400)), 10, axis=0) + rng.normal(0, 0.02, (30, 400))
    assert list(search.exemplars(search.complementing_degrees(wrong), 0) // 10) == [0, 1, 2]


def test_every_member_stands_when_affinity_propagation_does_not_converge(monkeypatch, caplog):
    real = search.AffinityPropagation
    monkeypatch.setattr(search, "AffinityPropagation", lambda **given: real(max_iter=2, **given))
    degrees = search.complementing_degrees(np.random.default_rng(0).random((12, 50)))
    assert list(search.exemplars(degrees, 0)) == list(range(12))
    assert "found no clusters" in caplog.text


def test_members_that_never_fail_still_give_a_vote():
    wrong = np.full((5, 40), 0.01)
    assert len(search.exemplars(search.complementing_degrees(wrong), 0)) == 5
    assert search.best_votes(wrong).sum() == pytest.approx(1)


def test_votes_find_the_only_mixture_without_errors():
    wrong = np.array([[0.0, 0.65], [1.0, 1.0], [1.0, 0.2]])
    assert search.best_votes(wrong).tolist() == [0.6, 0.0, 0.4]


def test_a_search_never_sees_the_fold_that_it_is_measured_on(monkeypatch):
    labelled, tuned_on = random_labelled(25), []

    def spy(task, folds, composition):
        tuned_on.append(set(task.sequences.to_strings()))
        return tune(task, folds, composition)

    monkeypatch.setattr(search, "GRID", [Composition(2, 1, 0.1)])
    monkeypatch.setattr(search, "tune", spy)
    cross_validate(search.fit, labelled, 0, 1)
    assert len(tuned_on) == 10
    for fold, (train, _) in enumerate(splits(labelled.sequences, labelled.labels, 0)):
        allowed = set(labelled.sequences.take(train).to_strings())
        assert tuned_on[2 * fold + 1] < tuned_on[2 * fold] == allowed


def test_a_searched_model_learns_and_is_the_same_on_any_threads(cli, tmp_path, small_grid):
    options = class_options(tmp_path, random_classes(40))
    for threads in (1, 3):
        path = tmp_path / f"{threads}.npz"
        outcome = cli("train", *options, "--search", "--threads", threads, "-o", path)
        assert outcome.code == 0 and "layer 2: K=" in outcome.err
    assert path.read_bytes() == (tmp_path / "1.npz").read_bytes()
    model, unseen = load_model(path), random_labelled(100, seed=1)
    for layer, task in zip([model.first, model.second], unseen.tasks(), strict=True):
        assert roc_auc_score(task.truth, layer.probabilities(task.sequences)) > 0.85
