import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvxpen
from cvxpen.compiler.log_det.objective import Objective
from tests import spellings
from tests.graphs import INDEFINITE, correlation

P = 5
S = correlation(0, 30, P)
EYE, OFF = np.eye(P), 1 - np.eye(P)
UNEVEN = np.random.default_rng(0).uniform(0.02, 0.3, (P, P))
MASK = np.abs(np.subtract.outer(np.arange(P), np.arange(P))) == 1


def loss(T):
    return cp.trace(S @ T) - cp.log_det(T)


def penalised(T):
    return loss(T) + 0.1 * cp.norm1(T)


def pairs(T):
    return sum(cp.abs(T[i, j]) for i in range(P) for j in range(P) if i != j)


# Each gives an objective to minimise, then its constraints.
ANY_VARIABLE = {
    "no penalty": lambda T: [loss(T)],
    "no data": lambda T: [cp.norm1(T) - cp.log_det(T)],
    "minus the diagonal": lambda T: [loss(T) + 0.1 * cp.sum(cp.abs(T - cp.diag(cp.diag(T))))],
    "minus the trace": lambda T: [loss(T) + 0.1 * (cp.norm1(T) - cp.sum(cp.diag(T)))],
    "double loop": lambda T: [loss(T) + 0.1 * pairs(T)],
    "weights outside": lambda T: [loss(T) + cp.sum(cp.multiply(UNEVEN + UNEVEN.T, cp.abs(T)))],
    "negative weights inside": lambda T: [loss(T) + cp.pnorm(cp.multiply(-0.1 * OFF, T), 1)],
    "likelihood": lambda T: [15 * (cp.trace(T @ S) - cp.log_det(T)) + 2 * cp.norm1(T) + 7],
    "vdot": lambda T: [cp.vdot(S, T) - cp.log_det(T.T) + cp.norm(cp.vec(T, order="F"), 1) / 10],
    "multiple": lambda T: [cp.trace(S @ T) - cp.log_det(3 * T) + 0.1 * cp.norm1(T)],
    "symmetrised": lambda T: [cp.trace(S @ T) - cp.log_det((T + T.T) / 2) + 0.1 * cp.norm1(T)],
    "slack floor": lambda T: [penalised(T), T >> 1e-6 * EYE],
    "said to be symmetric": lambda T: [penalised(T), T == T.T, T >> 0],
    "masked zeros": lambda T: [penalised(T), cp.multiply(2 * MASK, T) == 0],
    "indexed zeros": lambda T: [loss(T), T[MASK] == 0],
}
SYMMETRIC_ONLY = {
    "uneven weights": lambda T: [loss(T) + cp.sum(cp.multiply(UNEVEN, cp.abs(T)))],
    "uneven data": lambda T: [penalised(T) + cp.sum(cp.multiply(UNEVEN, T))],
    "upper triangle": lambda T: [loss(T) + 0.2 * cp.norm1(cp.upper_tri(T))],
    "one-sided zero": lambda T: [penalised(T), T[0, 1] == 0],
}
NEAR_MISSES = {
    "binding floor": lambda T: [penalised(T), T >> 0.8 * EYE],
    "ceiling": lambda T: [penalised(T), T << EYE],
    "fixed entry": lambda T: [penalised(T), T[0, 1] == 0.2],
    "signs": lambda T: [penalised(T), T >= 0],
    "ridge": lambda T: [penalised(T) + cp.sum_squares(T)],
    "induced norm": lambda T: [loss(T) + 0.3 * cp.norm(cp.multiply(OFF, T), 1)],
    "target": lambda T: [loss(T) + 0.1 * cp.norm1(T - 0.2)],
    "shifted": lambda T: [cp.trace(S @ T) - cp.log_det(T + EYE) + 0.1 * cp.norm1(T)],
    "entrywise multiple": lambda T: [penalised(T) - cp.log_det(cp.multiply(1 + EYE, T))],
    "corner": lambda T: [penalised(T) - cp.log_det(T[:2, :2])],
}


def declare(spelling, **attributes):
    T = cp.Variable((P, P), **attributes)
    objective, *constraints = spelling(T)
    return cp.Problem(cp.Minimize(objective), constraints), T


def check(problem, route):
    expected = problem.solve(cp.CLARABEL)
    solution = cvxpen.solve(problem, tol=1e-9 if route == "fast" else 1e-6)
    assert (solution.solver == "graphical", problem.status) == (route == "fast", "optimal")
    assert problem.value == pytest.approx(expected, abs=1e-5)
    assert problem.objective.value == pytest.approx(problem.value, abs=1e-10)
    assert all(np.max(c.violation()) < 1e-6 for c in problem.constraints)


@pytest.mark.parametrize("attributes", [{}, {"symmetric": True}, {"PSD": True}])
@pytest.mark.parametrize("name", ANY_VARIABLE)
def test_spellings_take_the_fast_route(name, attributes):
    check(declare(ANY_VARIABLE[name], **attributes)[0], "fast")


@pytest.mark.parametrize("name", SYMMETRIC_ONLY)
def test_asymmetric_data_are_averaged_only_for_a_symmetric_variable(name):
    check(declare(SYMMETRIC_ONLY[name], symmetric=True)[0], "fast")
    assert "Solver: graphical" not in cvxpen.explain(declare(SYMMETRIC_ONLY[name])[0])


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_near_misses_are_solved_as_written(name):
    check(declare(NEAR_MISSES[name], symmetric=True)[0], "general")


@pytest.mark.parametrize(
    ("program", "route"),
    [
        (spellings.glasso_maximize, "fast"),
        (spellings.glasso_masked, "fast"),
        (spellings.asymmetric_weights, "fast"),
        (spellings.latent_variable_glasso, "general"),
        (spellings.joint_glasso_fused, "general"),
    ],
)
def test_programs_from_public_code(program, route):
    check(program(np.random.default_rng(0)), route)


def test_a_misreading_is_caught_by_the_probe(monkeypatch):
    weights = Objective._l1_weights
    monkeypatch.setattr(Objective, "_l1_weights", lambda *given: weights(*given) * OFF.ravel())
    with pytest.warns(cvxpen.CompilerWarning, match="disagrees"):
        check(declare(lambda T: [penalised(T)], symmetric=True)[0], "conic")


@pytest.mark.parametrize(
    ("attributes", "constraint"),
    [
        ({"symmetric": True}, lambda T: T[0, 1] == 0),
        ({"PSD": True}, lambda T: -2 * T[[0, 2], [1, 1]] == 0),
        ({}, lambda T: T[MASK] == 0),
    ],
)
def test_multipliers_of_forced_zeros_are_those_of_cvxpy(attributes, constraint):
    problem, _ = declare(lambda T: [3 * loss(T), constraint(T), T >> 0], **attributes)
    problem.solve(cp.CLARABEL)
    expected = [np.copy(c.dual_value) for c in problem.constraints]
    cvxpen.solve(problem, "fast", tol=1e-12)
    for c, dual in zip(problem.constraints, expected):
        assert_allclose(c.dual_value, dual, atol=1e-3, strict=True)


def test_a_path_is_the_same_as_separate_solves():
    lam, lams = cp.Parameter(nonneg=True), [0.05, 0.4, 0.2]
    spelling = lambda T: [loss(T) + lam * (cp.norm1(T) - cp.trace(T)) + 0.01 * cp.norm1(T)]  # noqa: E731
    problem, _ = declare(spelling, symmetric=True)
    for value, solution in zip(lams, cvxpen.solve_path(problem, lam, lams, "fast", tol=1e-10)):
        lam.value = value
        assert solution.value == pytest.approx(problem.solve(cp.CLARABEL), abs=1e-6)


@pytest.mark.parametrize("pull", [0 * EYE, EYE, EYE + 0.2 * MASK])
def test_a_fine_path_follows_every_term_that_moves(pull):
    lam, lams = cp.Parameter(nonneg=True), np.geomspace(0.4, 0.01, 50)
    spelling = lambda T: [loss(T) + lam * (cp.norm1(T) + cp.vdot(pull, T)), T[0, 1] == 0]  # noqa: E731
    problem, _ = declare(spelling, symmetric=True)
    path = cvxpen.solve_path(problem, lam, lams, "fast")
    for k in range(4, 50, 9):
        lam.value = lams[k]
        assert path[k].value == pytest.approx(problem.solve(cp.CLARABEL), abs=1e-6)


def test_anyones_answer_gets_its_true_gap():
    problem, T = declare(lambda T: [4 * penalised(T)], symmetric=True)
    best = problem.solve(cp.CLARABEL)
    assert cvxpen.certify(problem).ok
    T.value = T.value + 0.01
    certificate = cvxpen.certify(problem)
    assert not certificate.ok
    assert certificate.gap == pytest.approx(problem.objective.value - best, abs=1e-6)


def test_asymmetry_in_a_plain_variable_counts_towards_the_gap():
    problem, T = declare(lambda T: [penalised(T)])
    best = cvxpen.solve(problem, tol=1e-12).value
    T.value = T.value + np.triu(OFF) - np.tril(OFF)
    assert cvxpen.certify(problem).gap == pytest.approx(problem.objective.value - best)


@pytest.mark.parametrize("constraint", [lambda T: T[0, 1] == 0, lambda T: T >> 0.8 * EYE])
def test_an_answer_that_breaks_a_constraint_is_refused(constraint):
    problem, T = declare(lambda T: [penalised(T)], symmetric=True)
    cvxpen.solve(problem)
    certificate = cvxpen.certify(cp.Problem(problem.objective, [constraint(T)]))
    assert certificate.infeasibility > 0.01
    assert not certificate.ok


def test_the_answer_to_a_binding_floor_is_certified():
    problem, _ = declare(NEAR_MISSES["binding floor"], symmetric=True)
    problem.solve(cp.CLARABEL)
    assert cvxpen.certify(problem).ok


def test_the_conic_route_gets_exact_zeros_and_a_gap():
    problem, T = declare(lambda T: [loss(T) + 0.3 * cp.norm1(T)], PSD=True)
    fast, conic = cvxpen.solve(problem, tol=1e-12), cvxpen.solve(problem, "conic")
    assert (conic.route, conic.status, conic.certificate.kind) == ("conic", "optimal", "gap")
    assert (fast[T] == 0).any()
    assert np.array_equal(conic[T] == 0, fast[T] == 0)
    assert cvxpen.cross_check(problem).ok


def test_an_unbounded_problem_says_why():
    T = cp.Variable((3, 3), symmetric=True)
    problem = cp.Problem(cp.Maximize(cp.log_det(T) - cp.trace(INDEFINITE @ T)))
    with pytest.raises(cvxpen.NoOptimumError, match="not positive semidefinite"):
        cvxpen.solve(problem)


def test_explain_lists_the_terms():
    spelling = lambda T: [loss(T) + 0.1 * pairs(T), T[0, 1] == 0]  # noqa: E731
    text = cvxpen.explain(declare(spelling, symmetric=True)[0])
    assert all(part in text for part in ["graphical", "diagonal free", "1 pair forced to zero"])
