"""One entry of X far from the rest, as a code for a missing value would be."""

from itertools import product

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import xlogy

import cvxpen
from tests.clarabel import clarabel_value
from tests.responses import draw, stock_loss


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


@pytest.mark.parametrize(
    ("family", "size", "seed", "count"),
    [
        ("poisson", 1e4, 22, 30),  # the forecast of the next point overflows
        ("poisson", 1e5, 5, 30),
        ("binomial", 1e3, 2, 10),  # the row's own predictor dwarfs what cancels in the others
    ],
)
def test_a_path_is_certified_in_spite_of_a_row_in_other_units(family, size, seed, count):
    X, y, options = draw(family, seed, 60, [6, 30, 200][seed % 3])
    X[seed] *= size
    model = cvxpen.elastic_net(X, y, **options)
    path = model.path(np.geomspace(model.lam_max, 0.02, count), solver="fast")
    assert all(fit.certificate.ok for fit in path)
    beta, intercept = cp.Variable(X.shape[1]), cp.Variable()
    loss = stock_loss(family, X @ beta + intercept, y, np.full(60, 1 / 60))
    problem = cp.Problem(cp.Minimize(loss + 0.01 * cp.norm1(beta) + 0.005 * cp.sum_squares(beta)))
    assert path[-1].objective == pytest.approx(clarabel_value(problem), abs=1e-5)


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


def declared(X, y, penalty, **options):
    if penalty == "lasso":
        return cvxpen.lasso(X, y, **options)
    if penalty == "group":
        return cvxpen.group_lasso(X, y, groups=np.arange(10) // 2, **options)
    return cvxpen.regression(X, y, penalty=penalty, **options)


def largest(beta):
    return cp.norm(beta, "inf")


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize(
    ("penalty", "size"),
    [*product(["lasso", cp.tv, largest], [1e10, 1e20, 9.97e36]), ("group", 1e12)],
)
def test_a_fill_value_does_not_pin_its_column(family, size, penalty):
    X, y, rest = with_outlier(family, size)
    fit = declared(X, y, penalty, family=family).solve(0.01)
    expected = declared(X[rest], y[rest], penalty, family=family).solve(0.01 * 200 / 199)
    assert fit.certificate.ok
    assert_allclose(fit.coef, expected.coef, atol=5e-3)


@pytest.mark.parametrize("penalty", ["lasso", "group", cp.tv])
def test_an_answer_that_a_fill_value_has_pinned_is_not_certified(penalty):
    X, y, rest = with_outlier("binomial", 1e20)
    pinned = declared(X[rest] * (np.arange(10) > 0), y[rest], penalty, family="binomial")
    fit = pinned.solve(0.01 * 200 / 199, tol=1e-10)
    coef = np.r_[1e-17, fit.coef[1:]]
    model = declared(X, y, penalty, family="binomial")
    assert not model.certify(coef, fit.intercept, lam=0.01).ok


@pytest.mark.parametrize("size", [1e12, 1e20])
def test_a_wild_entry_on_the_wrong_side_is_not_taken_for_separation(size):
    X, y, _ = with_outlier("binomial", -size)
    fit = cvxpen.regression(X, y, family="binomial", penalty=cp.tv).solve(0.01)
    assert fit.certificate.ok
    assert abs(fit.coef[0]) < 1e-9


@pytest.mark.filterwarnings("ignore::cvxpen.ConvergenceWarning")
@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("size", [999_999, 1e8, 1e10, 1e12, 1e20])
def test_the_conic_route_certifies_only_what_it_has_solved(family, size):
    X, y, rest = with_outlier(family, size)
    y = 1 - y if family == "binomial" else y  # a label of one makes the declared terms cancel
    options = {"family": family, "penalty": lambda b: cp.pnorm(b, 3)}
    fit = cvxpen.regression(X, y, **options).solve(0.01)
    expected = cvxpen.regression(X[rest], y[rest], **options).solve(0.01 * 200 / 199)
    assert fit.route == "conic"
    assert fit.certificate.ok or size > 1e6
    assert not fit.certificate.ok or np.allclose(fit.coef, expected.coef, atol=1e-2)


@pytest.mark.parametrize("seed", [785, 1735, 2018])
def test_a_factor_that_is_too_stale_to_use_is_replaced(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((33, 6))
    y = (X[:, :3] + rng.gumbel(size=(33, 3))).argmax(axis=1)
    X[:3, :3] += 1e4 * np.eye(3)
    assert cvxpen.lasso(X, y, family="multinomial").solve(0.02, max_iter=20).certificate.ok


@pytest.mark.parametrize("family", ["binomial", "cox", "huber"])
@pytest.mark.parametrize("penalty", [lambda b: cp.pnorm(b, 3), lambda b: cp.sum(cp.huber(b, 0.1))])
def test_a_huge_mean_does_not_mislead_the_conic_route(family, penalty):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((60, 6))
    y = X[:, 0] - X[:, 1] + rng.logistic(size=60)
    y = {"binomial": y > 0, "cox": np.c_[np.exp(y), np.arange(60) % 4 > 0], "huber": y}[family]
    fit, expected = (
        cvxpen.regression(X + shift, y, family=family, penalty=penalty).solve(0.02)
        for shift in (1e8 * (np.arange(6) < 2), 0.0)
    )
    assert fit.certificate.ok
    assert_allclose(fit.coef, expected.coef, atol=2e-3)


def test_a_constraint_in_huge_units_is_not_taken_for_a_wild_row():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 8))
    y = X[:, 0] + rng.standard_normal(60)

    def fit(unit):
        options = {
            "penalty": lambda b: cp.pnorm(b, 3),
            "constraints": lambda b: unit * cp.sum(b) == 0,
        }
        return cvxpen.regression(X, y, **options).solve(0.02)

    assert_allclose(fit(1e8).coef, fit(1.0).coef, atol=1e-4)
