from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import cvxpen
from tests import interactions as oracle

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    levels=st.lists(st.integers(2, 4), max_size=3),
    continuous=st.integers(1, 3),
    scope=st.sampled_from(["all", "candidates", "pairs"]),
    family=st.sampled_from(["gaussian", "binomial"]),
    share=st.floats(0.03, 0.9),
)
def test_solves_the_papers_problem(seed, levels, continuous, scope, family, share):
    p, rng = len(levels) + continuous, np.random.default_rng(seed)
    X, y = oracle.simulate(seed, 45, p, levels, family)
    order, pairs = rng.permutation(p), list(combinations(range(p), 2))
    X, categorical, options = X[:, order], np.flatnonzero(order < len(levels)), {}
    if scope == "candidates":
        options[scope] = chosen = np.flatnonzero(rng.random(p) < 0.4)
        pairs = [(j, k) for j, k in pairs if j in chosen or k in chosen]
    elif scope == "pairs":
        pairs = [pair for pair in pairs if rng.random() < 0.5]
        options[scope] = [pair[::-1] for pair in pairs] + pairs[:1]
    blocks = oracle.glinternet_blocks(X, categorical, pairs)
    model = cvxpen.glinternet(X, y, categorical=categorical, family=family, **options)
    assert model.lam_max == pytest.approx(oracle.glinternet_dual_norm(blocks, y - y.mean()))
    fit = model.solve(share * model.lam_max, tol=1e-10)
    objective, eta = oracle.glinternet_optimum(blocks, y, fit.lam, family)
    assert fit.objective == pytest.approx(objective, abs=1e-7)
    assert model.problem.objective.value == pytest.approx(fit.objective, rel=1e-12)
    assert_allclose(fit.linear_predictor(X), eta, atol=2e-3)
    assert fit.interactions == sorted(key for key in fit.w if len(key) == 2)
    assert model.certify(fit.w, fit.b0).ok

    declared = fit.b0 + sum(blocks[key] @ w for key, w in fit.w.items())
    F = np.hstack([blocks[j,] > 0 if j in categorical else X[:, [j]] for j in range(p)])
    original = fit.intercept + F @ fit.coef + ((F @ fit.interaction_coef) * F).sum(axis=1)
    assert_allclose([declared, original], [fit.linear_predictor(X)] * 2, atol=1e-9)


@pytest.mark.parametrize("levels", [(), (2, 3, 3, 4) * 10])
def test_a_path_over_many_pairs_is_optimal_by_the_explicit_dual(levels):
    X, y = oracle.simulate(1, 60, 140, levels)
    blocks = oracle.glinternet_blocks(X, range(len(levels)))
    path = cvxpen.glinternet(X, y, categorical=range(len(levels))).path(n_lams=25, tol=1e-9)
    assert path.n_interactions[0] == 0 < path.n_interactions[-1]
    for fit, eta in list(zip(path, path.predict(X)))[::4]:
        norm = oracle.glinternet_dual_norm(blocks, y - eta)
        bound = oracle.gaussian_dual_value(y, y - eta, norm, fit.lam)
        assert -1e-12 <= fit.objective - bound <= 1e-9 * fit.objective


def test_a_pair_with_no_main_effects_is_found_among_many():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, 400))
    path = cvxpen.glinternet(X, X[:, 17] * X[:, 333]).path_until(1)
    assert path[-1].interactions == [(17, 333)]


def test_the_certificate_says_no_and_bounds_the_excess():
    X, y = oracle.simulate(2, 50, 4, [3])
    model, blocks = (
        cvxpen.glinternet(X, y, lam=0.01, categorical=[0]),
        oracle.glinternet_blocks(X, [0]),
    )
    fit, best = model.solve(), oracle.glinternet_optimum(blocks, y, 0.01)[0]
    mains = {key: w for key, w in fit.w.items() if len(key) == 1}
    for w in {key: 0.98 * w for key, w in fit.w.items()}, mains:
        eta = fit.b0 + sum(blocks[key] @ part for key, part in w.items())
        objective = np.mean((y - eta) ** 2) / 2 + 0.01 * sum(map(np.linalg.norm, w.values()))
        certificate = model.certify(w, fit.b0)
        assert not certificate.ok
        assert certificate.gap == pytest.approx(objective - best, abs=1e-7)


def test_the_effects_of_levels_sum_to_zero():
    X, y = oracle.simulate(3, 80, 3, [3, 4])
    fit = cvxpen.glinternet(X, y, lam=0.003, categorical=[0, 1]).solve()
    _, coef, pairs = fit.standardized
    cells, slopes = pairs[:3, 3:7].toarray(), pairs[:3, 7:].toarray()
    assert cells.all() and slopes.all()
    sums = [coef[:3].sum(), coef[3:7].sum(), *cells.sum(axis=0), *cells.sum(axis=1), slopes.sum()]
    assert_allclose(sums, 0, atol=1e-12)


def test_frames_and_text_give_the_fit_of_codes():
    X, y = oracle.simulate(4, 60, 4, [3, 2])
    expected = cvxpen.glinternet(X, y, lam=0.01, categorical=[0, 1], candidates=[0]).solve(
        tol=1e-12
    )
    text = np.array(["low", "mid", "top"])[X[:, 0].astype(int)]
    columns = {"dose": text, "arm": 10 * X[:, 1].astype(int), "age": X[:, 2], "mass": X[:, 3]}
    for frame in pd.DataFrame(columns), pl.DataFrame(columns):
        model = cvxpen.glinternet(frame, y, lam=0.01, categorical=["arm"], candidates=["dose"])
        fit = model.solve(tol=1e-12)
        assert_allclose(fit.predict(frame[["mass", "age", "arm", "dose"]]), expected.predict(X))
        assert_allclose(fit.predict(frame[:1]), expected.predict(X[:1]))
        assert fit.feature_names[2:] == ["dose=top", "arm=0", "arm=10", "age", "mass"]
        assert ("dose", "mass") in fit.selected_interactions
    table = pd.DataFrame(columns).to_numpy()
    before = table.copy()
    fit = cvxpen.glinternet(table, y, lam=0.01, categorical=[0, 1], candidates=[0]).solve(tol=1e-12)
    assert_allclose(fit.predict(table), expected.predict(X))
    assert np.array_equal(table, before)
    with pytest.raises(ValueError, match="Column 0 of X, which is not listed as categorical"):
        cvxpen.glinternet(table, y)


def test_an_unseen_level_names_its_column():
    X, y = oracle.simulate(5, 40, 3, [2, 3])
    frame = pd.DataFrame(X, columns=["sex", "site", "age"])
    with pytest.raises(ValueError, match="Column 1 of X has the unseen level 7"):
        cvxpen.glinternet(X, y, lam=0.01, categorical=[0, 1]).solve().predict([[0, 7, 1.5]])
    with pytest.raises(ValueError, match="Column 'site' of X has the unseen level 7"):
        fit = cvxpen.glinternet(frame, y, lam=0.01, categorical=["site"]).solve()
        fit.predict(frame.assign(site=7))


def test_a_level_with_one_row_is_fitted_and_cross_validated():
    X, y = oracle.simulate(6, 40, 3, [2, 3])
    X[7, 0] = 5
    model = cvxpen.glinternet(X, y, lam=0.005, categorical=[0, 1])
    best = oracle.glinternet_optimum(oracle.glinternet_blocks(X, [0, 1]), y, 0.005)[0]
    assert model.solve().objective == pytest.approx(best, rel=1e-6)
    assert np.isfinite(model.cv(folds=3, n_lams=8, lam_min_ratio=1e-3).mean).all()


def test_without_a_penalty_wide_data_are_interpolated_with_a_warning():
    X, y = oracle.simulate(0, 30, 12)
    with pytest.warns(UserWarning, match="not unique"):
        assert_allclose(cvxpen.glinternet(X, y, lam=0).solve().predict(X), y, atol=1e-8)


def test_repeated_columns_do_not_stall_a_path():
    X, y = oracle.simulate(10, 150, 40)
    X[:, 20:] = X[:, :20]
    fit = cvxpen.glinternet(X, y).path(n_lams=12, max_iter=100, tol=1e-8)[-1]
    residual = y - fit.predict(X)
    norm = oracle.glinternet_dual_norm(oracle.glinternet_blocks(X), residual)
    assert fit.objective == pytest.approx(oracle.gaussian_dual_value(y, residual, norm, fit.lam))


def test_a_constant_product_adds_nothing():
    X, y = oracle.simulate(7, 40, 3)
    X[:, 0] = X[:, 1] = np.arange(40) % 2
    best = oracle.glinternet_optimum(oracle.glinternet_blocks(X), y, 0.005)[0]
    assert cvxpen.glinternet(X, y, lam=0.005).solve().objective == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"candidates": [0], "pairs": [(0, 1)]}, "candidates or pairs, but not both"),
        ({"candidates": [3]}, "candidates names column 3"),
        ({"candidates": 1}, "candidates must be a list"),
        ({"categorical": ["age"]}, "categorical names 'age'"),
        ({"categorical": [True, False, False]}, "categorical names True"),
        ({"pairs": [(1, 1)]}, "Column 1 is paired with itself"),
        ({"pairs": [0, 1]}, "Each of pairs must be two columns"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        cvxpen.glinternet(*oracle.simulate(0, 20, 3), **options)
