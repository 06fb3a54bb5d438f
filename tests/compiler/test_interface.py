import gc

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvxpen
from cvxpen.compiler.separable.penalty import Weights
from tests.clarabel import clarabel_value


@pytest.fixture
def lasso(base):
    X, y = base
    b, lam = cp.Variable(6, name="b"), cp.Parameter(nonneg=True, value=0.1, name="lam")
    return cp.Problem(cp.Minimize(cp.sum_squares(X @ b - y) / 80 + lam * cp.norm1(b))), b, lam


def unknown_to_every_solver(b):
    return cp.Problem(cp.Minimize(cp.sum_squares(b - 2) - cp.geo_mean(b)), [cp.norm(b, 3) <= 2])


def test_solving_by_method_writes_everything_back(lasso):
    problem, b, _ = lasso
    expected, coef = clarabel_value(problem), b.value
    b.value = None
    assert problem.solve(method="cvxpen", tol=1e-10) == problem.value == pytest.approx(expected)
    assert (problem.status, problem.solver_stats.solver_name) == ("optimal", "cvxpen: working set")
    assert_allclose(b.value, coef, atol=1e-6)
    assert np.array_equal(b.value == 0, np.abs(coef) < 1e-7)


def test_an_infeasible_solve_clears_old_values_and_duals():
    x, top = cp.Variable(2), cp.Parameter(value=2.0)
    problem = cp.Problem(cp.Maximize(-cp.sum_squares(x)), [x >= 1, x <= top])
    cvxpen.solve(problem)
    assert_allclose(problem.constraints[0].dual_value, 2)
    top.value = 0.0
    assert cvxpen.solve(problem).value == -np.inf
    assert (problem.status, x.value, problem.constraints[0].dual_value) == (
        "infeasible",
        None,
        None,
    )


def test_explain_names_the_terms_and_the_solver(lasso):
    text = cvxpen.explain(lasso[0])
    assert all(
        part in text for part in ("fast", "working set", "squared loss on 40 x 6", "l1 norm on 6")
    )


def test_what_no_fast_solver_knows_is_named_and_solved_by_cones():
    problem = unknown_to_every_solver(cp.Variable(3, name="b"))
    assert "conic" in cvxpen.explain(problem)
    with pytest.raises(cvxpen.UnsupportedError, match=r"geo_mean|GeoMean|norm"):
        cvxpen.solve(problem, "fast")
    solution = cvxpen.solve(problem)
    assert (solution.route, solution.certificate.kind) == ("conic", "kkt")
    assert solution.value == pytest.approx(clarabel_value(problem))


def test_a_misread_is_caught_by_the_probe(lasso, monkeypatch):
    def forgetful(self, terms, at, scale, shift, weights):
        self.l1[:, at[:-1]] += weights[:, :-1]  # the last coefficient is zero anyway

    problem, _, lam = lasso
    lam.value = 0.5
    monkeypatch.setattr(Weights, "_add_abs", forgetful)
    with pytest.warns(cvxpen.CompilerWarning, match="disagrees"):
        solution = cvxpen.solve(problem)
    assert (solution.route, solution.value) == ("conic", pytest.approx(clarabel_value(problem)))


@pytest.mark.parametrize("place", ["penalty", "loss", "bound", "twice"])
def test_a_path_matches_separate_solves_wherever_the_parameter_is(base, place):
    (X, y), b, lam = base, cp.Variable(6), cp.Parameter(nonneg=True)
    loss, l1 = cp.sum_squares(X @ b - y) / 80, cp.norm1(b)
    objective, constraints = {
        "penalty": (loss + (0.5 * lam + 0.01) * l1 + lam * cp.sum_squares(b) / 4, []),
        "loss": (lam * loss + 0.1 * l1, []),
        "bound": (loss + 0.1 * l1, [b <= lam]),
        "twice": (loss + lam * lam * l1, []),
    }[place]
    problem, values = cp.Problem(cp.Minimize(objective), constraints), [0.1, 1.5, 0.02, 0.1, 0.4]
    solutions = cvxpen.solve_path(problem, lam, values, "fast")
    assert (lam.value, problem.value) == (0.4, solutions[-1].value)
    for lam.value, solution in zip(values, solutions):
        assert solution.value == pytest.approx(clarabel_value(problem))
        assert_allclose(solution[b], b.value, atol=1e-4)


def test_cross_check_accepts_the_optimum_and_rejects_a_near_miss(lasso):
    problem, b, _ = lasso
    clarabel_value(problem)
    right, b.value = b.value, None
    assert cvxpen.cross_check(problem, {b: right}).ok
    wrong = cvxpen.cross_check(problem, {b: right + 0.01})
    assert not wrong.ok and "candidate" in wrong.failures[0]
    assert wrong.distances["candidate"] == pytest.approx(0.01, rel=1e-3)
    assert b.value is None


def test_certify_judges_anyones_values(lasso):
    problem, b, _ = lasso
    with pytest.raises(ValueError, match="b has no value"):
        cvxpen.certify(problem)
    optimum = clarabel_value(problem)
    assert cvxpen.certify(problem).ok
    b.value = np.zeros(6)
    certificate = cvxpen.certify(problem)
    assert not certificate.ok and "duality gap" in certificate.failures[0]
    assert certificate.gap == pytest.approx(problem.objective.value - optimum)


def test_an_infeasible_point_is_not_certified(base):
    (X, y), b = base, cp.Variable(6)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(X @ b - y)), [b >= 0])
    cvxpen.solve(problem)
    b.value = np.where(b.value == 0, -0.05, b.value)
    certificate = cvxpen.certify(problem)
    assert not certificate.ok and certificate.infeasibility == pytest.approx(0.05)


@pytest.mark.parametrize("solver", ["fast", "conic"])
def test_an_unfinished_solve_warns_and_is_not_optimal(solver):
    rng = np.random.default_rng(0)
    X, b = rng.standard_normal((60, 900)), cp.Variable(900)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(X @ b - X[:, :9].sum(1)) + cp.norm1(b)))
    with pytest.warns(cvxpen.ConvergenceWarning, match="max_iter"):
        solution = cvxpen.solve(problem, solver, max_iter=1)
    assert solution.status == problem.status == cp.USER_LIMIT
    assert solution.certificate.gap >= solution.value - cvxpen.solve(problem).value > 0


b, sign = cp.Variable(3, name="b"), cp.Parameter(name="lam", value=1.0)
BAD = {
    "minimizes .* concave": lambda: cp.Problem(cp.Minimize(-cp.norm1(b))),
    "is a weight negative": lambda: cp.Problem(cp.Minimize(cp.sum_squares(b) - 0.1 * cp.norm1(b))),
    "declare lam with nonneg": lambda: cp.Problem(cp.Minimize(sign * cp.norm1(b))),
    "constraint .* not convex": lambda: cp.Problem(cp.Minimize(cp.sum(b)), [cp.norm(b) >= 1]),
    "integer": lambda: cp.Problem(cp.Minimize(cp.sum_squares(cp.Variable(2, integer=True)))),
    r"NaN at \[0, 1\]": lambda: cp.Problem(
        cp.Minimize(cp.sum_squares(np.array([[1, np.nan, 0]] * 2) @ b))
    ),
    "infinite": lambda: cp.Problem(cp.Minimize(cp.sum_squares(b - np.array([0, np.inf, 0])))),
    "not positive semidefinite": lambda: cp.Problem(
        cp.Minimize(cp.quad_form(b, 1 - np.eye(3), assume_PSD=True))
    ),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_problems_are_refused_with_the_cause(message):
    with pytest.raises(ValueError, match=message):
        cvxpen.solve(BAD[message]())


@pytest.mark.parametrize(
    ("option", "value"),
    [("tol", 0), ("tol", np.nan), ("max_iter", 0), ("max_time", -1), ("solver", "quick")],
)
def test_bad_options_are_named(lasso, option, value):
    with pytest.raises(ValueError, match=option):
        cvxpen.solve(lasso[0], **{option: value})


def test_a_column_minus_a_vector_warns_with_both_shapes(base):
    (X, y), b = base, cp.Variable(6)
    with pytest.warns(cvxpen.CompilerWarning, match=r"\(40, 1\) and \(40,\)"):
        cvxpen.solve(cp.Problem(cp.Minimize(cp.sum_squares(y[:, None] - X @ b))))


def test_a_long_sum_of_norms_gives_exact_zeros():
    target, b = np.tile([3.0, 4.0, 0.3, 0.4], 1000), cp.Variable(4000)
    norms = sum(cp.norm(b[j : j + 2]) for j in range(0, 4000, 2))
    cvxpen.solve(cp.Problem(cp.Minimize(cp.sum_squares(b - target) / 2 + norms)), "fast", tol=1e-12)
    assert_allclose(b.value, np.tile([2.4, 3.2, 0, 0], 1000), rtol=1e-9)  # length 5 shrinks to 4


@pytest.mark.parametrize("collecting", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was(collecting):
    x = cp.Variable(2)
    (gc.enable if collecting else gc.disable)()
    try:
        cvxpen.explain(cp.Problem(cp.Minimize(cp.sum_squares(x - 1) + cp.norm1(x))))
        assert gc.isenabled() == collecting
        with pytest.raises(cvxpen.NotConvexError):
            cvxpen.explain(cp.Problem(cp.Maximize(cp.norm1(x))))
        assert gc.isenabled() == collecting
    finally:
        gc.enable()
