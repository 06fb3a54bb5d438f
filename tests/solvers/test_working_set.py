"""Paths large enough to screen, compress and go without a factor, checked in plain NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.linear_model import MultiTaskLasso

import cvxpen
from problems.benchmarks import workloads
from tests.clarabel import clarabel_value


def assert_stationary(X, y, path, size=1, l1_ratio=1.0, mean=lambda eta: eta, rtol=3e-3):
    """The KKT conditions of the group elastic net, at every lam."""
    for fit in path:
        residual = (y - mean(X @ fit.coef + fit.intercept)) / len(y)
        coef = fit.coef.reshape(-1, size)
        pull = (X.T @ residual).reshape(-1, size) / fit.lam - (1 - l1_ratio) * coef
        lengths = np.linalg.norm(coef, axis=1)
        assert abs(residual.sum()) < 1e-12
        assert np.linalg.norm(pull[lengths == 0], axis=1).max(initial=0) <= l1_ratio * (1 + rtol)
        inside = lengths > 0
        assert_allclose(pull[inside], l1_ratio * coef[inside] / lengths[inside, None], atol=rtol)


@pytest.mark.parametrize(("n", "p", "corr"), [(80, 3000, 0.5), (80, 2000, 0.99), (3000, 60, 0.9)])
def test_lasso_paths_are_exact(n, p, corr):
    X, y, _ = workloads.regression(1, n, p, corr=corr)
    assert_stationary(X, y, cvxpen.lasso(X, y).path(n_lams=40), rtol=2e-5)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize(("size", "l1_ratio"), [(1, 0.02), (5, 1.0), (5, 0.5), (200, 1.0)])
def test_group_and_ridge_paths(family, size, l1_ratio):
    X, y, groups = workloads.regression(2, 80, 2000, family, size)
    path = cvxpen.group_lasso(X, y, groups=groups, l1_ratio=l1_ratio, family=family).path(n_lams=25)
    assert_stationary(
        X, y, path, size, l1_ratio, expit if family == "binomial" else lambda eta: eta, 1e-2
    )


def test_a_cold_solve_far_below_lam_max():
    X, y, _ = workloads.regression(3, 100, 2000)
    model = cvxpen.lasso(X, y)
    assert_stationary(X, y, [model.solve(1e-4 * model.lam_max)], rtol=1e-5)


def test_a_sparse_path_with_many_active_columns():
    X, y = workloads.sparse_regression(4, 1500, 10000, 0.01)
    path = cvxpen.lasso(X, y).path(n_lams=20, lam_min_ratio=0.003)
    assert np.count_nonzero(path[-1].coef) > 500
    assert_stationary(X, y, path, rtol=1e-4)


@pytest.mark.parametrize("difference", [0.0, 1e-6])
def test_tall_data_with_dependent_columns_keeps_its_digits(difference):
    rng = np.random.default_rng(5)
    X = rng.standard_normal((20000, 6))
    X[:, 5] = X[:, 4] + difference * X[:, 5]
    y = X[:, 0] + rng.standard_normal(len(X))
    design = np.c_[X, np.ones(len(X))]
    least = np.mean((y - design @ np.linalg.lstsq(design, y)[0]) ** 2) / 2
    assert cvxpen.lasso(X, y, lam=0).solve(tol=1e-9).objective == pytest.approx(least, rel=1e-9)


def test_time_running_out_returns_every_lam_with_a_true_gap():
    X, y, _ = workloads.regression(6, 60, 1500)
    model = cvxpen.lasso(X, y)
    with pytest.warns(cvxpen.ConvergenceWarning):
        rushed = model.path(n_lams=10, max_time=0)
    excess = rushed.objectives - model.path(n_lams=10).objectives
    assert excess[-1] > 0.1 and rushed[-1].status != "optimal"
    assert all(c.gap >= e - 1e-12 for c, e in zip(rushed.certificates, excess))


def test_a_huge_sparse_matrix_is_never_made_dense():
    rng, size = np.random.default_rng(7), 300_000  # dense, it would take 720 GB
    X = sp.random_array((size, size), density=1e-6, rng=rng, format="csc")
    y = X[:, :100].sum(axis=1) + 0.01 * rng.standard_normal(size)
    assert_stationary(X, y, cvxpen.lasso(X, y).path(n_lams=3, lam_min_ratio=0.2), rtol=1e-5)


@pytest.mark.parametrize("n", [569, 200_000])
def test_the_null_fit_is_certified_although_its_rounding_errors_add_up(n):
    X = np.random.default_rng(8).standard_normal((n, 3))
    for share in (0.1, 0.373, 0.6):
        assert (
            cvxpen.lasso(X, np.arange(n) < share * n, family="binomial", lam=1)
            .solve()
            .certificate.ok
        )


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_tall_data_with_several_responses(fit_intercept):
    rng = np.random.default_rng(0)
    X, weights = rng.standard_normal((4000, 20)) + 1, rng.uniform(0, 2, 4000)
    Y = X[:, :5] @ rng.standard_normal((5, 3)) + rng.standard_normal((4000, 3)) + [1, 2, 3]
    options = {"fit_intercept": fit_intercept, "tol": 1e-12}
    peer = MultiTaskLasso(0.05, max_iter=10**5, **options).fit(X, Y, sample_weight=weights)
    model = cvxpen.lasso(X, Y, sample_weight=weights, fit_intercept=fit_intercept)
    fit = model.solve(0.05, tol=1e-12)
    assert_allclose(fit.coef, peer.coef_.T, atol=1e-6)
    assert_allclose(fit.intercept, peer.intercept_, atol=1e-6)


def test_tall_data_with_rows_of_no_weight():
    X, y, _ = workloads.regression(9, 5000, 20)
    kept = np.arange(5000) % 3 > 0
    weighted, dropped = (
        cvxpen.lasso(X, y, sample_weight=kept).path(),
        cvxpen.lasso(X[kept], y[kept]).path(),
    )
    assert_allclose(weighted.coefs, dropped.coefs, atol=1e-6)
    assert_stationary(X[kept], y[kept], weighted, rtol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_least_squares_on_dependent_columns_does_not_drift(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((200, 30)) @ rng.integers(-1, 2, (30, 120)), rng.standard_normal(200)
    fit, design = cvxpen.lasso(X, y).solve(0.0), np.c_[X, np.ones(200)]
    assert_allclose(fit.predict(X), design @ np.linalg.lstsq(design, y)[0], atol=1e-9)
    assert np.abs(fit.coef).max() < 10


def test_a_sparse_group_lasso_from_which_many_coordinates_must_leave():
    X, y, groups = workloads.regression(639, 200, 400, group_size=10, corr=0.999)
    weights = np.random.default_rng(0).exponential(size=200) ** 3
    model = cvxpen.sparse_group_lasso(
        X + 5, y, groups=groups, sample_weight=weights, fit_intercept=False
    )
    fit = model.solve(1e-4 * model.lam_max)
    assert fit.objective == pytest.approx(clarabel_value(model.problem), rel=1e-5)


@pytest.mark.parametrize("n", [500, 5000])
def test_a_nearly_balanced_null_fit_is_certified(n):
    rng = np.random.default_rng(0)
    for events in range(n // 2 - 8, n // 2 + 8):
        y = rng.permutation(n) < events
        fit = cvxpen.lasso(rng.standard_normal((n, 3)), y, family="binomial", lam=1).solve()
        assert fit.certificate.ok and expit(fit.intercept) == pytest.approx(events / n, abs=1e-12)


def test_near_copies_of_groups_do_not_stall_it():
    X, y = workloads.interactions(10, 150, 40)
    X[:, 20:] = X[:, :20] + 1e-7 * X[:, 20:]
    path = cvxpen.glinternet(X, y).path(n_lams=12, lam_min_ratio=0.01, max_iter=200)
    halved = cvxpen.glinternet(X[:, :20], y).path(path.lams)
    assert all(certificate.ok for certificate in path.certificates)
    assert (path.objectives <= halved.objectives * (1 + 1e-5)).all()


@pytest.mark.parametrize("seed", [6, 7, 10])
def test_a_group_next_to_its_kink_does_not_stall_its_copy(seed):
    rng = np.random.default_rng(seed)
    X = workloads.design(rng, 30, 8, corr=0.9999, factor=3)
    y, factors = workloads.draw(rng, X, "huber"), [0, 0, 1, 1, 1, 1, 1, 1]
    options = {"family": "huber", "fit_intercept": False, "penalty_factor": factors}
    twice = cvxpen.overlapping_group_lasso(X, y, groups=[range(8), range(8)], **options)
    path = twice.path(n_lams=10, lam_min_ratio=0.01)
    once = cvxpen.group_lasso(X, y, groups=[range(8)], **options).path(path.lams)
    assert all(certificate.ok for certificate in path.certificates)
    assert_allclose(path.objectives, once.objectives, rtol=2e-6)


@pytest.mark.parametrize("n", [341, 700, 1024, 2100])
@pytest.mark.parametrize("sparse", [False, True])
def test_columns_that_straddle_tiles_of_rows_count_once(n, sparse):
    rng = np.random.default_rng(n)
    X = rng.standard_normal((n, 40)) * (rng.random((n, 40)) < 0.2)
    y = (X[:, :3] + rng.gumbel(size=(n, 3))).argmax(axis=1)
    fit = cvxpen.lasso(sp.csc_array(X) if sparse else X, y, family="multinomial").solve(0.002)
    pull = X.T @ (np.eye(3)[y] - softmax(X @ fit.coef + fit.intercept, axis=1)) / n / fit.lam
    assert fit.certificate.ok
    assert np.abs(pull).max() <= 1 + 1e-4
    assert_allclose(pull[fit.coef != 0], np.sign(fit.coef[fit.coef != 0]), atol=1e-4)
