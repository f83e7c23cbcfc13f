import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC

from piscan.pseknc import Composition, thetas
from piscan.scoring.model import Model, load_model, save_model
from piscan.scoring.rbf import Setting
from piscan.sequences import Sequences
from piscan.training import paper, svm
from piscan.training.labelled import Label, read_labelled, splits
from training.synthetic import random_labelled, random_sequences

REPEATS = [(unit * 40)[:n] for unit in ("A", "T", "CG", "GA", "TTAGGG") for n in (19, 40)]
QUERIES = Sequences.from_strings(random_sequences(200, 9) + REPEATS)


def scikit_learn_probabilities(task, setting, queries):
    machine = SVC(C=setting.cost, gamma=setting.gamma)
    folds = splits(task.sequences, task.truth, 0)
    fitted = CalibratedClassifierCV(machine, cv=folds, ensemble=False)
    fitted.fit(svm.feature_matrix(setting.composition, task.sequences), task.truth)
    return fitted.predict_proba(svm.feature_matrix(setting.composition, queries))[:, 1]


def reloaded(model, folder):
    save_model(model, folder / "model.npz")
    return load_model(folder / "model.npz")


@pytest.mark.parametrize("k, lam, weight", [(1, 1, 0.1), (1, 17, 0.9), (3, 9, 0.5), (6, 1, 0.1)])
@pytest.mark.parametrize("cost, gamma", [(2**15, 8), (2**15, 2**-5), (2**-1, 8)])
def test_members_at_the_grids_corners_match_scikit_learn(tmp_path, k, lam, weight, cost, gamma):
    task = random_labelled(50).tasks()[0]
    setting = Setting(Composition(k, lam, weight), cost, gamma)
    model = reloaded(Model("paper", paper.fit_layer(task, {setting: 1.0}, 0, 1)), tmp_path)
    expected = scikit_learn_probabilities(task, setting, QUERIES)
    np.testing.assert_allclose(model.first.probabilities(QUERIES), expected, atol=1e-4, rtol=0)


def test_each_layer_is_the_vote_of_table_4(tmp_path):
    labelled = random_labelled(40)
    model = reloaded(paper.fit(labelled, 0, 2), tmp_path)
    layers = [model.first, model.second]
    for layer, task, votes in zip(layers, labelled.tasks(), paper.TABLE_4, strict=True):
        expected = sum(v * scikit_learn_probabilities(task, s, QUERIES) for s, v in votes.items())
        np.testing.assert_allclose(layer.probabilities(QUERIES), expected, atol=1e-4, rtol=0)


def test_a_large_set_gives_the_mean_of_its_parts_machines(monkeypatch):
    monkeypatch.setattr(svm, "PART_SIZE", 100)
    task = random_labelled(90).tasks()[0]
    composition = Composition(2, 5, 0.3)
    member = svm.fit_member(task, 0, Setting(composition, 128, 2))
    parts = svm._parts(task.truth, 0)
    assert [len(part) for part in parts] == [90, 90, 90]
    assert sorted(np.concatenate(parts)) == list(range(270))
    vectors, queries = composition.vectors(task.sequences), composition.vectors(QUERIES)
    machines = [SVC(C=128, gamma=2).fit(vectors[part], task.truth[part]) for part in parts]
    expected = np.mean([machine.decision_function(queries) for machine in machines], axis=0)
    np.testing.assert_allclose(member.decisions(QUERIES, thetas(QUERIES, 5)), expected, atol=1e-4)


def test_a_rare_class_reaches_every_part():
    truth = np.arange(100_000) < 16
    assert all(truth[part].any() for part in svm._parts(truth, 0))


def test_the_pretrained_model_is_what_scikit_learn_fits_to_the_benchmark(data):
    folder = data / "labelled" / "2l_pirna"
    labelled = read_labelled(
        {
            Label.INSTRUCTING: folder / "inst_709.fa",
            Label.NON_INSTRUCTING: folder / "noninst_709.fa",
            Label.NEGATIVE: folder / "nonpirna_1418.fa",
        }
    )
    model = load_model("paper")
    layers = [model.first, model.second]
    for layer, task, votes in zip(layers, labelled.tasks(), paper.TABLE_4, strict=True):
        assert {m.setting: v for m, v in zip(layer.members, layer.votes, strict=True)} == votes
        quickest = next(iter(votes))
        found = layer.member_probabilities(QUERIES)[str(quickest.composition)]
        expected = scikit_learn_probabilities(task, quickest, QUERIES)
        np.testing.assert_allclose(found, expected, atol=1e-4, rtol=0)
