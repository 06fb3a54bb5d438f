import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import cvxpen
from cvxpen.solvers.composite import path
from tests import spellings
from tests.composite_problems import CONSTRAINTS, LOSSES, PENALTIES, clarabel_value, declare


def check(problem, expected, solver="fast"):
    solution = cvxpen.solve(problem, solver)
    certificate = solution.certificate
    assert solution.status == "optimal"
    assert solution.value == pytest.approx(expected, abs=2e-6 * certificate.scale + 1e-8)
    assert problem.objective.value == pytest.approx(solution.value, abs=1e-9)
    assert all(np.max(c.violation()) < 1e-5 for c in problem.constraints)
    if certificate.gap is not None:
        assert solution.value - expected <= certificate.gap + 1e-7
    return solution


@pytest.mark.parametrize("program", spellings.COMPOSITE)
@pytest.mark.parametrize("seed", [0, 1])
def test_composite_programs_reach_clarabels_value(program, seed):
    problem = program(np.random.default_rng(seed))
    solution = check(problem, problem.solve(cp.CLARABEL))
    assert solution.certificate.kind == ("kkt" if "glasso" in program.__name__ else "gap")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    loss=st.sampled_from(list(LOSSES)),
    penalties=st.lists(st.sampled_from(list(PENALTIES)), min_size=1, max_size=2),
    constraint=st.just("none") | st.sampled_from(list(CONSTRAINTS)),
    shape=st.sampled_from([(40, 12), (15, 24)]),
    intercept=st.booleans(),
)
def test_random_problems_reach_clarabels_value(seed, loss, penalties, constraint, shape, intercept):
    problem = declare(seed, loss, penalties, constraint, *shape, intercept)
    expected = clarabel_value(problem)
    assume(expected is not None)
    check(problem, expected, "auto")


@pytest.mark.parametrize(
    ("loss", "penalty", "constraint"),
    [
        ("squared", "tv", "none"),
        ("logistic", "top k", "signs"),
        ("squared", "linf groups", "l1 ball"),
        ("quantile", "l1", "sum"),
        ("root", "groups", "none"),
        ("squared", "roughness", "simplex"),
    ],
)
def test_working_sets_miss_nothing(loss, penalty, constraint):
    problem = declare(3, loss, [penalty], constraint, 30, 400, True)
    check(problem, problem.solve(cp.CLARABEL))


@pytest.mark.parametrize("penalty", ["trend", "overlap"])
def test_wide_data_are_kept_out_of_the_factorisation(penalty):
    rng, b = np.random.default_rng(0), cp.Variable(1300)
    X, y = rng.standard_normal((10, 1300)), rng.standard_normal(10)
    windows = b[np.arange(0, 1297, 2)[:, None] + np.arange(4)]
    rough = cp.norm1(cp.diff(b, 2)) if penalty == "trend" else cp.sum(cp.norm(windows, axis=1))
    problem = cp.Problem(cp.Minimize(cp.sum_squares(X @ b - y) + 3 * rough + cp.sum_squares(b)))
    check(problem, problem.solve(cp.CLARABEL))


@pytest.mark.parametrize(
    ("penalties", "constraint", "solver"),
    [
        (["tv", "l1"], "box", "proximal gradient"),
        (["strided tv", "slope"], "none", "proximal gradient"),
        (["slope"], "none", "active set"),
        (["scaled tv"], "none", "proximal gradient"),
        (["nested", "l1"], "signs", "proximal gradient"),
        (["linf pairs", "linf groups"], "none", "proximal gradient"),
        (["scaled groups", "linf pairs"], "none", "splitting"),
        (["top k", "roughness"], "none", "active set"),
        (["nuclear"], "none", "proximal gradient"),
        (["tv"], "l1 ball", "proximal gradient"),
        (["ridge"], "simplex", "proximal gradient"),
        (["tv", "weighted l1"], "none", "interior point"),
        (["sums"], "none", "interior point"),
        (["overlap"], "none", "splitting"),
        (["tv", "groups"], "none", "splitting"),
        (["nuclear", "l1"], "none", "splitting"),
    ],
)
def test_proxes_are_composed_only_where_that_is_a_theorem(penalties, constraint, solver):
    problem = declare(0, "squared", penalties, constraint, 40, 12, True)
    assert f"Solver: {solver}, because" in cvxpen.explain(problem)
    assert check(problem, problem.solve(cp.CLARABEL)).solver == solver


# Under the positive l1 ball, the multipliers of the zeros are not unique.
@pytest.mark.parametrize("constraint", sorted(CONSTRAINTS.keys() - {"none", "positive l1 ball"}))
def test_multipliers_are_clarabels(constraint):
    problem = declare(2, "squared", ["roughness"], constraint, 40, 12, True)
    clarabel_value(problem)
    expected = [np.copy(c.dual_value) for c in problem.constraints]
    cvxpen.solve(problem, "fast", tol=1e-11)
    for c, multiplier in zip(problem.constraints, expected):
        assert np.shape(c.dual_value) == c.shape
        assert_allclose(c.dual_value, multiplier.reshape(c.shape), atol=2e-4)


@pytest.mark.parametrize("shape", [(12, 40), (90, 30), (20, 300)])
@pytest.mark.parametrize("l1", [0.0, 0.4])
def test_pivots_follow_a_path_through_copied_and_empty_columns(shape, l1):
    rng, (n, p) = np.random.default_rng(0), shape
    X = rng.standard_normal(shape) + rng.standard_normal((n, 1))
    X[:, 1], X[:, 2], X[:, 3] = X[:, 0], -X[:, 0], 0.0
    y, b, b0 = X[:, :8].sum(axis=1) + rng.standard_normal(n), cp.Variable(p), cp.Variable()
    lam, lams = cp.Parameter(nonneg=True), n * np.geomspace(5, 0.01, 13)
    penalty = cp.dotsort(cp.abs(b), (np.arange(p) < 5) + l1)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(X @ b + b0 - y) + lam * penalty))
    solutions = cvxpen.solve_path(problem, lam, lams, "fast", tol=1e-9)
    assert {(s.solver, s.status) for s in solutions} == {("active set", "optimal")}
    for lam.value, solution in zip(lams[::4], solutions[::4]):
        assert solution.value == pytest.approx(problem.solve(cp.CLARABEL), rel=1e-6)


def test_ill_conditioned_fused_problems_take_few_iterations():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 50)) * np.geomspace(1, 1e-4, 50) @ rng.standard_normal((50, 50))
    model = cvxpen.regression(X, rng.standard_normal(60), penalty=lambda b: cp.tv(b) + cp.norm1(b))
    path = model.path(np.geomspace(1e-2, 1e-6, 20), solver="fast")
    assert all(fit.certificate.ok and fit.iterations < 500 for fit in path)


@pytest.mark.parametrize(
    "loss",
    [
        lambda fit, y: cp.norm1(fit - y),
        lambda fit, y: cp.norm(fit - y),
        lambda fit, y: cp.sum(cp.pos(1 - cp.multiply(np.sign(y), fit))),
    ],
    ids=["absolute", "root", "hinge"],
)
def test_an_intercept_takes_up_large_means_in_a_loss_that_is_not_smooth(loss):
    rng, b, b0 = np.random.default_rng(0), cp.Variable(6), cp.Variable()
    X, means = rng.integers(-9, 9, (40, 6)), 1e8 * np.array([1, 0, -3, 2, 0, 1])
    y = X[:, 0] - X[:, 1] + 5 * rng.standard_normal(40)
    expected = cp.Problem(cp.Minimize(loss(X @ b + b0, y) + cp.norm1(b))).solve(cp.CLARABEL)
    problem = cp.Problem(cp.Minimize(loss((X + means) @ b + b0, y) + cp.norm1(b)))
    assert cvxpen.solve(problem, "fast").status == "optimal"
    assert problem.objective.value == pytest.approx(expected, rel=3e-6)


def test_total_variation_fuses_and_zeroes_exactly():
    x, y = cp.Variable(5), np.array([4.0, 3.0, 0.2, -0.1, 0.1])
    cvxpen.solve(cp.Problem(cp.Minimize(cp.sum_squares(x - y) / 2 + 2 * cp.tv(x) + cp.norm1(x))))
    # By hand: the levels 3.5 - 2/2 and (0.2 + 2)/3, then soft-thresholded by one.
    assert x.value[0] == x.value[1] == pytest.approx(1.5, abs=1e-6)
    assert not x.value[2:].any()


def test_total_variation_on_a_networkx_graph():
    import networkx as nx

    graph = nx.grid_2d_graph(15, 15)
    y = np.array([i > 6 for i, _ in graph]) + np.random.default_rng(0).normal(0, 0.3, 225)
    x, differences = cp.Variable(225), nx.incidence_matrix(graph, oriented=True).T
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x - y) + cp.norm1(differences @ x)))
    assert check(problem, problem.solve(cp.CLARABEL)).certificate.kind == "gap"


@pytest.mark.parametrize("penalty", ["tv", "trend", "overlap", "slope"])
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-5, 1e4), (1e5, 1e-4)])
def test_units_do_not_matter(penalty, x_unit, y_unit):
    rng = np.random.default_rng(0)
    X, y, b = rng.standard_normal((30, 12)), rng.standard_normal(30), cp.Variable(12)
    norm = PENALTIES[penalty](b, rng)
    expected = cp.Problem(cp.Minimize(cp.sum_squares(X @ b - y) + 3 * norm)).solve(cp.CLARABEL)
    objective = cp.sum_squares(x_unit * X @ b - y_unit * y) + 3 * x_unit * y_unit * norm
    solution = cvxpen.solve(cp.Problem(cp.Minimize(objective)), "fast")
    assert solution.status == "optimal"
    assert solution.value == pytest.approx(expected * y_unit**2, rel=2e-6)


def test_a_sparse_design_gives_the_dense_answer():
    rng = np.random.default_rng(0)
    X = sp.random_array((150, 600), density=0.02, rng=rng, format="csr")
    y = X[:, :40].sum(axis=1) + rng.normal(0, 0.1, 150)
    fits = [
        cvxpen.regression(data, y, penalty=lambda b: cp.tv(b) + cp.norm1(b), lam=1e-3).solve()
        for data in (X, X.toarray())
    ]
    assert fits[0].objective == pytest.approx(fits[1].objective, rel=2e-6)


@pytest.mark.parametrize("program", spellings.COMPOSITE)
def test_certificates_say_no_to_a_point_that_is_not_optimal(program):
    problem = program(np.random.default_rng(0))
    best = problem.solve(cp.CLARABEL)
    assert cvxpen.certify(problem).ok
    for variable in problem.variables():
        variable.value = 0.97 * variable.value
    certificate = cvxpen.certify(problem)
    assert not certificate.ok
    if program is spellings.simplex_least_squares:
        assert certificate.failures[0].startswith("constraint violation 3.00e-02")
    elif certificate.gap is not None:
        assert certificate.gap == pytest.approx(problem.objective.value - best, rel=1e-2)


def test_a_point_at_rounding_level_excuses_nothing():
    problem = declare(94, "squared", ["weighted tv"], "l1 ball", 40, 12, False)
    problem.variables()[0].value = np.full(12, 1e-19)
    assert not cvxpen.certify(problem).ok


@pytest.mark.parametrize(
    "program", [spellings.slope, spellings.hinge_lasso, spellings.trend_filter]
)
def test_an_unfinished_solve_warns_and_its_gap_is_true(program):
    problem = program(np.random.default_rng(0))
    best = problem.solve(cp.CLARABEL)
    with pytest.warns(cvxpen.ConvergenceWarning, match="max_iter"):
        solution = cvxpen.solve(problem, max_iter=2)
    assert solution.status == "user_limit"
    assert 1e-6 < solution.value - best <= (solution.certificate.gap or np.inf)


def test_no_time_gives_no_claim():
    with pytest.warns(cvxpen.ConvergenceWarning, match="max_time"):
        solution = cvxpen.solve(spellings.overlapping_norms(np.random.default_rng(0)), max_time=0)
    assert (solution.status, solution.iterations) == ("user_limit", 0)


def test_a_stalled_solve_is_handed_to_the_conic_route(monkeypatch):
    monkeypatch.setattr(path, "_PATIENCE", 1)
    problem = spellings.overlapping_norms(np.random.default_rng(0))
    monkeypatch.setattr(path, "_MOST_ROUNDS", 2)
    assert check(problem, problem.solve(cp.CLARABEL), "auto").route == "conic"
    with pytest.warns(cvxpen.ConvergenceWarning, match="stalled"):
        assert cvxpen.solve(problem, "fast").status == "optimal_inaccurate"


def test_problems_without_an_optimum_are_proved_so():
    x = cp.Variable(4)
    fit = cp.Minimize(cp.sum_squares(x - 1) + cp.tv(x))
    assert cvxpen.solve(cp.Problem(fit, [cp.sum(x) == -1, x >= 0])).status == "infeasible"
    assert cvxpen.solve(cp.Problem(fit, [cp.norm(x) <= 1, cp.sum(x) >= 3])).status == "infeasible"
    assert cvxpen.solve(cp.Problem(fit, [x <= -1, x >= 0])).status == "infeasible"
    assert cvxpen.solve(cp.Problem(cp.Minimize(cp.tv(x) + cp.sum(x)))).status == "unbounded"
    tilted = cp.square(x[0] - x[1]) + cp.tv(x) + x[0]
    assert cvxpen.solve(cp.Problem(cp.Minimize(tilted))).status == "unbounded"


def test_the_conic_route_gets_exact_zeros_and_a_gap():
    problem = spellings.fused_lasso(np.random.default_rng(0))
    (b,), fast = problem.variables(), cvxpen.solve(problem, tol=1e-10)
    conic = cvxpen.solve(problem, "conic")
    assert (conic.route, conic.solver, conic.certificate.kind) == ("conic", "Clarabel", "gap")
    assert (fast[b] == 0).any()
    assert np.array_equal(conic[b] == 0, fast[b] == 0)
