"""A lam far below lam_max on wide data is reached by way of larger ones."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LassoLars

import cvxpen
from cvxpen.solvers.settings import Settings
from cvxpen.solvers.working_set import path
from problems.benchmarks import workloads


@pytest.fixture
def detours(monkeypatch):
    """The stones that solves have laid."""
    laid, stepping_stones = [], path.stepping_stones

    def spy(*arguments):
        laid.append(stepping_stones(*arguments))
        return laid[-1]

    monkeypatch.setattr(path, "stepping_stones", spy)
    return laid


@pytest.fixture(scope="module")
def data():
    X, y, _ = workloads.regression(0, 60, 1500)
    return X, y, cvxpen.lasso(X, y).lam_max


@pytest.mark.parametrize("ratio", [3e-3, 1e-5])
def test_the_answer_is_that_of_lars(data, detours, ratio):
    X, y, top = data
    fit = cvxpen.lasso(X, y).solve(ratio * top)
    assert len(detours) == 1
    assert ratio * top < detours[0].min() < detours[0].max() < top
    assert_allclose(fit.coef, LassoLars(ratio * top).fit(X, y).coef_, atol=1e-4)


def test_a_plain_problem_with_fixed_weights_takes_them_too(data, detours):
    X, y, top = data
    beta = cp.Variable(1500)
    loss = cp.sum_squares(y - X @ beta) / 120
    problem = cp.Problem(cp.Minimize(loss + top / 300 * cp.norm1(beta)))
    solution = cvxpen.solve(problem)
    assert len(detours) == 1
    assert solution.value == pytest.approx(problem.objective.value)
    expected = LassoLars(top / 300, fit_intercept=False).fit(X, y).coef_
    assert_allclose(beta.value, expected, atol=1e-4)


def test_they_are_not_reported(data, detours):
    X, y, top = data
    lams, told = top * np.array([3e-3, 2e-3]), []
    program = cvxpen.lasso(X, y)._compile("auto").program
    solutions = program.solve(lams, Settings(progress=told.append))
    assert len(detours) == 1
    assert [solution.status for solution in solutions] == ["optimal"] * 2
    assert (sum(told), min(told)) == (2, 0)


def test_none_are_laid_for_a_ridge_or_a_limited_solve(data, detours):
    X, y, top = data
    assert cvxpen.elastic_net(X, y, l1_ratio=0.05).solve(top / 300).certificate.ok
    assert cvxpen.lasso(X, y).solve(top / 300, max_iter=500).certificate.ok
    assert not detours
