import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from piscan._cpu import levels
from piscan.crf import LassoCRF, lasso_path, proximal
from piscan.crf.path import fit_path
from piscan.crf.problem import Settings
from piscan.crf.scenarios import KEEP_RATES, SCENARIOS, draw


def noisy(seed, rows=150, features=8, classes=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features)) * rng.uniform(0.3, 3, features) + rng.normal(
        size=features
    )
    scores = X[:, :3] @ rng.normal(size=(min(3, features), classes)) / 2
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:classes] = range(classes)
    return X, y


def loss_and_gradients(X, y, coefs, intercepts, weights=1.0):
    scores = np.column_stack([np.zeros(len(X)), X @ coefs.T + intercepts])
    loss = np.sum(weights * (logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]))
    residuals = (softmax(scores, axis=1) - np.eye(scores.shape[1])[y]).T[1:] * weights
    return loss, residuals @ X, residuals.sum(axis=1)


def worst_violation(X, y, path, fit_intercept=True, weights=1.0, scale=1.0):
    worst = 0
    for lam, coefs, intercepts in zip(path.lams, path.coefs, path.intercepts, strict=True):
        _, gradient, of_intercepts = loss_and_gradients(X, y, coefs, intercepts, weights)
        gradient = gradient / scale
        breach = np.where(coefs != 0, abs(gradient + lam * np.sign(coefs)), abs(gradient) - lam)
        worst = max(worst, breach.max() / lam, fit_intercept * abs(of_intercepts).max() / lam)
    return worst


def scipy_objective(X, y, lam, fit_intercept):
    """L-BFGS-B on coefficients split by sign."""
    shape = (y.max(), X.shape[1])
    size = np.prod(shape)

    def objective(v):
        coefs = (v[:size] - v[size : 2 * size]).reshape(shape)
        loss, g, of_intercepts = loss_and_gradients(X, y, coefs, v[2 * size :])
        gradient = np.concatenate([lam + g.ravel(), lam - g.ravel(), of_intercepts])
        return loss + lam * v[: 2 * size].sum(), gradient

    bounds = [(0, None)] * (2 * size) + [(None, None) if fit_intercept else (0, 0)] * shape[0]
    options = {"ftol": 1e-15, "gtol": 1e-9, "maxcor": 30}
    return minimize(objective, np.zeros(len(bounds)), jac=True, bounds=bounds, options=options).fun


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("classes", [2, 3, 5])
def test_objectives_agree_with_scipy(classes, fit_intercept):
    X, y = noisy(classes, classes=classes)
    path = lasso_path(X, y, [20, 3, 0.1], fit_intercept)
    for lam, coefs, intercepts in zip(path.lams, path.coefs, path.intercepts, strict=True):
        ours = loss_and_gradients(X, y, coefs, intercepts)[0] + lam * abs(coefs).sum()
        assert ours == pytest.approx(scipy_objective(X, y, lam, fit_intercept), rel=1e-9)


@pytest.mark.parametrize("seed", range(24))
def test_kkt_holds_along_whole_paths(seed):
    rng = np.random.default_rng(seed)
    X, y = noisy(seed, *rng.integers([8, 1, 2], [1500, 40, 7]))
    if seed % 3 == 1:  # collinear, repeated, constant and empty features
        X = np.hstack(
            [X, X @ rng.integers(-1, 2, (X.shape[1], 9)), X[:, :1], X[:, :2] * 0 + [5], X * 0]
        )
    if seed % 4 == 2:  # separable
        X = np.column_stack([X, np.eye(y.max() + 1)[y] * 3])
    fit_intercept = seed % 5 > 0
    path = lasso_path(X, y, fit_intercept=fit_intercept)
    assert len(path.lams) == 100
    assert not path.coefs[0].any()
    assert path.coefs[1].any()
    assert worst_violation(X, y, path, fit_intercept) < 1e-6


@pytest.mark.parametrize("level", levels())
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_kkt_holds_in_the_simulation_at_every_instruction_level(scenario, level, monkeypatch):
    monkeypatch.setenv("PISCAN_SIMD", level)
    X, y = draw(scenario.sizes, KEEP_RATES, np.random.default_rng(0))
    assert worst_violation(X, y, lasso_path(X, y, fit_intercept=False), False) < 1e-6


def test_many_more_features_than_rows():
    X, y = noisy(0, rows=40, features=3000)
    assert worst_violation(X, y, lasso_path(X, y)) < 1e-6


def test_separable_classes_stay_finite_at_a_tiny_lambda():
    X, y = draw((60, 20, 20), (1, 1, 1), np.random.default_rng(0))
    path = lasso_path(X, y, [1e-4])
    assert worst_violation(X, y, path) < 1e-6


def test_standardizing_and_balancing_change_the_objective_as_stated():
    X, y = noisy(1)
    X -= X.mean(axis=0)
    weights = np.bincount(y)[y] ** -0.5
    path = lasso_path(X, y, standardize=True, balance=0.5)
    assert worst_violation(X, y, path, True, weights / weights.mean(), X.std(axis=0)) < 1e-6


def test_standardized_fits_ignore_units():
    X, y = noisy(2)
    rescaled = X * np.logspace(-6, 6, 8) + np.logspace(-5, 7, 8)
    expected = LassoCRF(2).fit(X, y).predict_proba(X)
    assert LassoCRF(2).fit(rescaled, y).predict_proba(rescaled) == pytest.approx(expected, abs=1e-6)


def test_lambdas_come_in_any_order():
    X, y = noisy(3)
    shuffled = lasso_path(X, y, [1, 1e6, 10, 1])
    assert shuffled.coefs.shape == (4, 2, 8)
    assert worst_violation(X, y, shuffled) < 1e-6


def test_the_symmetric_model_is_scikit_learns_multinomial_lasso():
    X, y = noisy(4)
    path = fit_path(X, y, Settings(symmetric=True), np.array([3.0]))
    saga = {"solver": "saga", "tol": 1e-9, "max_iter": 100_000, "random_state": 0}
    oracle = LogisticRegression(C=1 / 3, l1_ratio=1, **saga).fit(X, y)
    assert path.coefs[0] == pytest.approx(oracle.coef_, abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_ratios_over_24_orders_of_magnitude_converge_or_say_so(seed, recwarn):
    rng = np.random.default_rng(seed)
    levels = rng.poisson(rng.lognormal(1, 2, (200, 1, 1)), (200, 2, 5)) + 1e-6
    i, j = np.tril_indices(5)
    X = (levels / levels[..., :1])[:, 0, i] / (levels / levels[..., :1])[:, 1, j]
    y = rng.choice(3, 200, p=[0.85, 0.1, 0.05])
    assert X.max() > 1e11
    assert lasso_path(X, y, fit_intercept=False).converged.all()
    model = LassoCRF(0.001, fit_intercept=False, standardize=False).fit(X, y)
    assert np.isfinite(model.predict_proba(X)).all()
    assert loss_and_gradients(X, y, model.coef_, 0)[0] < 100
    assert [w.category for w in recwarn] == [ConvergenceWarning] * (not model.converged_)


def test_the_proximal_solver_takes_the_papers_steps_and_admits_falling_short(monkeypatch):
    monkeypatch.setattr(proximal, "STEPS_PER_PATH", 50)
    X, y = noisy(5)
    theta = np.zeros((2, 8))
    for t in range(50):
        step = (1e8 * (0.005 + t)) ** -0.5
        z = theta - step * loss_and_gradients(X, y, theta, 0)[1]
        theta = z - z.clip(-4 * step, 4 * step)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        model = LassoCRF(4, fit_intercept=False, standardize=False, solver="proximal").fit(X, y)
    assert model.coef_ == pytest.approx(theta, abs=1e-12)
    assert not model.converged_


@pytest.mark.parametrize("lams", [[0], [-1], [np.nan], [], [[1.0]]])
def test_bad_lambdas_are_refused(lams):
    with pytest.raises(ValueError, match="above 0"):
        lasso_path(*noisy(0), lams)
