"""One entry of X far from the rest, as a code for a missing value would be."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import xlogy

import cvxpen


def with_outlier(family, size, row=0):
    """The wild row is fitted perfectly, so the answer is that of the others at a larger lam."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 10))
    binary = family == "binomial"
    y = X[:, 0] + rng.logistic(size=200) > 0 if binary else rng.poisson(np.exp(X[:, 0]))
    X[row, 0], y[row] = -size, 0
    return X, y, np.arange(200) != row


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("size", [999_999, 1e9])
@pytest.mark.parametrize("row", [0, 1])
def test_a_lasso_is_certified_in_spite_of_it(family, size, row):
    X, y, rest = with_outlier(family, size, row)
    fit = cvxpen.lasso(X, y, family=family).solve(0.01)
    expected = cvxpen.lasso(X[rest], y[rest], family=family).solve(0.01 * 200 / 199)
    assert fit.certificate.ok
    assert_allclose(fit.coef, expected.coef, atol=1e-4)


@pytest.mark.filterwarnings("ignore::cvxpen.ConvergenceWarning")
def test_a_conic_answer_that_is_worse_than_a_stalled_one_does_not_replace_it():
    X, y, rest = with_outlier("binomial", 1e9)
    options = {"family": "binomial", "penalty": cp.tv}
    expected = cvxpen.regression(X[rest], y[rest], **options).solve(0.01 * 200 / 199)
    assert_allclose(cvxpen.regression(X, y, **options).solve(0.01).coef, expected.coef, atol=1e-2)


@pytest.mark.filterwarnings("ignore::cvxpen.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(4))
def test_a_conic_answer_that_its_witness_beats_is_not_certified(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((30, 40)), np.r_[1e8, rng.poisson(1.0, 29)]
    model = cvxpen.regression(X, y, family="poisson", penalty=lambda b: cp.norm(b, "inf"))
    saturated = np.mean(y - xlogy(y, y))  # which wide data can almost reach
    fit = model.solve(0.05, solver="conic")
    assert fit.objective == pytest.approx(saturated, rel=1e-5 if fit.certificate.ok else 1e-3)
