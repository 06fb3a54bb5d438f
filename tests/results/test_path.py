import pickle

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression
from sklearn.metrics import log_loss

import cvxpen

rng = np.random.default_rng(0)
X = rng.standard_normal((40, 6))
y = 2 * X[:, 0] - X[:, 1] + 0.5 * rng.standard_normal(40) + 1
noisy_class = (y + 2 * rng.standard_normal(40) > 1) * 1.0
LAMS, GROUPS = [3.0, 1.5, 0.3, 0.05, 0.01], [0, 0, 1, 1, 2, 2]


def test_a_lam_between_points_is_solved_for():
    path = cvxpen.lasso(X, y).path([2, 0.5, 0.01], tol=1e-12)
    assert_allclose(path.at(0.1).coef, [1.924688, -1.010832, 0, 0, 0, 0], atol=1e-6)
    assert path.at(0.1).selected == ["x0", "x1"]
    with pytest.raises(ValueError, match="stored path has no data"):
        pickle.loads(pickle.dumps(path)).at(0.1)


def test_an_iteration_limit_returns_every_lam_with_its_gap_and_warns():
    wide = np.c_[X, np.random.default_rng(1).standard_normal((40, 300))]
    model = cvxpen.group_lasso(wide, y, groups=np.arange(306) // 3, l1_ratio=0.2)
    with pytest.warns(cvxpen.ConvergenceWarning, match="max_iter"):
        path = model.path(n_lams=10, max_iter=1)
    lam_max = np.linalg.norm((wide.T @ (y - y.mean()) / 40).reshape(-1, 3), axis=1).max() / 0.2
    assert_allclose(path.lams, np.geomspace(lam_max, lam_max / 100, 10))
    excess = path.objectives - model.path(path.lams, tol=1e-12).objectives
    assert (excess <= [proof.gap + 1e-12 for proof in path.certificates]).all()


def test_gaussian_criteria_follow_their_formulas():
    table = cvxpen.lasso(X, y).path(LAMS, tol=1e-12).criteria(gamma=0.5)
    peers = [Lasso(lam, tol=1e-13).fit(X, y) for lam in LAMS]
    k = np.array([np.count_nonzero(peer.coef_) for peer in peers])
    fit = 40 * np.log([np.mean((y - peer.predict(X)) ** 2) for peer in peers])
    assert_array_equal(table["df"], k + 1)
    assert_allclose(table["aic"], fit + 2 * (k + 1))
    assert_allclose(table["bic"], fit + np.log(40) * (k + 1))
    assert_allclose(table["ebic"], table["bic"] + k * np.log(6))


def test_binomial_criteria_use_the_log_likelihood():
    path = cvxpen.lasso(X, noisy_class, family="binomial").path([1, 0.1, 0.01])
    deviances = [2 * log_loss(noisy_class, fit.predict(X), normalize=False) for fit in path]
    assert_allclose(path.criteria()["aic"], deviances + 2 * ((path.coefs != 0).sum(axis=1) + 1))


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("elastic_net", {"l1_ratio": 0.3, "standardize": True, "upper": 1.0}),
        ("elastic_net", {"l1_ratio": 0.0}),
        ("lasso", {"penalty_factor": [0] + [1] * 17, "lower": 0}),
        ("group_lasso", {"groups": np.arange(18) // 3}),
        ("sparse_group_lasso", {"groups": np.arange(18) // 3, "relax": 0.5}),
        ("overlapping_group_lasso", {"groups": [range(4), range(2, 9), range(8, 18)]}),
    ],
)
def test_degrees_of_freedom_are_the_divergence_of_the_fitted_values(method, options):
    data, options = np.c_[X[:12], X[12:24], X[24:36]], dict(options)
    relax = options.pop("relax", 0.0)

    def path(response):
        return getattr(cvxpen, method)(data, response, **options).path(
            [0.1], tol=1e-14, relax=relax
        )

    steps = 1e-4 * np.eye(12)
    moves = [path(y[:12] + d)[0].predict(data) - path(y[:12] - d)[0].predict(data) for d in steps]
    assert path(y[:12]).criteria()["df"][0] == pytest.approx(np.trace(moves) / 2e-4, abs=2e-3)


def test_on_wide_data_the_criteria_do_not_choose_an_interpolating_fit():
    draw = np.random.default_rng(3)
    wide = draw.standard_normal((100, 1000))
    path = cvxpen.lasso(wide, wide[:, :3] @ [3, -2, 2] + draw.standard_normal(100)).path()
    assert path.select("ebic").selected == ["x0", "x1", "x2"]
    assert 3 <= len(path.select("bic").selected) <= len(path.select("aic").selected) < 50


def test_degrees_of_freedom_count_only_what_is_identified():
    classes, times = np.arange(40) % 3, np.c_[np.exp(-y), np.ones(40)]
    for family, response, null, full in ("multinomial", classes, 2, 14), ("cox", times, 0, 6):
        path = cvxpen.group_lasso(X, response, groups=GROUPS, family=family).path([10, 1e-7])
        assert_allclose(path.criteria()["df"], [null, full], atol=0.01)


def test_criteria_say_what_they_lack():
    path = cvxpen.lasso(X, y).path(LAMS)
    with pytest.raises(ValueError, match="stored path has no data"):
        pickle.loads(pickle.dumps(path)).criteria()
    with pytest.raises(ValueError, match="criterion must be"):
        path.select("gcv")
    with pytest.raises(ValueError, match="not known for this penalty"):
        cvxpen.regression(X, y, penalty=lambda b: cp.pnorm(b, 3)).path([0.1]).criteria()


@given(st.integers(0, 10**6), st.sampled_from([0.3, 0.8, 1.0]))
@settings(derandomize=True, max_examples=10, deadline=None)
def test_a_relaxed_fit_is_a_lighter_lasso_on_the_selected_columns(seed, relax):
    response = y + np.random.default_rng(seed).standard_normal(40)
    path = cvxpen.lasso(X, response).path(LAMS[::-1], relax=relax, tol=1e-12)
    for fit in [*path, path.at(0.2)]:
        kept, expected = Lasso(fit.lam, tol=1e-13).fit(X, response).coef_ != 0, np.zeros(6)
        if kept.any():
            peer = Lasso((1 - relax) * fit.lam, tol=1e-13) if relax < 1 else LinearRegression()
            expected[kept] = peer.fit(X[:, kept], response).coef_
        assert_allclose(fit.coef, expected, atol=1e-7)
        assert (fit.status, fit.route) == ("optimal", "fast")


def test_a_relaxed_group_fit_is_logistic_regression_on_the_selected_groups():
    model = cvxpen.group_lasso(X, noisy_class, groups=GROUPS, family="binomial")
    fit = model.path([0.15], relax=1, tol=1e-12)[0]
    peer = LogisticRegression(C=np.inf, tol=1e-12).fit(X[:, :2], noisy_class)
    assert_allclose(fit.coef, np.append(peer.coef_, [0] * 4), atol=1e-6)


def test_a_refit_that_separates_the_classes_says_so():
    model = cvxpen.lasso(X, X[:, 0] > 0, family="binomial")
    with pytest.raises(cvxpen.NoOptimumError, match=r"lam = 0.1 needs relax < 1.*column 0"):
        model.path([0.1], relax=1)


def test_cross_validation_selects_again_in_each_fold_before_it_relaxes():
    labels = np.arange(40) % 2
    cv = cvxpen.lasso(X, y).cv([1.5, 0.3, 0.01], labels, grid={"relax": [0, 1]}, tol=1e-12)
    fitted, held = labels == 1, labels == 0
    kept = Lasso(0.3).fit(X[fitted], y[fitted]).coef_ != 0
    peer = LinearRegression().fit(X[fitted][:, kept], y[fitted])
    expected = np.mean((y - peer.predict(X[:, kept]))[held] ** 2)
    assert cv.curves[1].scores[0, 1] == pytest.approx(expected)
    assert cv.setting == {"relax": 1}
    assert_allclose(cv.fit().coef[:2], LinearRegression().fit(X[:, :2], y).coef_)
