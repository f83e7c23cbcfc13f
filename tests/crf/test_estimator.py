import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, log_loss, recall_score
from sklearn.utils.estimator_checks import check_estimator

from piscan.crf import LassoCRF, path
from piscan.crf.selection import assign_folds


def rare_classes(seed, sizes=(171, 19, 10)):
    y = np.repeat([0, 1, 2], sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), 20))
    X[:, :2] += 1.8 * np.eye(3)[y, 1:]
    return X, y


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [LassoCRF(cv=3), LassoCRF(lam=1.0)], ids=repr)
def test_scikit_learns_checks(estimator, monkeypatch):
    monkeypatch.setattr(path, "LAMBDAS", 12)
    check_estimator(estimator)


def test_rare_classes_are_found_by_default():
    X, y = rare_classes(0)
    fresh, truth = rare_classes(1, (1000, 1000, 1000))
    recall = recall_score(truth, LassoCRF().fit(X, y).predict(fresh), average=None)
    unweighted = recall_score(truth, LassoCRF(balance=0).fit(X, y).predict(fresh), average=None)
    assert recall[0] > 0.9
    assert (recall[1:] > 0.3).all()
    assert (recall[1:] > unweighted[1:]).all()


def test_cross_validation_equals_refitting_without_each_fold():
    X, y = rare_classes(2)
    model = LassoCRF(balance=0, cv=5).fit(X, y)
    folds = assign_folds(y, 5, 0)
    held_out = np.empty((len(y), 3))
    for held in folds == np.arange(5)[:, None]:
        refit = LassoCRF(model.lam_ * 0.8).fit(X[~held], y[~held])
        held_out[held] = refit.predict_proba(X[held])
    validation = model.validation_
    assert validation.loss.min() == pytest.approx(log_loss(y, held_out), rel=1e-5)
    assert (validation.confusions[validation.best] == confusion_matrix(y, held_out.argmax(1))).all()


def test_folds_are_stratified_and_a_lone_row_is_always_trained_on():
    y = np.repeat([0, 1, 2, 3], [171, 10, 2, 1])
    folds = assign_folds(y, 10, 1)
    assert sorted(folds[y == 1]) == list(range(10))
    assert len(set(folds[y == 2])) == 2
    assert folds[-1] == -1


def test_the_first_class_is_the_baseline_whatever_its_name():
    X, y = rare_classes(3)
    names = np.array(["flat", "up", "wilted"])
    model = LassoCRF(2).fit(X, names[y])
    assert model.coef_.shape == (2, 20)
    assert model.coef_.argmax(axis=1).tolist() == [0, 1]
    assert (model.predict(X) == names[LassoCRF(2).fit(X, y).predict(X)]).all()


def test_features_without_information_give_the_class_shares():
    model = LassoCRF(balance=0).fit(np.full((40, 3), 0.1), [0] * 30 + [1] * 10)
    assert model.predict_proba([[0.1] * 3])[0] == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize(
    "bad", [{"solver": "lbfgs"}, {"cv": 1}, {"balance": 2}, {"lam": 0}], ids=str
)
def test_bad_parameters_are_refused(bad):
    with pytest.raises(ValueError, match=r"must be|at least 2"):
        LassoCRF(**bad).fit(*rare_classes(0))
