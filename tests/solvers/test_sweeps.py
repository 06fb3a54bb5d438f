"""Sparse problems, which sweeps solve with no Newton step, and the starts that paths give them."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit
from numpy.testing import assert_allclose

import cvxpen
from cvxpen.solvers.working_set.forecast import extrapolate
from cvxpen.terms.separable import no_penalty
from problems.benchmarks import workloads
from tests.clarabel import clarabel_value
from tests.responses import stock_loss
from tests.solvers.test_working_set import assert_stationary

LOSSES = {
    "gaussian": lambda eta, y: cp.square(y - eta) / 2,
    "binomial": lambda eta, y: cp.logistic(eta) - cp.multiply(y, eta),
    "poisson": lambda eta, y: cp.exp(eta) - cp.multiply(y, eta),
}


def sparse_groups(rng, kind, n, count):
    """Groups of four sparse columns: unrelated, near copies, or the levels of a factor."""
    if kind == "levels":
        return sp.csc_array(np.eye(4)[rng.integers(4, size=(n, count))].reshape(n, -1))
    X = sp.random_array((n, 4 * count), density=0.1, rng=rng, format="csc")
    if kind == "copies":
        X = X[:, np.arange(4 * count) // 4 * 4]
        X.data *= 1 + 0.05 * rng.standard_normal(X.nnz)
    return X


@pytest.mark.parametrize("family", LOSSES)
@pytest.mark.parametrize("kind", ["unrelated", "copies", "levels"])
@settings(derandomize=True, max_examples=4, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    mix=st.sampled_from([0.0, 0.4]),
    box=st.sampled_from([(-np.inf, np.inf), (0.0, np.inf), (-0.1, 0.3)]),
)
def test_sparse_groups_against_clarabel(family, kind, seed, mix, box):
    rng, n, count = np.random.default_rng(seed), 150, 10
    X = sparse_groups(rng, kind, n, count)
    y, weights = workloads.draw(rng, X.toarray(), family), np.r_[0, rng.uniform(0.5, 2, n - 1)]
    options = {"family": family, "sample_weight": weights, "lower": box[0], "upper": box[1]}
    model = cvxpen.sparse_group_lasso(X, y, groups=np.arange(40) // 4, l1_ratio=mix, **options)
    path = model.path(n_lams=12, lam_min_ratio=0.02)

    coef, intercept = cp.Variable(40), cp.Variable()
    loss = weights / weights.sum() @ LOSSES[family](X @ coef + intercept, y)
    norms = cp.sum(cp.norm(cp.reshape(coef, (count, 4), order="C"), axis=1))
    objective = loss + path[-1].lam * ((1 - mix) * norms + mix * cp.norm1(coef))
    bounds = [coef >= max(box[0], -1e3), coef <= min(box[1], 1e3)]
    best = clarabel_value(cp.Problem(cp.Minimize(objective), bounds))
    coef.value, intercept.value = path[-1].coef, path[-1].intercept
    assert objective.value == pytest.approx(best, abs=2e-6)
    assert box[0] <= path.coefs.min() and path.coefs.max() <= box[1]
    assert all(certificate.ok for certificate in path.certificates)


def test_sweeps_solve_a_deep_sparse_group_path_in_a_round_or_two_for_each_lam():
    rng = np.random.default_rng(0)
    X = workloads.sparse_design(rng, 2000, 2000, 0.005)
    y = workloads.draw(rng, X, "gaussian")
    path = cvxpen.group_lasso(X, y, groups=np.arange(2000) // 5).path(lam_min_ratio=0.002)
    assert np.count_nonzero(path[-1].coef) > 500
    assert sum(fit.iterations for fit in path) < 150
    assert_stationary(X, y, path, 5, rtol=1e-2)


@pytest.mark.parametrize("family", ["gaussian", "huber", "poisson", "multinomial", "cox"])
def test_default_paths_are_the_same_for_sparse_and_dense_data(family):
    rng = np.random.default_rng(1)
    X = sparse_groups(rng, "unrelated", 200, 20)
    y, options = workloads.draw(rng, X.toarray(), family), {"groups": np.arange(80) // 4}
    sparse, dense = (
        cvxpen.group_lasso(data, y, family=family, **options).path(n_lams=8, lam_min_ratio=0.1)
        for data in (X, X.toarray())
    )
    assert_allclose(sparse.lams, dense.lams)
    assert_allclose(sparse.objectives, dense.objectives, rtol=2e-6)


@pytest.mark.parametrize("layout", [sp.csc_array, np.asarray])
@pytest.mark.parametrize("reach", [1e-3, 1e-9])
def test_groups_enter_a_box_that_is_far_smaller_than_their_steps(layout, reach):
    rng = np.random.default_rng(2)
    X = sparse_groups(rng, "unrelated", 200, 10).toarray()
    y, box = workloads.draw(rng, X, "gaussian"), {"lower": -2 * reach, "upper": reach}
    model = cvxpen.group_lasso(layout(X), y, groups=np.arange(40) // 4, **box)
    path = model.path(n_lams=30, lam_min_ratio=0.002, tol=1e-10)
    assert all(certificate.ok for certificate in path.certificates)
    # So near zero the loss is linear, and a strong pull takes a coefficient to its bound.
    pull = X.T @ (y - y.mean()) / len(y)
    strong = np.abs(pull) > 20 * path[-1].lam
    assert strong.sum() > 10
    assert_allclose(path[-1].coef[strong], np.where(pull > 0, reach, -2 * reach)[strong])


def started(lams, curve):
    """The start for the last lam, when an unpenalised solution follows the curve."""
    points, free = curve(lams)[:, None] * [1.0, -2.0], no_penalty(np.arange(3))
    points[-1] = np.nan
    njit(lambda *arguments: extrapolate(*arguments))(free, lams, points, len(lams) - 1)
    return points[-1]


def test_a_start_follows_a_parabola_but_does_not_carry_on_a_kink():
    lams = np.array([1.0, 0.8, 0.7, 0.55, 0.45])
    assert_allclose(started(lams, lambda lam: 3 - lam + 2 * lam**2), [2.955, -5.91])
    assert_allclose(started(lams, lambda lam: np.maximum(0.6 - lam, 0)), [1 / 12, -1 / 6])


@settings(derandomize=True, max_examples=8, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    mix=st.sampled_from([1.0, 0.9]),
    box=st.sampled_from([(-np.inf, np.inf), (-0.5, 2.0)]),
)
def test_features_that_enter_for_every_class_against_clarabel(seed, mix, box):
    rng, n, p = np.random.default_rng(seed), 120, 10
    X = sp.random_array((n, p), density=0.2, rng=rng, format="csc")
    y = np.r_[0:4, workloads.draw(rng, X.toarray(), "multinomial")[4:]]
    options = {"family": "multinomial", "l1_ratio": mix, "lower": box[0], "upper": box[1]}
    fit = cvxpen.elastic_net(X, y, **options).solve(2e-3, tol=1e-9)
    coef, intercept = cp.Variable((p, 4), bounds=box), cp.Variable((1, 4))
    loss = stock_loss("multinomial", X @ coef + np.ones((n, 1)) @ intercept, y, np.full(n, 1 / n))
    penalty = mix * cp.sum(cp.abs(coef)) + (1 - mix) / 2 * cp.sum_squares(coef)
    optimum = clarabel_value(cp.Problem(cp.Minimize(loss + 2e-3 * penalty)))
    assert fit.objective == pytest.approx(optimum, rel=1e-7)


def test_wide_groups_near_saturation_take_few_rounds():
    X, y, _ = workloads.regression(0, 200, 2000)
    model = cvxpen.group_lasso(X, y, groups=np.arange(2000) // 10)
    path = model.path(n_lams=5, lam_min_ratio=3e-3, tol=1e-9)
    assert sum(fit.iterations for fit in path) < 64
    assert_stationary(X, y, path, 10, rtol=1e-2)


@pytest.mark.parametrize("seed", [0, 5])
def test_a_rush_of_newcomers_does_not_have_lams_solved_over_and_over(seed):
    X, y, _ = workloads.regression(seed, 200, 1000, corr=0, factor=0)
    path = cvxpen.lasso(X, y).path()
    assert sum(fit.iterations for fit in path) < 145
    assert_stationary(X, y, path, 1, rtol=1e-2)


def test_large_groups_that_share_a_factor_take_few_rounds():
    X, y, _ = workloads.regression(0, 150, 1200)
    path = cvxpen.group_lasso(X, y, groups=np.arange(1200) // 400).path(n_lams=30)
    assert sum(fit.iterations for fit in path) < 80
    assert_stationary(X, y, path, 400, rtol=1e-2)
