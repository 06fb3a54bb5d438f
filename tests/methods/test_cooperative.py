import pickle
import tracemalloc
from itertools import combinations

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso

import cvxpen
from tests.references import assert_matches, cases, declare
from tests.responses import draw, stock_loss


def viewed(kind, seed=0, n=40):
    X, y, options = draw(kind, seed, n, p=9)
    return [X[:, 0::3], X[:, [1, 4]], X[:, [2, 5, 7, 8]]], y, options


@pytest.mark.parametrize("solver", ["fast", "conic"])
@pytest.mark.parametrize("case", cases("cooperative-*"))
def test_matches_the_peer(case, solver):
    model, expected = declare(case), case["expected"]
    fit = model.solve(solver=solver, tol=1e-12)
    assert_matches(fit, case)
    assert (fit.route, fit.status, fit.certificate.kind) == (solver, "optimal", "gap")
    assert model.certify(expected["coef"], expected["intercept"]).ok
    assert not model.certify(0.98 * np.array(expected["coef"]), expected["intercept"]).ok
    assert not model.certify(expected["coef"], expected["intercept"] + 0.05).ok


@pytest.mark.parametrize("kind", ["gaussian", "binomial", "poisson", "efron"])
@settings(derandomize=True, max_examples=4, deadline=None)
@given(seed=st.integers(0, 10**6), rho=st.floats(0.01, 5))
def test_matches_clarabel_on_centred_views(kind, seed, rho):
    (views, y, options), rng = viewed(kind, seed), np.random.default_rng(seed)
    w, offset = rng.dirichlet(np.full(40, 5)), rng.normal(0, 0.3, 40)
    options |= {"sample_weight": w, "offset": offset}
    model = cvxpen.cooperative(views, y, lam=0.03, rho=rho, **options)
    fit, betas = model.solve(solver="fast", tol=1e-9), [cp.Variable(X.shape[1]) for X in views]
    parts = [(X - w @ X) @ beta for X, beta in zip(views, betas)]
    eta = sum(parts) + offset + (0 if kind == "efron" else cp.Variable())
    apart = rho / 2 * sum(w @ (f - g) ** 2 for f, g in combinations(parts, 2))
    objective = stock_loss(kind, eta, y, w) + apart + 0.03 * cp.norm1(cp.hstack(betas))
    optimum = cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")
    assert fit.objective == pytest.approx(optimum, abs=2e-6)
    assert_allclose(fit.contributions(views).T, [f.value for f in parts], atol=2e-3)
    assert model.certify(fit.coef, fit.intercept).ok


def test_tall_views_match_a_lasso_on_the_stacked_rows():
    rng, n, rho = np.random.default_rng(0), 20_000, 0.7
    A, B = rng.standard_normal((2, n, 4)) + rng.standard_normal((n, 1)) + 3
    y = A[:, 0] - B[:, 1] + rng.standard_normal(n)
    fit = cvxpen.cooperative([A, B], y, rho=rho, lam=0.02).solve(tol=1e-12)
    a, b = A - A.mean(axis=0), B - B.mean(axis=0)
    stacked = np.block([[a, b], [rho**0.5 * a, -(rho**0.5) * b]]), np.r_[y - y.mean(), 0 * y]
    peer = Lasso(0.01, fit_intercept=False, tol=1e-13, max_iter=10**5).fit(*stacked)
    assert_allclose(fit.coef, peer.coef_, atol=1e-7)
    assert fit.predict([A, B]).mean() == pytest.approx(y.mean())
    assert_allclose(fit.contributions([A, B]).mean(axis=0), 0, atol=1e-10)


@pytest.mark.parametrize("kind", ["gaussian", "binomial", "poisson"])
def test_no_agreement_is_early_fusion(kind):
    views, y, options = viewed(kind)
    early = cvxpen.elastic_net(np.hstack(views), y, lam=0.05, **options)
    for rho in 0, 1e-9:
        model = cvxpen.cooperative(views, y, lam=0.05, rho=rho, l1_ratio=0.5, **options)
        assert_allclose(model.solve(tol=1e-12).coef, early.solve(tol=1e-12).coef, atol=1e-6)
    assert cvxpen.cooperative(views, y, l1_ratio=0.5, **options).lam_max == pytest.approx(
        early.lam_max
    )


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_full_agreement_is_late_fusion(fit_intercept):
    (views, y, _), options = viewed("gaussian"), {"lam": 0.05, "fit_intercept": fit_intercept}
    fit = cvxpen.cooperative(views, y, rho=1, **options).solve(tol=1e-12)
    alone = [cvxpen.lasso(X, y, **options).solve(tol=1e-12) for X in views]
    for coef, own in zip(fit.view_coefs.values(), alone):
        assert_allclose(coef, own.coef / 3, atol=1e-8)
    assert_allclose(fit.predict(views), np.mean([f.predict(X) for f, X in zip(alone, views)], 0))


def test_named_sparse_and_shifted_views_give_the_same_fit():
    (a, b, c), y, _ = viewed("gaussian")
    b = b * (np.abs(b) > 1.2)
    plain = cvxpen.cooperative([a, b, c], y, lam=0.02, standardize=True).solve(tol=1e-12)
    named = {"rna": pd.DataFrame(a, columns=list("pqr")), "snp": sp.csr_array(b), "lab": c + 1e6}
    model = pickle.loads(pickle.dumps(cvxpen.cooperative(named, y + 1e8, standardize=True)))
    path = model.path([0.1, 0.02], tol=1e-12)
    fit, reordered = pickle.loads(pickle.dumps(path[1].detached())), dict(reversed(named.items()))
    assert_allclose(fit.coef, plain.coef, atol=1e-6)
    assert_allclose(path.predict(reordered)[1] - 1e8, plain.predict([a, b, c]), atol=1e-5)
    assert fit.kkt_table()["feature"][[0, 3]].tolist() == ["rna:p", "snp:x0"]


def test_limits_can_be_given_by_view():
    (a, b, c), y, _ = viewed("gaussian")
    limits = {"penalty_factor": {"b": np.inf}, "lower": {"c": 0}, "upper": {"a:x0": 0.1}}
    fit = cvxpen.cooperative({"a": a, "b": b, "c": c}, y, lam=0.001, **limits).solve()
    assert fit.coef[0] == 0.1 and not fit.view_coefs["b"].any() and fit.view_coefs["c"].min() == 0


@pytest.mark.filterwarnings("ignore:The best cross-validated score")
def test_cross_validation_centres_on_the_training_rows_and_can_choose_rho():
    (views, y, options), folds = viewed("poisson"), np.arange(40) % 2
    model, errors = cvxpen.cooperative(views, y, **options), np.empty(40)
    for held in folds == 0, folds == 1:
        fit = cvxpen.cooperative([X[~held] for X in views], y[~held], **options).solve(
            0.05, tol=1e-12
        )
        errors[held] = (y - fit.predict(views))[held] ** 2
    found = model.cv([0.05], folds, measure="mse", tol=1e-12)
    assert found.mean[0] == pytest.approx(errors.mean(), rel=1e-5)
    assert model.cv([0.05], folds, measure="mse", grid={"rho": [0.5, 1e3]}).fit().coef.any()


def test_the_views_are_never_stacked():
    rng = np.random.default_rng(0)
    views = list(rng.standard_normal((3, 1000, 3000)))
    y = views[0][:, 0] + views[1][:, 0] + rng.standard_normal(1000)
    cvxpen.cooperative([X[:, :5] for X in views], y, lam=0.3).solve()  # loads the kernels
    tracemalloc.start()
    fit = cvxpen.cooperative(views, y, lam=0.3, standardize=True).solve()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.selected == ["0:x0", "1:x0"]
    assert peak < sum(X.nbytes for X in views)  # screening's single-precision copy is half of that


def test_bad_views_are_named():
    (a, b, c), y, _ = viewed("gaussian")
    with pytest.raises(ValueError, match=r"views\[0\] has 40 and views\[1\] has 39"):
        cvxpen.cooperative([a, b[1:]], y)
    with pytest.raises(ValueError, match=r"views\['b'\] has a missing value"):
        cvxpen.cooperative({"a": a, "b": b * np.nan}, y)
    with pytest.raises(ValueError, match="list or a mapping"):
        cvxpen.cooperative(a, y)
    with pytest.raises(ValueError, match="rho must be"):
        cvxpen.cooperative([a, b], y, rho=-1)
    with pytest.raises(ValueError, match="one linear predictor"):
        cvxpen.cooperative([a, b], np.arange(40) % 3, family="multinomial")
    fit = cvxpen.cooperative([a, b], y, lam=0.1).solve()
    with pytest.raises(ValueError, match="has 2 views, but got 3"):
        fit.predict([a, b, c])
    with pytest.raises(ValueError, match=r"views\[0\] has 2 columns"):
        fit.predict([b, a])
