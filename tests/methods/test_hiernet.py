from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import cvxpen
from tests import interactions as oracle

HIERARCHIES = ["strong", "weak"]
pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(15, 50),
    p=st.integers(1, 7),
    hierarchy=st.sampled_from(HIERARCHIES),
    diagonal=st.booleans(),
    family=st.sampled_from(["gaussian", "binomial"]),
    share=st.floats(0.02, 0.9),
)
def test_solves_the_papers_problem(seed, n, p, hierarchy, diagonal, family, share):
    X, y = oracle.simulate(seed, n, p, family=family)
    model = cvxpen.hiernet(X, y, hierarchy=hierarchy, diagonal=diagonal, family=family)
    lam_max = oracle.hiernet_dual_norm(X, y - y.mean(), hierarchy, diagonal)
    assert model.lam_max == pytest.approx(lam_max, rel=1e-9)
    fit = model.solve(share * lam_max, tol=1e-10)
    objective, eta = oracle.hiernet_optimum(X, y, fit.lam, hierarchy, diagonal, family)
    assert fit.objective == pytest.approx(objective, abs=1e-7)
    assert model.problem.objective.value == pytest.approx(fit.objective, rel=1e-12)
    assert_allclose(fit.linear_predictor(X), eta, atol=2e-3)

    (S, Z), W = oracle.hiernet_columns(X), (1 + np.eye(p)) / 2
    declared = fit.b0 + S @ fit.beta + np.tensordot(Z, W * fit.theta.toarray())
    original = fit.intercept + X @ fit.coef + ((X @ fit.interaction_coef) * X).sum(axis=1)
    assert_allclose([declared, original], [fit.linear_predictor(X)] * 2, atol=1e-9)


@pytest.mark.parametrize("hierarchy", HIERARCHIES)
def test_a_path_over_many_pairs_is_optimal_by_the_explicit_dual(hierarchy):
    X, y = oracle.simulate(1, 60, 170)
    path = cvxpen.hiernet(X, y, hierarchy=hierarchy, diagonal=True).path(n_lams=25)
    assert path.n_interactions[0] == 0 < path.n_interactions[-1]
    for fit, eta in list(zip(path, path.predict(X)))[::3]:
        norm = oracle.hiernet_dual_norm(X, y - eta, hierarchy, True)
        bound = oracle.gaussian_dual_value(y, y - eta, norm, fit.lam)
        assert -1e-12 <= fit.objective - bound <= 1e-6 * fit.objective


@pytest.mark.parametrize("hierarchy", HIERARCHIES)
def test_the_certificate_says_no_and_bounds_the_excess(hierarchy):
    X, y = oracle.simulate(2, 50, 5)
    model = cvxpen.hiernet(X, y, lam=0.05, hierarchy=hierarchy)
    fit, best = model.solve(tol=1e-12), oracle.hiernet_optimum(X, y, 0.05, hierarchy, False)[0]
    theta, (S, Z) = fit.theta.toarray(), oracle.hiernet_columns(X)
    assert model.certify(fit.beta, fit.theta, fit.b0).ok
    for beta, T, b0 in [
        (0.98 * fit.beta, theta, fit.b0),
        (fit.beta, 0 * theta, fit.b0),
        (fit.beta, theta, fit.b0 + 0.01),
        (fit.beta, theta + 0.01 * np.eye(5), fit.b0),
    ]:
        rows = np.abs(T).sum(axis=1)
        penalty = np.maximum(np.abs(beta), rows).sum() + (rows.sum() + np.abs(T).trace()) / 2
        eta = b0 + S @ beta + np.tensordot(Z, T * (1 - np.eye(5))) / 2
        excess = np.mean((y - eta) ** 2) / 2 + 0.05 * penalty - best
        certificate = model.certify(beta, T, b0)
        assert not certificate.ok
        assert certificate.gap == pytest.approx(excess, abs=1e-7)


def test_an_asymmetric_theta_is_infeasible_under_the_strong_hierarchy():
    model = cvxpen.hiernet(*oracle.simulate(2, 50, 5), lam=0.05)
    fit = model.solve()
    lopsided = 2 * np.triu(fit.theta.toarray())
    assert "constraint violation" in model.certify(fit.beta, lopsided, fit.b0).failures[0]


@pytest.mark.parametrize("solver", ["fast", "conic"])
@pytest.mark.parametrize("hierarchy", HIERARCHIES)
def test_a_factorial_design_breaks_the_hierarchy_and_says_so(hierarchy, solver):
    X = np.array(list(product([-1.0, 1.0], repeat=3)))
    model = cvxpen.hiernet(X, X[:, 0] * X[:, 1], lam=0.1, hierarchy=hierarchy)
    with pytest.warns(UserWarning, match="hierarchy does not hold: the product of 'x0' and 'x1'"):
        fit = model.solve(solver=solver, tol=1e-10)
    assert (fit.hierarchy_holds, fit.hierarchy_violations) == (False, [("x0", "x1")])
    # By hand: z = 7/8 x0 x1, and a unit of it costs 3 lam under either hierarchy.
    assert fit.interaction_coef[0, 1] == pytest.approx(1 - 0.3 * 8 / 7)
    assert_allclose(fit.beta, 0, atol=1e-9)


def test_repeated_columns_do_not_stall_a_path():
    X, y = oracle.simulate(26, 150, 30)
    X[:, 15:] = X[:, :15]
    fit = cvxpen.hiernet(X, y, hierarchy="weak", diagonal=True).path(n_lams=12, tol=1e-8)[-1]
    residual = y - fit.predict(X)
    norm = oracle.hiernet_dual_norm(X, residual, "weak", True)
    assert fit.objective == pytest.approx(oracle.gaussian_dual_value(y, residual, norm, fit.lam))


def test_one_column_is_a_lasso():
    X, y = oracle.simulate(3, 40, 1)
    s = (X[:, 0] - X.mean()) / X.std(ddof=1)
    fit = cvxpen.hiernet(X, y, lam=0.01).solve(tol=1e-12)
    score = s @ y / 40
    assert fit.beta == pytest.approx(np.sign(score) * (abs(score) - 0.01) / (s @ s / 40))
    assert fit.interactions == []


def test_without_a_penalty_it_is_least_squares():
    X, y = oracle.simulate(4, 60, 4)
    design = np.c_[np.ones(60), X, (X[:, :, None] * X[:, None]).reshape(60, -1)]
    fit = cvxpen.hiernet(X, y, lam=0, diagonal=True).solve()
    assert_allclose(fit.predict(X), design @ np.linalg.lstsq(design, y)[0], atol=1e-8)


@pytest.mark.parametrize("hierarchy", HIERARCHIES)
def test_the_degrees_of_freedom_are_the_divergence_of_the_fit(hierarchy):
    X, y = oracle.simulate(5, 25, 5)

    def path_of(response):
        return cvxpen.hiernet(X, response, hierarchy=hierarchy).path([9, 0.2, 0.03], tol=1e-13)

    path = path_of(y)
    moved = [path_of(y + 1e-5 * row).predict(X) @ row for row in np.eye(25)]
    divergence = (np.sum(moved, axis=0) - path.predict(X).sum(axis=1)) / 1e-5
    assert_allclose(path.criteria()["df"], divergence, atol=1e-3)


def test_bad_arguments_are_named():
    X, y = oracle.simulate(0, 20, 3)
    with pytest.raises(ValueError, match='hierarchy must be "strong" or "weak"'):
        cvxpen.hiernet(X, y, hierarchy=True)
    with pytest.raises(ValueError, match="diagonal must be True or False"):
        cvxpen.hiernet(X, y, diagonal="no")
    with pytest.raises(ValueError, match="family must be one of"):
        cvxpen.hiernet(X, y, family="cox")
    with pytest.raises(ValueError, match=r"Theta has shape \(3, 3\)"):
        cvxpen.hiernet(X, y, lam=1).certify(np.zeros(3), np.zeros(3), 0)
