"""Each method with every option, against its formula written afresh in CVXPY."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import cvxpen
from tests.clarabel import clarabel_value

N, P = 40, 9
DISJOINT, OVERLAPPING = (
    [[0, 4], [1, 2, 3], [5], [6, 7, 8]],
    [[0, 1, 2], [2, 3, 4, 5], [5, 6], [0, 6, 7, 8]],
)
METHODS = ["lasso", "elastic_net", "group_lasso", "sparse_group_lasso", "overlapping_group_lasso"]


def draw(seed, method):
    rng = np.random.default_rng(seed)
    X = (
        (rng.standard_normal((N, P)) + 1)
        * rng.uniform(0.5, 3, P)
        * (rng.random((N, P)) < 0.35 + seed % 2)
    )
    y = X[:, :3] @ [1, -1, 0.5] + 2 * rng.standard_normal(N)
    choices = {
        "family": "binomial",
        "sample_weight": rng.uniform(0.2, 2, N),
        "offset": rng.normal(0, 0.3, N),
        "penalty_factor": rng.permutation([0, np.inf, *rng.uniform(0.5, 2, P - 2)]),
        "lower": rng.choice([-np.inf, -0.2, 0], P),
        "upper": rng.choice([np.inf, np.inf, 0.3], P),
        "standardize": True,
        "fit_intercept": False,
    }
    options = {name: value for name, value in choices.items() if rng.random() < 0.4}
    if "group" in method:
        options["groups"] = OVERLAPPING if "overlap" in method else DISJOINT
        options["group_weights"] = rng.uniform(0.5, 2, 4)
    if method not in ("lasso", "overlapping_group_lasso"):
        options["l1_ratio"] = rng.uniform(0.2, 1)
    return X, (y > np.median(y)) * 1.0 if "family" in options else y, options


def formula(method, X, y, lam, options):
    w, r = options.get("sample_weight", np.ones(N)), options.get("l1_ratio", 1.0)
    w, f = w / w.sum(), options.get("penalty_factor", np.ones(P))
    s = np.sqrt(w @ (X - w @ X) ** 2) if options.get("standardize") else np.ones(P)
    groups = list(zip(options.get("groups", []), options.get("group_weights", [])))
    parts = [cp.Variable(len(g)) for g, _ in groups]
    b = sum(np.eye(P)[:, g] @ v for (g, _), v in zip(groups, parts)) if groups else cp.Variable(P)
    constraints = [
        b >= np.maximum(options.get("lower", -1e3), -1e3),
        b <= np.minimum(options.get("upper", 1e3), 1e3),
    ]
    constraints += [b[j] == 0 for j in np.flatnonzero(f == np.inf)]
    f = np.where(f == np.inf, 1, f)
    l1, squares = (f * s) @ cp.abs(b), cp.multiply(f * s**2 / 2, cp.square(b))

    def norms(scale):
        return sum(
            omega * cp.norm(cp.multiply(scale[g], v)) for (g, omega), v in zip(groups, parts)
        )

    if not groups:
        penalty = r * l1 + (1 - r) * cp.sum(squares)
    elif method == "sparse_group_lasso":
        penalty = (1 - r) * norms(s) + r * l1
    else:
        penalty = r * norms(f * s) + (1 - r) * sum(
            omega * cp.sum(squares[g]) for g, omega in groups
        )
    eta = (
        X @ b
        + options.get("offset", 0)
        + (cp.Variable() if options.get("fit_intercept", True) else 0)
    )
    losses = (
        cp.logistic(eta) - cp.multiply(y, eta) if "family" in options else cp.square(y - eta) / 2
    )
    return cp.Problem(cp.Minimize(w @ losses + lam * penalty), constraints), b


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=15)
@given(seed=st.integers(0, 2**32))
def test_the_fit_minimises_the_formula(method, seed):
    X, y, options = draw(seed, method)
    model = getattr(cvxpen, method)(X if seed % 2 else sp.csr_array(X), y, lam=0.04, **options)
    problem, b = formula(method, X, y, 0.04, options)
    fit = model.solve(tol=1e-8)
    assert fit.objective == pytest.approx(clarabel_value(problem), abs=1e-6)
    assert_allclose(fit.coef, b.value, atol=2e-3)
    # As an ordinary problem, the declaration is checked for convexity and its reading is probed.
    plain = cp.Problem(model.problem.objective, model.problem.constraints)
    assert cvxpen.solve(plain).value == pytest.approx(fit.objective, abs=1e-6)
    assert model.certify(fit.coef, fit.intercept).ok
    assert not model.certify(fit.coef + 0.05, fit.intercept).ok


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=15)
@given(seed=st.integers(0, 2**32))
def test_lam_max_is_exactly_where_the_path_starts(method, seed):
    X, y, options = draw(seed, method)
    if method == "overlapping_group_lasso":
        options.pop("lower", None), options.pop("upper", None)
    model = getattr(cvxpen, method)(X, y, **options)
    far, at, below = model.path(model.lam_max * np.array([10, 1, 0.999]), tol=1e-12)
    assert np.array_equal(far.coef == 0, at.coef == 0)
    assert_allclose(far.coef, at.coef, atol=1e-9)
    assert np.count_nonzero(below.coef) > np.count_nonzero(at.coef)
    assert model.path(n_lams=3).lams[0] == model.lam_max


def test_orthogonal_design_shrinks_features_then_the_group():
    X = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]])  # X'X / n = I
    fit = cvxpen.sparse_group_lasso(X, X @ [4, -5], groups=[[0, 1]], lam=2).solve(tol=1e-12)
    # By hand: (4, -5) soft-thresholds to (3, -4), whose length 5 then shrinks to 4.
    assert_allclose(fit.coef, [2.4, -3.2], atol=1e-8)


@pytest.mark.parametrize("rows", [40, 5])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.4])
def test_summary_statistics_give_the_fit_of_their_data(base, rows, l1_ratio):
    from sklearn.linear_model import ElasticNet

    X, y = (values[:rows] - values[:rows].mean(axis=0) for values in base)
    model = cvxpen.covariance_lasso(X.T @ X / rows, X.T @ y / rows, l1_ratio=l1_ratio)
    peer = ElasticNet(0.05, l1_ratio=l1_ratio, tol=1e-14, max_iter=10**6).fit(X, y)
    fit = model.solve(0.05)
    assert_allclose(fit.coef, peer.coef_, atol=1e-6)
    assert (fit.route, fit.certificate.kind) == ("fast", "gap")
    assert model.lam_max == pytest.approx(np.abs(X.T @ y).max() / rows / l1_ratio)
    assert all(certificate.ok for certificate in model.path().certificates)


def test_summary_statistics_with_no_optimum_are_refused():
    with pytest.raises(cvxpen.NoOptimumError, match="unbounded"):
        cvxpen.covariance_lasso(np.ones((2, 2)), [1.0, -1.0], lam=0.1).solve()
    with pytest.raises(ValueError, match="positive semidefinite"):
        cvxpen.covariance_lasso([[1, 2], [2, 1]], [1.0, -1.0], lam=0.1).solve()


def test_a_model_with_no_intercept_lists_none():
    summary = cvxpen.covariance_lasso(np.eye(2), [1.0, 0.05], lam=0.1).solve().summary()
    assert list(summary["feature"]) == ["x0"]


def test_the_kkt_table_shows_associations_against_thresholds(base):
    X, y = base
    fit = cvxpen.lasso(X, y, lam=0.1, penalty_factor=[1, 2, 1, 1, 1, 3]).solve()
    table = fit.kkt_table()
    assert_allclose(table["association"], X.T @ (y - fit.predict(X)) / 40, atol=1e-12)
    assert_allclose(table["threshold"], [0.1, 0.2, 0.1, 0.1, 0.1, 0.3])
    assert table["status"].tolist() == ["in" if b else "out" for b in fit.coef]
    assert np.array_equal(np.abs(table["association"]) < table["threshold"] - 1e-9, fit.coef == 0)

    grouped = cvxpen.group_lasso(X, y, groups=list("aabbcc")).path([0.3], tol=1e-12)[0]
    table, pull = grouped.kkt_table(), X.T @ (y - grouped.predict(X)) / 40
    assert_allclose(table["association"], np.linalg.norm(pull.reshape(3, 2), axis=1))
    assert table["association"][0] == pytest.approx(0.3) and table["status"].tolist() == [
        "in",
        "out",
        "out",
    ]


def test_names_stay_text_in_html(base):
    import pandas as pd

    frame = pd.DataFrame(base[0], columns=["<b>x</b>", *"bcdef"])
    html = cvxpen.lasso(frame, base[1], lam=0.1).solve().kkt_table()._repr_html_()
    assert "&lt;b&gt;x" in html and "<b>" not in html


def test_a_stored_fit_predicts_and_carries_no_data():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((5000, 8))
    model = cvxpen.group_lasso(
        X, X[:, 0] + rng.standard_normal(5000), groups=np.arange(8) // 2, lam=0.1
    )
    for fit in (model.solve(), model.path([0.1])[0], pickle.loads(pickle.dumps(model)).solve()):
        stored = pickle.dumps(fit)
        assert len(stored) < 8000
        assert_allclose(pickle.loads(stored).predict(X), X @ fit.coef + fit.intercept)


@pytest.mark.parametrize(
    "options",
    [{}, {"penalty_factor": [0, 1, 1]}, {"lower": [0.1, -9, -9]}, {"upper": [-0.1, 9, 9]}],
)
def test_a_covariance_path_starts_where_that_of_its_data_does(options):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((50, 3))
    y = X @ [0.5, 0.2, -0.3] + rng.standard_normal(50)
    model = cvxpen.covariance_lasso(X.T @ X / 50, X.T @ y / 50, **options)
    null = cvxpen.lasso(X, y, fit_intercept=False, **options).solve(10.0).coef
    pulls = X.T @ (y - X @ null) / 50
    pulls[0] = max(pulls[0] * np.sign(null[0]), 0) if null[0] else pulls[0]
    assert model.lam_max == pytest.approx(np.abs(pulls).max(), rel=1e-9)


@pytest.mark.parametrize("factors", [[1, 1, 1], [0, 1, 1], [1, 1, 0]])
@pytest.mark.parametrize("seed", range(4))
def test_a_non_negative_covariance_path_is_that_of_its_data(factors, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((50, 3)) @ [[1, 0, -2], [0, 1, 0], [0, 0, 0.5]]
    y = X @ [1.0, 0.2, 0.3] + 0.1 * rng.standard_normal(50)
    options = {"penalty_factor": factors, "lower": 0}
    assert X[:, 2] @ y < 0  # so c alone keeps that feature out, but others can draw it in
    path = cvxpen.covariance_lasso(X.T @ X / 50, X.T @ y / 50, **options).path(n_lams=5)
    expected = cvxpen.lasso(X, y, fit_intercept=False, **options).path(n_lams=5, lam_min_ratio=0.01)
    assert_allclose(path.lams, expected.lams, rtol=1e-8)
    assert_allclose(path.coefs, expected.coefs, atol=1e-6)
