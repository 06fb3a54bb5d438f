"""KKT tables of graphs and interactions, against the conditions written out in NumPy."""

import gc
import pickle
import weakref
from itertools import combinations

import numpy as np
import pytest
import scipy.linalg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import cvxpen
from tests import interactions as oracle
from tests.graphs import correlation


def terms_of(table):
    """The columns of each row, as (j,) or (j, k)."""
    rows = zip(table["first"], table["second"])
    return [tuple(int(name[1:]) for name in row if name) for row in rows]


def assert_explains(fit, associations, thresholds, inside):
    """Given every term's association and threshold, and the set of those that are in."""
    table = fit.kkt_table()
    terms, status = terms_of(table), table["status"]
    assert len(set(terms)) == len(terms)
    assert_allclose(table["association"], [associations[t] for t in terms], atol=1e-9)
    assert_allclose(table["threshold"], [thresholds[t] for t in terms])
    assert {term for term, word in zip(terms, status) if word == "in"} == inside
    slack = table["threshold"] - np.abs(table["association"])
    assert_allclose(slack[status == "in"], 0, atol=1e-5)
    assert (slack > -1e-5).all()

    def nearness(listed):
        out = (t for t in listed if len(set(t)) == 2 and t not in inside)
        return sorted((abs(associations[t]) / thresholds[t] for t in out), reverse=True)

    assert_allclose(nearness(terms), nearness(associations)[:100], atol=1e-5)
    assert {term for term in associations if len(set(term)) == 1} <= set(terms)
    return table


def assert_explains_graph(fit, S, penalty):
    precision = fit.precision
    pairs = [pair for pair in combinations(range(len(S)), 2) if penalty[pair] < np.inf]
    slopes = np.linalg.inv(precision) - S
    inside = {pair for pair in pairs if precision[pair]}
    table = assert_explains(fit, {pair: slopes[pair] for pair in pairs}, penalty, inside)
    assert_array_equal(table["coef"], [precision[pair] for pair in terms_of(table)])


@pytest.mark.parametrize(("p", "solver"), [(40, "fast"), (6, "conic")])
def test_a_graph_with_weights_and_forced_zeros(p, solver):
    factors = np.random.default_rng(0).uniform(0.5, 1, (p, p))
    S, factors = correlation(0, 80, p), factors + factors.T
    model = cvxpen.graphical_lasso(S, lam=0.15, penalty_factor=factors, zeros=[(0, 1)])
    factors[0, 1] = np.inf
    assert_explains_graph(model.solve(solver=solver, tol=1e-12), S, 0.15 * factors)


def test_the_nearest_missing_edges_may_join_components():
    S = scipy.linalg.block_diag(*(correlation(k, 300, 70) for k in range(3)))
    order = np.random.default_rng(0).permutation(210)
    S[0, 209] = S[209, 0] = 0.299
    S = S[np.ix_(order, order)]
    model = cvxpen.graphical_lasso(S)
    for fit in model.solve(0.3, tol=1e-12), model.path([0.5, 0.3], tol=1e-12)[1]:
        assert_explains_graph(fit, S, np.full(S.shape, 0.3))
        assert tuple(np.flatnonzero(np.isin(order, [0, 209]))) in terms_of(fit.kkt_table())


@pytest.mark.parametrize(
    ("hierarchy", "diagonal", "family", "p", "solver"),
    [
        ("strong", False, "gaussian", 140, "fast"),
        ("weak", True, "binomial", 20, "fast"),
        ("strong", True, "poisson", 4, "conic"),
    ],
)
def test_hiernet(hierarchy, diagonal, family, p, solver):
    X, y = oracle.simulate(0, 80, p, family=family)
    model = cvxpen.hiernet(X, y, hierarchy=hierarchy, diagonal=diagonal, family=family)
    fit = model.solve(0.15 * model.lam_max, solver, tol=1e-12)
    (S, Z), residual = oracle.hiernet_columns(X), (y - fit.predict(X)) / len(y)
    u, G = np.abs(residual @ S), np.abs(np.tensordot(residual, Z, 1))
    pulls = {(j,): u[j] for j in range(p)}
    for j, k in combinations(range(p), 2):
        pulls[j, k] = (
            G[j, k] + (u[j] + u[k] if hierarchy == "strong" else 2 * u[[j, k]].max())
        ) / 3
    pulls |= {(j, j): (G[j, j] + u[j]) / 2 for j in range(p * diagonal)}
    theta = np.abs(fit.theta.toarray())
    inside = {(j,) for j in np.flatnonzero(np.abs(fit.beta) > 1.001 * theta.sum(axis=1))}
    inside |= set(zip(*np.triu(theta + theta.T).nonzero()))
    table = assert_explains(fit, pulls, dict.fromkeys(pulls, fit.lam), inside)
    assert_array_equal(table["status"][:p] != "out", fit.beta != 0)
    assert fit.interactions


@pytest.mark.parametrize(("p", "pairs"), [(140, None), (5, [(0, 4), (0, 1), (2, 3)])])
def test_glinternet_with_repeated_rows_and_an_offset(p, pairs):
    X, y = oracle.simulate(0, 60, p, levels=(3, 2))
    repeats, offset = np.arange(60) % 4 // 2 + (np.arange(60) > 0), np.sin(np.arange(60))
    options = {"categorical": [0, 1], "pairs": pairs, "sample_weight": repeats, "offset": offset}
    model = cvxpen.glinternet(X, y, **options)
    fit = model.path(model.lam_max * np.array([0.8, 0.3]), tol=1e-12)[1]
    residual = (y - fit.predict(X, offset)).repeat(repeats) / repeats.sum()
    blocks = oracle.glinternet_blocks(X.repeat(repeats, axis=0), [0, 1], pairs)
    pulls = {term: np.linalg.norm(residual @ block) for term, block in blocks.items()}
    table = assert_explains(fit, pulls, dict.fromkeys(pulls, fit.lam), set(fit.w))
    assert_allclose(table["norm"], [np.linalg.norm(fit.w.get(t, 0)) for t in terms_of(table)])
    assert table["first"][:p][table["status"][:p] != "out"].tolist() == fit.selected


MODELS = [cvxpen.hiernet, cvxpen.glinternet, lambda X, y: cvxpen.graphical_lasso(data=X)]


@pytest.mark.parametrize("declare", MODELS)
def test_a_fit_keeps_its_table_but_not_the_data(declare):
    X, y = oracle.simulate(0, 50, 6)
    model, data = declare(X, y), weakref.ref(X)
    path, fit = model.path(n_lams=3), model.solve(0.2 * model.lam_max)
    with pytest.raises(ValueError, match="stored path"):
        pickle.loads(pickle.dumps(path))[1].kkt_table()
    before = fit.kkt_table().to_text()
    fit.kkt_table()["association"][:] = 0
    del X, model, path
    gc.collect()
    assert data() is None
    assert pickle.loads(pickle.dumps(fit)).kkt_table().to_text() == before


@pytest.mark.parametrize("declare", MODELS)
@pytest.mark.parametrize(("p", "lam"), [(1, 0.1), (3, 0.0), (3, 100.0), (20, 0.05)])
def test_the_plot_has_a_dot_for_each_row(declare, p, lam):
    fit = declare(*oracle.simulate(0, 50, p)).solve(lam)
    ax = fit.plot_kkt(Figure().subplots(), max_rows=12)
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == min(len(fit.kkt_table()), 12)
