"""Folds of tall gaussian data share one pass, and score as folds fitted on their own rows do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit

import cvxpen
from cvxpen.terms import gram
from cvxpen.terms.matrices import Stored
from tests.responses import draw

pytestmark = pytest.mark.filterwarnings("ignore:The best cross-validated score is at the end")

N, P, LAMS = 9000, 15, [0.1, 0.01]


def scored_by_scikit_learn(X, y, weights, splitter):
    scores = []
    for train, test in splitter.split(X):
        lassos = (Lasso(lam, tol=1e-12).fit(X[train], y[train], weights[train]) for lam in LAMS)
        errors = [(y[test] - lasso.predict(X[test])) ** 2 for lasso in lassos]
        scores.append(np.average(errors, axis=1, weights=weights[test]))
    return scores


def with_far_means(X):
    X += 1e5


def with_every_level(X):
    X[:, -3:] = np.eye(3)[np.arange(N) % 3]


def with_a_column_that_only_one_fold_varies(X):
    X[:, 4], X[7, 4] = 0.1, 5.0


def with_a_copy_but_for_one_fold(X):
    X[100:, 4] = 2 * X[100:, 5]


@pytest.mark.parametrize(
    ("change", "splitter", "shared"),
    [
        (with_far_means, KFold(3, shuffle=True, random_state=0), True),
        (with_every_level, KFold(3), True),
        (with_a_column_that_only_one_fold_varies, KFold(3), True),
        (with_a_copy_but_for_one_fold, KFold(3), True),
        (with_far_means, ShuffleSplit(3, random_state=0), False),
        (with_far_means, TimeSeriesSplit(3), False),
    ],
)
@pytest.mark.parametrize("weights", [np.ones(N), np.arange(N) % 5.0], ids=["even", "weighted"])
def test_folds_score_as_in_scikit_learn(change, splitter, shared, weights, monkeypatch):
    X, y, _ = draw("gaussian", n=N, p=P)
    change(X)
    multiplied, moments = [], gram._moments

    def counting(matrices, targets, weights):
        multiplied.append(np.count_nonzero(weights))
        return moments(matrices, targets, weights)

    monkeypatch.setattr(gram, "_moments", counting)
    cv = cvxpen.lasso(X, y, sample_weight=weights).cv(LAMS, splitter, tol=1e-12)
    assert_allclose(cv.scores, scored_by_scikit_learn(X, y, weights, splitter), rtol=1e-6)
    assert (sum(multiplied) == np.count_nonzero(weights)) == shared
    refit = Lasso(cv.lam_min, tol=1e-12).fit(X, y, weights)
    assert_allclose(cv.fit().predict(X), refit.predict(X), atol=1e-5)


def test_a_column_that_varies_only_in_its_last_digits_keeps_them():
    X, y, _ = draw("gaussian", n=N, p=P)
    far = X + 1e13 * (np.arange(P) == 0)
    near = far - 1e13 * (np.arange(P) == 0)  # exactly
    found, expected = (cvxpen.lasso(A, y).cv(LAMS, 2, tol=1e-12).fit() for A in (far, near))
    assert_allclose(found.coef, expected.coef, atol=1e-7)


def test_a_refit_still_asks_for_its_offset():
    X, y, _ = draw("gaussian", n=N, p=P)
    fit = cvxpen.lasso(X, y + X[:, 9], offset=X[:, 9]).cv(LAMS, 2, tol=1e-12).fit()
    assert_allclose(fit.coef, Lasso(fit.lam, tol=1e-12).fit(X, y).coef_, atol=1e-7)
    with pytest.raises(ValueError, match="pass offset="):
        fit.predict(X)


@pytest.mark.parametrize("mean", [0.0, 1e6])
@pytest.mark.parametrize("weights", [np.ones(5000), np.arange(5000) % 2.0, np.arange(5000.0)])
def test_moments_agree_with_numpy(mean, weights, monkeypatch):
    monkeypatch.setattr(gram, "_TILE", 1)  # several tiles
    A = np.random.default_rng(0).standard_normal((5000, 9)) + mean
    A[:, 0] = 0.1
    (found,) = gram.row_moments([Stored(A[:, :2]), Stored(A[:, 2:8])], A[:, 8:], weights)
    assert_allclose(found.mean, np.average(A, axis=0, weights=weights), rtol=1e-10)
    assert_allclose(found.scatter / found.total, np.cov(A.T, aweights=weights, ddof=0), atol=1e-12)
    assert not found.scatter[0].any()
