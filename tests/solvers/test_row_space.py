"""A ridge path on wide data is solved in the span of the rows."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import cvxpen
from cvxpen.solvers.working_set import row_space
from tests.clarabel import clarabel_value
from tests.responses import draw, stock_loss

LAMS = np.geomspace(10, 0.01, 40)


@pytest.fixture
def sizes(monkeypatch):
    """The coordinates and the lams of each path that is solved for the row space."""
    seen, solve_path = [], row_space.solve_path

    def spy(problem, lams, *arguments):
        seen.append((problem.features.size, len(lams)))
        return solve_path(problem, lams, *arguments)

    monkeypatch.setattr(row_space, "solve_path", spy)
    return seen


@settings(derandomize=True, max_examples=12, deadline=None)
@given(seed=st.integers(0, 10**6), intercept=st.booleans(), responses=st.booleans())
def test_weights_and_factors_against_scikit_learn(seed, intercept, responses):
    X, y, _ = draw("responses" if responses else "gaussian", seed, 20, 70)
    rng = np.random.default_rng(seed)
    X[3] = X[4]
    weights, factor = np.r_[0, rng.uniform(0.2, 2, 19)], rng.uniform(0.2, 5, 70)
    options = {"sample_weight": weights, "penalty_factor": factor, "fit_intercept": intercept}
    path = cvxpen.elastic_net(X, y, l1_ratio=0, **options).path(LAMS, tol=1e-12)
    for fit in path[::13]:
        ridge = Ridge(fit.lam * weights.sum(), fit_intercept=intercept)
        ridge.fit(X / np.sqrt(factor), y, weights)
        assert_allclose(fit.coef.T, ridge.coef_ / np.sqrt(factor), atol=1e-5)
        assert_allclose(fit.intercept, ridge.intercept_, atol=1e-5)


@pytest.mark.parametrize("kind", ["binomial", "poisson", "huber", "multinomial", "efron"])
def test_every_family_with_an_unpenalised_column_against_clarabel(kind, sizes):
    X, y, options = draw(kind, 1, 30, 90)
    factor = np.r_[np.ones(89), 0]
    path = cvxpen.elastic_net(X, y, l1_ratio=0, penalty_factor=factor, **options).path(LAMS)
    assert all(certificate.ok for certificate in path.certificates)
    assert sizes[0][0] < path[0].coef.size / 2
    assert sum(count for _, count in sizes[1:]) < len(LAMS) / 2

    fit = path[25]
    coef, intercept = cp.Variable(fit.coef.shape), cp.Variable((1, *fit.coef.shape[1:]))
    loss = stock_loss(kind, X @ coef + intercept * (kind != "efron"), y, np.full(30, 1 / 30))
    objective = loss + fit.lam / 2 * cp.sum_squares(coef[:89])
    best = clarabel_value(cp.Problem(cp.Minimize(objective)))
    coef.value, intercept.value = fit.coef, np.reshape(fit.intercept, intercept.shape)
    assert objective.value == pytest.approx(best, abs=2e-6)


def test_what_a_huge_column_rounds_away_is_solved_again(sizes):
    X, y, _ = draw("gaussian", 0, 20, 70)
    X[:, 0] *= 1e8
    path = cvxpen.elastic_net(X, y, l1_ratio=0).path(LAMS)
    assert sizes[1][0] == 71
    stacked = np.block([[X, np.ones((20, 1))], [np.sqrt(20 * LAMS[-1]) * np.eye(70, 71)]])
    stacked[:, 0] /= 1e8
    least = np.linalg.lstsq(stacked, np.r_[y, np.zeros(70)])[1].item() / 40
    assert path[-1].objective == pytest.approx(least, rel=1e-6)


@pytest.mark.filterwarnings("error")
def test_no_columns_to_span_and_a_ridge_too_small_to_invert():
    X, y, _ = draw("gaussian", 0, 20, 70)
    empty = cvxpen.elastic_net(0 * X, y, l1_ratio=0, fit_intercept=False).path(LAMS)
    assert_allclose(empty.objectives, y @ y / 40)
    tiny, free = (
        cvxpen.elastic_net(X, y, l1_ratio=0, penalty_factor=np.r_[first, np.ones(69)]).path(LAMS)
        for first in (1e-310, 0)
    )
    assert_allclose(tiny.objectives, free.objectives, rtol=2e-6)


@pytest.mark.parametrize("options", [{"l1_ratio": 1e-3}, {"lower": 0}, {"upper": 0.05}])
def test_a_kink_or_a_bound_leaves_the_span(options, sizes):
    X, y, _ = draw("gaussian", 0, 20, 70)
    path = cvxpen.elastic_net(X, y, **{"l1_ratio": 0} | options).path(LAMS)
    assert not sizes and all(certificate.ok for certificate in path.certificates)


def test_responses_with_ridges_of_their_own_against_a_closed_form():
    X, Y, _ = draw("responses", 0, 20, 70)
    ridge, lam = np.random.default_rng(0).uniform(0.2, 5, (70, 3)), cp.Parameter(nonneg=True)
    coef = cp.Variable((70, 3))
    penalty = cp.sum(cp.multiply(ridge, cp.square(coef)))
    problem = cp.Problem(cp.Minimize(cp.sum_squares(Y - X @ coef) + lam * penalty))
    cvxpen.solve_path(problem, lam, LAMS, tol=1e-12)
    for own, y, found in zip(ridge.T, Y.T, coef.value.T):
        assert_allclose(
            found, np.linalg.solve(X.T @ X + np.diag(LAMS[-1] * own), X.T @ y), atol=1e-5
        )
