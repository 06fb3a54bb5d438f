import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar, nnls
from scipy.special import logsumexp
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, PoissonRegressor

import cvxpen
from cvxpen.terms import univariate
from tests.references import assert_matches, cases, declare

pytestmark = pytest.mark.filterwarnings("ignore:The best cross-validated score")

rng = np.random.default_rng(0)
X = rng.standard_normal((40, 6))
y = 2 * X[:, 0] - X[:, 1] + 0.5 * rng.standard_normal(40) + 1
weights, offset = rng.uniform(0.5, 2, 40), rng.standard_normal(40) / 2
FAMILIES = ["gaussian", "binomial", "poisson", "cox"]


def response(family, signal, draw):
    n = len(signal)
    if family == "cox":
        return np.c_[draw.exponential(np.exp(-signal)), draw.random(n) < 0.8]
    if family == "poisson":
        return draw.poisson(np.exp(signal.clip(-3, 3)))
    noisy = signal + draw.logistic(size=n)
    return noisy if family == "gaussian" else noisy > np.median(noisy)


def refitted(data, target, w, fit_intercept=True):
    """Φ by brute force: a weighted least-squares line for every column, without each row."""
    features = np.empty(data.shape)
    for i, j in np.ndindex(data.shape):
        others, x = np.arange(len(data)) != i, data[:, j]
        centre, level = (
            np.average(v[others], weights=w[others]) * fit_intercept for v in (x, target)
        )
        d = (x - centre) * others
        slope = (w * d) @ (target - level) / ((w * d) @ d) if np.abs(d).max() > 1e-12 else 0.0
        features[i, j] = level + slope * (x[i] - centre)
    return features


@pytest.mark.parametrize("case", cases("unilasso-*"))
def test_matches_the_peer(case):
    model, expected = declare(case), case["expected"]
    for solver in "fast", "conic":
        fit = model.solve(solver=solver, tol=1e-12)
        assert_matches(fit, case)
        assert (fit.route, fit.status, fit.certificate.kind) == (solver, "optimal", "gap")
    assert model.problem.solve(solver="CLARABEL") == pytest.approx(expected["objective"], abs=1e-6)
    assert model.certify(expected["coef"], expected["intercept"]).ok
    assert not model.certify(0.98 * np.array(expected["coef"]), expected["intercept"]).ok


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_gaussian_fit_is_a_positive_lasso_on_refitted_lines(fit_intercept):
    data = np.c_[X, np.eye(40)[np.abs(y).argmax()], np.full(40, 0.1), np.zeros(40)]
    options = {"sample_weight": weights, "fit_intercept": fit_intercept}
    fit = cvxpen.unilasso(data, y, offset=offset, **options).solve(0.01, tol=1e-12)
    features = refitted(data, y - offset, weights, fit_intercept)
    features[:, 7] *= not fit_intercept  # a constant column stays out
    features[:, 8] = 0.0
    peer = Lasso(0.01, fit_intercept=fit_intercept, positive=True, tol=1e-13)
    peer.fit(features, y - offset, weights)
    lines = [
        LinearRegression(fit_intercept=fit_intercept).fit(x[:, None], y - offset, weights)
        for x in data[:, :8].T
    ]
    expected = peer.intercept_ + offset
    for theta, line, x in zip(peer.coef_, lines, data.T):
        expected += theta * line.predict(x[:, None])
    assert_allclose(fit.theta, peer.coef_, atol=1e-7)
    assert_allclose(fit.predict(data, offset), expected, atol=1e-7)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_column_with_one_nonzero_never_predicts_its_own_row(family):
    data, target = X.copy(), response(family, X[:, 0], np.random.default_rng(1))
    data[:, 2], data[:, 3] = np.eye(40)[0], 0.1
    path = cvxpen.unilasso(data, target, family=family).path(n_lams=10)
    assert np.isfinite(path.coefs).all() and all(proof.ok for proof in path.certificates)
    assert not path.coefs[:, 2:4].any() and path.coefs[-1, 0] > 0


@pytest.mark.parametrize(
    ("family", "peer"),
    [
        ("binomial", LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)),
        ("poisson", PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-12)),
    ],
)
def test_stage_one_is_converged(family, peer):
    target = response(family, X[:, 0] - X[:, 1], np.random.default_rng(1))
    fit = cvxpen.unilasso(X + 3, target, family=family, sample_weight=weights).solve(0.01)
    for x, a, b in zip(X.T + 3, fit.univariate_intercept, fit.univariate_coef):
        peer.fit(x[:, None], target, weights)
        assert_allclose([a, b], np.append(peer.intercept_, peer.coef_), atol=1e-7)


def test_cox_matches_partial_likelihoods_written_by_hand():
    time, event = (target := response("cox", X[:, 0] - X[:, 1], np.random.default_rng(1))).T
    sets = [(i, time >= time[i]) for i in np.flatnonzero(event)]
    features, slopes = np.empty(X.shape), np.empty(6)
    for j, x in enumerate(X.T):
        found = minimize_scalar(lambda b, x=x: sum(logsumexp(b * x[r]) - b * x[i] for i, r in sets))
        slopes[j], risk = found.x, np.exp(found.x * x)
        v = risk * sum(r / risk[r].sum() for _, r in sets)  # each row's expected events
        d = x - np.average(x, weights=v)
        influence = 1 / v.sum() + d**2 / (v @ d**2)
        features[:, j] = found.x * x - influence * (event - v) / (1 - influence * v)
    theta = cp.Variable(6, nonneg=True)
    loss = sum(cp.log_sum_exp(features[r] @ theta) - features[i] @ theta for i, r in sets) / 40
    cp.Problem(cp.Minimize(loss + 0.02 * cp.sum(theta))).solve(solver="CLARABEL")
    fit = cvxpen.unilasso(X, target, family="cox").solve(0.02, tol=1e-12)
    assert_allclose(fit.univariate_coef, slopes, atol=1e-6)
    assert_allclose(fit.coef, theta.value * slopes, atol=2e-4)

    # Survival curves are those of the coefficients on the columns as given.
    pinned = cvxpen.lasso(X, target, family="cox", lower=fit.coef, upper=fit.coef).solve(1.0)
    assert_allclose(fit.survival(X), pinned.survival(X), atol=1e-12)


@given(st.integers(0, 10**6), st.sampled_from(FAMILIES), st.booleans())
@settings(derandomize=True, max_examples=24, deadline=None)
def test_signs_agree_with_each_column_alone_and_units_do_not_matter(seed, family, loo):
    draw = np.random.default_rng(seed)
    data = draw.standard_normal((60, 8)) + 2 * draw.standard_normal((60, 1))
    target = response(family, 1.5 * data[:, 0] - data[:, 1], draw)
    path = cvxpen.unilasso(data, target, family=family, loo=loo).path(None, 6, 0.01, tol=1e-12)
    alone = [cvxpen.lasso(x[:, None], target, family=family).solve(0.0).coef[0] for x in data.T]
    assert (path.coefs * alone >= 0).all() and path.coefs.any()

    moved = (data + draw.uniform(-50, 50, 8)) * draw.choice([-1e4, 1e-3, 7], 8)
    again = cvxpen.unilasso(moved, target, family=family, loo=loo).path(path.lams, tol=1e-12)
    change = again.linear_predictor(moved) - path.linear_predictor(data)
    assert_allclose(change - (family == "cox") * change[:, :1], 0, atol=1e-5)


def test_a_separating_column_gets_the_documented_ridge():
    labels = X[:, 0] > 0
    fit = cvxpen.unilasso(X, labels, family="binomial").solve(0.01)
    reach = np.abs(X[:, 0] - X[:, 0].mean()).max()
    peer = LogisticRegression(C=25, solver="newton-cholesky", tol=1e-12)
    slope = peer.fit(X[:, :1] / reach, labels).coef_.item() / reach
    assert fit.univariate_coef[0] == pytest.approx(slope)
    assert fit.certificate.ok and (fit.predict_class(X) == labels).mean() > 0.9


@pytest.mark.parametrize("columns", [6, 80])
def test_unireg_is_non_negative_least_squares(columns):
    data = np.c_[X, np.random.default_rng(1).standard_normal((40, columns - 6))]
    features = refitted(data, y, np.ones(40))
    theta, _ = nnls(features - features.mean(axis=0), y - y.mean())
    fit = cvxpen.unireg(data, y).solve(tol=1e-10)
    assert_allclose(fit.theta, theta, atol=1e-7)
    assert fit.certificate.ok


def test_polish_adds_a_standardised_lasso_that_may_flip_a_sign():
    draw = np.random.default_rng(2)
    data = (draw.standard_normal((200, 5)) + 2 * draw.standard_normal((200, 1))) * [1, 1, 5, 1, 1]
    target = 2 * data[:, 0] - data[:, 1] + 0.3 * draw.standard_normal(200)
    model = cvxpen.unilasso(data, target)
    first, polished = model.cv(folds=4, tol=1e-12).fit(), model.polish(folds=4, tol=1e-12)
    peer = Lasso(polished.lam, tol=1e-13).fit(data / data.std(0), target - first.predict(data))
    expected = first.predict(data) + peer.predict(data / data.std(0))
    assert_allclose(polished.predict(data), expected, atol=1e-6)
    assert first.coef[1] == 0 and polished.coef[1] == pytest.approx(-1, abs=0.1)


def test_bounds_and_factors_act_on_the_columns_as_given():
    fit = cvxpen.unilasso(X, y, lower=-0.4, penalty_factor={0: np.inf}).solve(0.01)
    assert_allclose(fit.coef[:2], [0, -0.4])
    with pytest.raises(ValueError, match="bounds on column 1 rule out"):
        cvxpen.unilasso(X, y, lower={1: 0.5})


@pytest.mark.parametrize("family", FAMILIES)
def test_a_held_out_response_has_no_effect_on_its_prediction(family):
    target, labels = response(family, X[:, 0], np.random.default_rng(1)), np.arange(40) % 4
    changed = target.copy()
    changed[labels == 0] = target[labels == 1]
    first, second = (
        cvxpen.unilasso(X, t, family=family).cv([0.05, 0.01], labels, tol=1e-12).predictions
        for t in (target, changed)
    )
    kept = labels != 0
    alone = cvxpen.unilasso(X[kept], target[kept], family=family).path([0.05, 0.01], tol=1e-12)
    assert_allclose([first[:, ~kept], second[:, ~kept]], [alone.predict(X[~kept])] * 2, atol=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_features_that_are_too_large_to_store_give_the_same_fit(family, monkeypatch):
    data = sp.random_array((40, 1000), density=0.2, rng=np.random.default_rng(0))
    target = response(family, 5 * data.toarray()[:, :3].sum(axis=1), np.random.default_rng(1))
    expected = cvxpen.unilasso(data.toarray(), target, family=family).path(None, 5, 0.2, tol=1e-12)
    stored = len(pickle.dumps(cvxpen.unilasso(data, target, family=family)))
    monkeypatch.setattr(univariate, "_LARGEST_STORED", 0)
    monkeypatch.setattr(univariate, "_WIDE", 0)
    model = cvxpen.unilasso(data, target, family=family)
    assert_allclose(model.path(expected.lams, tol=1e-12).coefs, expected.coefs, atol=1e-6)
    assert len(pickle.dumps(model)) < stored - 8 * 40 * 1000 / 2


def test_any_container_gives_the_same_fit_and_is_left_unchanged():
    data = X.astype(np.float32).astype(float)
    expected, frozen = cvxpen.unilasso(data, y).solve(0.1), np.asfortranarray(data)
    frozen.flags.writeable = False
    for given_data in frozen, data.astype(np.float32), sp.csr_array(data), pd.DataFrame(data):
        fit = pickle.loads(pickle.dumps(cvxpen.unilasso(given_data, y))).solve(0.1)
        assert_allclose(pickle.loads(pickle.dumps(fit)).coef, expected.coef, atol=1e-10)
    assert_array_equal(data, X.astype(np.float32))
    assert_allclose(cvxpen.unilasso(data + 1e6, y + 1e9).solve(0.1).coef, expected.coef, atol=1e-5)


@pytest.mark.parametrize("data", [(np.ones((40, 6)), y), (X, np.full(40, 3.0)), (X[:1], y[:1])])
def test_with_nothing_to_fit_the_mean_is_predicted(data):
    path = cvxpen.unilasso(*data).path(n_lams=3)
    assert not path.coefs.any()
    assert_allclose(path.intercepts, data[1].mean())


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (np.arange(40) % 3, {"family": "multinomial"}, "unilasso needs one response"),
        (np.c_[y, y], {}, "unilasso needs one response"),
        (np.ones(40), {"family": "binomial"}, "only one class"),
        (y, {"loo": "yes"}, "loo must be True or False"),
    ],
)
def test_bad_input_is_named(target, options, message):
    with pytest.raises(ValueError, match=message):
        cvxpen.unilasso(X, target, **options)
