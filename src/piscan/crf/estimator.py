"""The Python interface: a scikit-learn classifier, and whole paths."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from piscan.crf.path import LassoPath, fit_path
from piscan.crf.problem import Settings
from piscan.crf.scores import log_probabilities, not_converged
from piscan.crf.selection import FOLDS, cross_validate, default_balance
from piscan.errors import UsageError


def lasso_path(
    X: ArrayLike,
    y: ArrayLike,
    lams: ArrayLike | None = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    *,
    balance: float = 0.0,
    solver: str = "newton",
) -> LassoPath:
    """Fit at each of `lams`, or at 100 lambdas from lambda_max down to a thousandth of it.

    The first of the sorted classes is the baseline. The other arguments are those of LassoCRF.
    """
    features, targets = check_X_y(X, y, dtype=np.float64)
    settings = Settings(fit_intercept, standardize, balance, solver)
    given = None if lams is None else np.array(lams, float, ndmin=1)
    path = fit_path(features, _encode(targets)[1], settings, given)
    if not path.converged.all():
        _warn(path, int(path.violations.argmax()))
    return path


class LassoCRF(ClassifierMixin, BaseEstimator):
    """A baseline-category logistic model with an L1 penalty.

    Parameters
    ----------
    lam : float or None
        The objective is the summed negative log-likelihood plus `lam` times the L1 norm.
        None chooses it by stratified cross-validation.
    fit_intercept : bool
        Add an intercept, which is not penalised.
    standardize : bool
        Penalise coefficients as if the features had unit variance. `coef_` is always for the
        features as given.
    balance : float or None
        Rows weigh their class's size to the power of -balance: 0 weighs every row alike and 1
        every class. None is 0.5 under cross-validation, and 0 for a given `lam`.
    solver : "newton" or "proximal"
        The exact solver, or the paper's proximal gradient descent, which seldom converges.
    cv : int
        The number of folds.
    random_state : int or None
        Seeds the folds.

    Attributes
    ----------
    classes_ : the sorted classes, of which the first is the baseline
    coef_, intercept_ : of shapes (classes - 1, features) and (classes - 1,)
    lam_ : the lambda used
    converged_, kkt_violation_ : converged is a violation under 1e-6, as a share of lambda
    path_, validation_ : every lambda's fit, and its held-out results (None for a given `lam`)
    """

    def __init__(
        self,
        lam: float | None = None,
        *,
        fit_intercept: bool = True,
        standardize: bool = True,
        balance: float | None = None,
        solver: str = "newton",
        cv: int = FOLDS,
        random_state: int | None = 0,
    ) -> None:
        self.lam = lam
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.balance = balance
        self.solver = solver
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> "LassoCRF":
        features, targets = validate_data(self, X, y, dtype=np.float64)
        self.classes_, labels = _encode(targets)
        balance = default_balance(self.lam) if self.balance is None else self.balance
        settings = Settings(self.fit_intercept, self.standardize, balance, self.solver)
        lams = None if self.lam is None else np.array([self.lam], float)
        self.path_ = path = fit_path(features, labels, settings, lams)
        self.validation_, best = None, 0
        if self.lam is None:
            self.validation_ = cross_validate(
                features, labels, path, settings, self.cv, self.random_state
            )
            best = self.validation_.best
        self.coef_, self.intercept_ = path.coefs[best], path.intercepts[best]
        self.lam_ = float(path.lams[best])
        self.kkt_violation_ = float(path.violations[best])
        self.converged_ = bool(path.converged[best])
        if not self.converged_:
            _warn(path, best)
        return self

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float64, reset=False)
        return log_probabilities(self.coef_ @ features.T + self.intercept_[:, None]).T

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        likeliest = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


def _encode(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise UsageError("y has only one class; at least two are needed")
    return classes, labels


def _warn(path: LassoPath, place: int) -> None:
    message = not_converged(path.lams[place], path.violations[place])
    warnings.warn(message, ConvergenceWarning, stacklevel=3)
