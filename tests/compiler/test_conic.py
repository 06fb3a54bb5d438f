import os
import signal

import clarabel
import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvxpen
from cvxpen.certificates.cones import ConeProgram, certify_cones
from cvxpen.compiler import cone_size
from cvxpen.compiler.conic import ConicProgram
from cvxpen.dsl.private import ConeData
from cvxpen.solvers.settings import Settings
from tests import spellings


def data(n, p):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p)) + 2
    return X, X[:, 0] - X[:, 1] + rng.standard_normal(n)


def check(problem, note=""):
    expected = problem.solve(cp.CLARABEL)
    multipliers = [np.copy(c.dual_value) for c in problem.constraints]
    assert note in cvxpen.explain(problem)
    solution = cvxpen.solve(problem)
    assert (solution.route, solution.status) == ("conic", "optimal")
    assert solution.value == pytest.approx(expected, rel=1e-6)
    for constraint, multiplier in zip(problem.constraints, multipliers):
        assert_allclose(constraint.dual_value, multiplier, atol=1e-3)
    return solution


@pytest.mark.parametrize("sense", [cp.Minimize, lambda e: cp.Maximize(-e)])
def test_tall_least_squares_is_reduced_first(sense):
    (X, y), b, b0 = data(900, 6), cp.Variable(6), cp.Variable()
    objective = cp.sum_squares(X @ b + b0 - y) / 900 - 0.1 * cp.sum(cp.log(b + 1)) + 5
    check(cp.Problem(sense(objective), [b <= 0.5]), "reduced from 900 rows to 8")


def test_a_square_that_is_also_used_inside_another_atom_is_not_counted_twice():
    (X, y), b = data(900, 6), cp.Variable(6)
    loss = cp.sum_squares((X @ b - y) / 30)
    check(cp.Problem(cp.Minimize(loss + cp.abs(loss) + cp.max(b))))


def test_many_norms_are_joined():
    (X, y), b, lam = data(20, 60), cp.Variable(60), cp.Parameter(nonneg=True, value=2.0)
    norms = sum((1 + j % 3) * cp.norm(b[j : j + 2 + j % 3] - 0.1) for j in range(0, 56, 2))
    problem = cp.Problem(cp.Minimize(cp.sum_squares(X @ b - y) + lam * norms + cp.pnorm(b, 3)))
    check(problem, "28 norms joined")
    for solution, value in zip(cvxpen.solve_path(problem, lam, [0.5, 3.0]), [0.5, 3.0]):
        lam.value = value
        assert solution.value == pytest.approx(problem.solve(cp.CLARABEL), rel=1e-6)


def test_a_large_semidefinite_cone_goes_to_scs():
    target = np.random.default_rng(0).standard_normal((30, 30))
    target, T = target + target.T, cp.Variable((30, 30), symmetric=True)
    objective = cp.sum_squares(T - target) / 2 + 1e-3 * cp.lambda_max(T)
    problem = cp.Problem(cp.Minimize(objective), [T[0, 0] <= np.inf])
    assert "Solver: SCS" in cvxpen.explain(problem)
    solution = cvxpen.solve(problem)
    # Only the largest eigenvalue moves, by the weight.
    assert (solution.solver, solution.status) == ("SCS", "optimal")
    assert solution.value == pytest.approx(1e-3 * np.linalg.eigvalsh(target)[-1] - 5e-7, rel=1e-5)


def test_a_problem_too_large_for_memory_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr(cone_size, "machine_memory", lambda: 64e9)
    B = cp.Variable((4000, 250))
    objective = cp.sum_squares(np.ones((4000, 4000)) @ B - 1) + cp.max(B)
    with pytest.raises(MemoryError, match=r"4,0\d\d,\d{3},\d{3} non-zeros.*GB.*cvxpen\.Penalty"):
        cvxpen.solve(cp.Problem(cp.Minimize(objective)))


def test_a_dense_semidefinite_block_counts_against_clarabel_only(monkeypatch):
    monkeypatch.setattr(cone_size, "machine_memory", lambda: 16e9)
    problem = cp.Problem(cp.Maximize(cp.log_det(cp.Variable((320, 320), symmetric=True))))
    assert cone_size.measure(problem).solvers() == ["SCS"]


@pytest.mark.parametrize("program", [spellings.lasso_wide, spellings.lasso_sparse_design])
def test_the_estimate_is_close_to_the_size(program):
    problem = program(np.random.default_rng(0), 3)
    assert 0.8 < cone_size.measure(problem).entries / ConeData(problem).A.nnz < 1.5


def test_the_cone_certificate_says_no():
    x = cp.Variable()
    found = ConeData(cp.Problem(cp.Minimize(x), [x >= 1]))
    program = ConeProgram(found.P, found.q, found.A, found.b, found.dims)
    verdicts = [
        certify_cones(program, *np.array([[x], [s], [z]]), 1e-6).ok
        for x, s, z in [(1, 0, 1), (1.1, 0.1, 1), (1, 0, 0.9), (0.9, -0.1, 1), (1, np.nan, 1)]
    ]
    assert verdicts == [True, False, False, False, False]


def test_an_outside_answer_is_judged_on_the_conic_route():
    problem = spellings.induced_matrix_norm(np.random.default_rng(0))
    problem.solve(cp.CLARABEL)
    assert cvxpen.certify(problem).ok
    problem.variables()[0].value *= 0.99
    assert cvxpen.certify(problem).failures[0].startswith("KKT residual")


def test_no_point_of_an_unbounded_problem_is_certified():
    x = cp.Variable(2, value=np.zeros(2))
    assert not cvxpen.certify(cp.Problem(cp.Minimize(cp.max(x)))).ok


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_stops_clarabel_at_its_next_iteration(monkeypatch):
    real, iterations = clarabel.DefaultSolver, []

    class Interrupted:
        def __init__(self, *arguments):
            self.solver = real(*arguments)
            self.set_termination_callback = self.solver.set_termination_callback

        def solve(self):
            signal.raise_signal(signal.SIGINT)
            iterations.append((found := self.solver.solve()).iterations)
            return found

    monkeypatch.setattr(clarabel, "DefaultSolver", Interrupted)
    with pytest.raises(KeyboardInterrupt):
        ConicProgram(spellings.slope(np.random.default_rng(0)), None).solve(np.zeros(1), Settings())
    assert iterations == [0]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
