import pickle
import tracemalloc

import cvxpy as cp
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer

import cvxpen
from cvxpen import graphical_lasso
from tests import references
from tests.graphs import INDEFINITE, correlation, objective, off_diagonal, violation

rng = np.random.default_rng(0)
A = rng.standard_normal((40, 6))
A[:, 1] += A[:, 0]
A[:, 2] += A[:, 1]
S, SINGULAR = np.cov(A.T, bias=True), np.corrcoef(rng.standard_normal((10, 30)).T)
NAMES = list("abcdef")
UNITS = np.array([1e3, 1, 1, 1e-3, 1, 1])


def fitted(S=None, lam=0.1, penalize_diagonal=False, **options):
    model = graphical_lasso(S, lam=lam, penalize_diagonal=penalize_diagonal, **options)
    fit = model.solve(tol=1e-12)
    assert (fit.route, fit.status, fit.certificate.kind) == ("fast", "optimal", "gap")
    return fit


def changed(array, index, value):
    copy = array.copy()
    copy[index] = value
    return copy


@pytest.mark.parametrize("case", references.cases("graphical_lasso-*"))
def test_reference_answers(case):
    fit = references.declare(case).solve(tol=1e-12)
    references.assert_matches(fit, case)
    assert_array_equal(fit.precision == 0, np.array(case["expected"]["precision"]) == 0)


@pytest.mark.parametrize(
    ("S", "lam", "expected"),
    [
        (S, 0.1, 6.039352),
        (SINGULAR, 0.01, -37.763615),
        (INDEFINITE, 0.5, 2.063507),
        (S * np.outer(UNITS, UNITS), 0.1, 5.771667),
    ],
    ids=["plain", "singular", "indefinite", "mixed units"],
)
def test_objectives_of_awkward_matrices(S, lam, expected):
    fit = fitted(S, lam)
    assert fit.objective == pytest.approx(expected, abs=1e-6)
    assert objective(S, off_diagonal(lam, len(S)), fit.precision) == pytest.approx(fit.objective)


def test_strongly_correlated_real_data():
    fit = fitted(data=load_breast_cancer().data, lam=0.01, standardize=True)
    assert fit.objective == pytest.approx(-22.368536, abs=1e-6)
    assert fit.n_edges == 280
    assert_array_equal(fit.precision, fit.precision.T)
    assert np.linalg.eigvalsh(fit.precision)[0] > 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"S": SINGULAR, "lam": 0}, "singular"),
        ({"S": INDEFINITE}, "unbounded: S is not positive semidefinite"),
        ({"data": changed(A, np.s_[:, 3], 0.1)}, "variable 3 has zero variance"),
        (
            {"data": pd.DataFrame(changed(A, np.s_[:, 3], 1), columns=NAMES)},
            "variable 'd' has zero",
        ),
        ({"data": pd.DataFrame(A, columns=NAMES).eval("g = a + e"), "lam": 0}, "'a', 'e', 'g'\\."),
    ],
)
def test_a_missing_optimum_has_its_cause(arguments, cause):
    with pytest.raises(cvxpen.NoOptimumError, match=cause):
        fitted(**arguments)


def test_a_penalised_diagonal_holds_a_constant_variable():
    precision = fitted(data=changed(A, np.s_[:, 3], 1), penalize_diagonal=True).precision
    assert_allclose(precision[3], 10 * np.eye(6)[3])


@pytest.mark.parametrize("factor", [1e-8, 1e-100, 1e100])
def test_units_do_not_matter(factor):
    assert_allclose(fitted(S * factor, 0.1 * factor).precision * factor, fitted(S).precision)


def test_closed_forms():
    assert_allclose(fitted([[2.0]]).precision, [[0.5]])
    assert_allclose(fitted(S, lam=0).precision, np.linalg.inv(S))
    diagonal = fitted(np.diag([1, 2, 4]), penalize_diagonal=True).precision
    assert_allclose(diagonal, np.diag([1 / 1.1, 1 / 2.1, 1 / 4.1]))


@pytest.mark.parametrize(
    "arguments",
    [
        {"S": np.asfortranarray(S)},
        {"S": np.repeat(S, 2, axis=1)[:, ::2]},
        {"S": S.astype(np.float32)},
        {"S": changed(S, (0, 1), S[0, 1] + 1e-9)},
        {"S": sp.csr_array(S)},
        {"S": pd.DataFrame(S, NAMES, NAMES)},
        {"data": A + 1e6},
        {"data": np.asfortranarray(A, np.float32)},
        {"data": sp.csr_array(A)},
        {"data": pl.DataFrame(A, NAMES)},
        {
            "data": np.vstack([A, A[:7], 9 * A]),
            "sample_weight": np.repeat([1, 2, 1, 0], [7, 33, 7, 40]),
        },
        {"S": S, "lam": np.full((6, 6), 0.1)},
        {"S": S, "lam": 0.05, "penalty_factor": 2 - 2 * np.eye(6), "penalize_diagonal": True},
    ],
)
def test_every_form_of_the_input_gives_the_same_fit(arguments):
    before = pickle.dumps(arguments)
    assert_allclose(fitted(**arguments).precision, fitted(S).precision, atol=1e-5)
    for name, value in pickle.loads(before).items():
        if isinstance(value, np.ndarray):
            assert_array_equal(arguments[name], value)


@pytest.mark.parametrize("rows", [5, 400])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("thin", [0, 200])
def test_sparse_rows_keep_their_digits_beside_large_means(rows, weighted, thin):
    rng = np.random.default_rng(rows)
    full = np.round(rng.standard_normal((rows, 3)) * 1024) / 1024  # so that adding 1e8 is exact
    X = np.c_[full, np.zeros(rows), sp.random_array((rows, thin), density=0.005, rng=rng).toarray()]
    weights = rng.uniform(0.5, 2, rows) if weighted else np.ones(rows)
    expected = fitted(np.cov(X.T, bias=True, aweights=weights), 0.02, True)
    X[:, :4] += 1e8
    fit = fitted(None, 0.02, True, data=sp.csr_array(X), sample_weight=weights)
    assert_allclose(fit.precision, expected.precision, atol=1e-5)


def test_standardize_fits_the_correlations():
    expected = fitted(np.corrcoef(A.T)).precision
    assert_allclose(fitted(S, standardize=True).precision, expected)
    assert_allclose(fitted(data=A * UNITS, standardize=True).precision, expected)


@pytest.mark.parametrize(
    "zeros",
    [
        [(0, 1), (2, 1), (1, 0)],
        {("b", "a"), (1, "c")},
        np.array([[0, 1], [1, 2]]),
        changed(np.zeros((6, 6), bool), ([0, 2], [1, 1]), True),
    ],
)
def test_forced_zeros(zeros):
    precision = fitted(pd.DataFrame(S, NAMES, NAMES), zeros=zeros).precision
    penalty = changed(off_diagonal(0.1, 6), ([0, 1, 1, 2], [1, 0, 2, 1]), np.inf)
    assert precision[0, 1] == precision[1, 2] == 0
    assert violation(S, penalty, precision) < 1e-5


def test_a_frame_of_penalties_is_matched_by_name():
    lam = pd.DataFrame(np.add.outer(np.arange(6), np.arange(6)) / 20, NAMES, NAMES)
    precision = fitted(pd.DataFrame(S, NAMES, NAMES), lam.iloc[::-1, ::-1], True).precision
    assert violation(S, lam.to_numpy(), precision) < 1e-5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either"),
        ({"S": S, "data": A}, "either"),
        ({"S": A}, "square.*data="),
        ({"S": changed(S, (0, 1), 0)}, r"S\[0, 1\] is 0"),
        ({"S": np.asfortranarray(changed(S, (0, 1), 0))}, r"S\[0, 1\] is 0"),
        ({"S": changed(S, ([0, 1], [1, 0]), np.nan)}, r"NaN.*column 1 \(row 0\)"),
        ({"S": changed(S, (2, 2), -1)}, "negative variance in column 2"),
        ({"data": changed(A, (5, 2), np.inf)}, r"infinite.*column 2 \(row 5\)"),
        ({"data": changed(A, np.s_[:, 3], 0.1), "standardize": True}, "column 3.*zero variance"),
        ({"data": pd.DataFrame(A, columns=NAMES).assign(g="x")}, "'g'.*categorical"),
        ({"S": S, "sample_weight": np.ones(6)}, "needs data="),
        ({"S": S, "n_samples": 0.5}, "n_samples"),
        ({"S": S, "lam": [[1, 2], [3]]}, "lam must hold real numbers"),
        ({"S": S, "lam": -1}, "lam must be"),
        ({"S": S, "lam": np.ones(6)}, "lam must be a 6 x 6 matrix"),
        ({"S": S, "lam": np.ones((5, 5))}, "6 variables"),
        ({"S": S, "lam": np.triu(np.ones((6, 6)))}, "lam must be symmetric"),
        ({"S": S, "penalty_factor": -np.eye(6)}, r"penalty_factor\[0, 0\] is -1"),
        ({"S": S, "zeros": [(1, 1)]}, "column 1 with itself"),
        ({"S": S, "zeros": np.array([(1, 6)])}, "column 6"),
        ({"S": S, "zeros": [(1, -1)]}, "column -1"),
        ({"S": S, "zeros": [(1, "z")]}, "'z'"),
        ({"S": S, "zeros": (0, 1)}, "list of pairs"),
        ({"S": S, "penalize_diagonal": "no"}, "True or False"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        graphical_lasso(**arguments)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([None, 0, 0.3]))
def test_lam_max_is_where_the_first_penalised_edge_enters(seed, diagonal, free):
    rng, factors = np.random.default_rng(seed), np.ones((8, 8))
    if free is not None:
        factors = np.triu(rng.uniform(0.5, 2, (8, 8)) * (rng.random((8, 8)) >= free), 1)
        factors += factors.T + np.eye(8)
    options = {"penalty_factor": factors, "penalize_diagonal": diagonal, "zeros": [(0, 1)]}
    model, penalised = graphical_lasso(correlation(seed, 30, 8), **options), np.triu(factors, 1) > 0
    assert not model.solve(model.lam_max, tol=1e-12).precision[penalised].any()
    assert model.solve(0.999 * model.lam_max, tol=1e-12).precision[penalised].any()


def test_the_declaration_is_an_ordinary_cvxpy_problem():
    model = graphical_lasso(S, lam=np.abs(S) / 5, zeros=[(0, 1)], penalize_diagonal=False)
    fit = model.solve(tol=1e-12)
    assert model.problem.objective.value == pytest.approx(fit.objective)
    assert model.problem.solve(cp.CLARABEL) == pytest.approx(fit.objective, abs=1e-6)
    conic = model.solve(solver="conic")
    assert (conic.route, conic.certificate.ok, conic.n_edges) == ("conic", True, fit.n_edges)


def test_the_declarations_gradient_is_the_formulas():
    model = graphical_lasso(S, lam=0.1, penalize_diagonal=False)
    model.variable.value = point = np.linalg.inv(S + np.eye(6))
    gradient = model.problem.objective.expr.grad[model.variable].toarray().reshape(6, 6)
    assert_allclose(gradient, off_diagonal(0.1, 6) * np.sign(point) - np.eye(6), atol=1e-12)


def test_another_packages_answer_is_judged():
    from sklearn.covariance import graphical_lasso as peer

    model, best = graphical_lasso(S, lam=0.1, penalize_diagonal=False), fitted(S).precision
    assert model.certify(peer(S, 0.1, tol=1e-8, enet_tol=1e-12)[1]).ok
    wrong = peer(S, 0.12)[1]
    certificate = model.certify(wrong)
    assert not certificate.ok
    excess = objective(S, off_diagonal(0.1, 6), wrong) - 6.039352
    assert certificate.gap == pytest.approx(excess, abs=1e-6)
    assert "constraint violation" in model.certify(best + 1e-3 * np.eye(6, k=1)).failures[0]
    assert model.certify(-best).gap == np.inf


def test_a_solve_cut_short_warns():
    with pytest.warns(cvxpen.ConvergenceWarning, match="max_iter"):
        fit = graphical_lasso(SINGULAR, lam=0.01).solve(max_iter=1)
    assert fit.status == "user_limit"
    assert np.linalg.eigvalsh(fit.precision)[0] > 0


def test_a_path_that_runs_out_of_time_still_reports_true_objectives():
    with pytest.warns(cvxpen.ConvergenceWarning, match="3 of 3"):
        path = graphical_lasso(S).path([0.3, 0.2, 0.1], max_time=0)
    assert_allclose(path.objectives, [objective(S, fit.lam, fit.precision) for fit in path])


def test_small_components_take_little_memory_and_no_large_factorisation(monkeypatch):
    from scipy.linalg import lapack

    fitted(S)
    big, sizes, factorise = np.kron(S, np.eye(400)), [], lapack.dpotrf
    monkeypatch.setattr(lapack, "dpotrf", lambda M, **k: sizes.append(len(M)) or factorise(M, **k))
    tracemalloc.start()
    try:
        fit = fitted(big)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert fit.objective == pytest.approx(400 * 6.039352)
    assert peak < 1.3 * big.nbytes  # The variable's value is dense.
    assert max(sizes) < 256
