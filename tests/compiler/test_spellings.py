import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvxpen
from tests import spellings
from tests.clarabel import clarabel_value, violation

ALL = spellings.FAST + spellings.COMPOSITE + spellings.TRAPS


@pytest.mark.filterwarnings("ignore:Terms of shapes")
@pytest.mark.parametrize("solver", ["auto", "conic"])
@pytest.mark.parametrize("program", ALL, ids=lambda program: program.__name__)
def test_every_program_gets_clarabels_status_and_value(program, solver):
    expected = clarabel_value(program(np.random.default_rng(3)))
    problem = program(np.random.default_rng(3))
    solution = cvxpen.solve(problem, solver)
    assert solution.status == problem.status
    assert solution.status == spellings.EXPECTED_STATUS.get(program.__name__, cp.OPTIMAL)
    assert solution.value == problem.value == pytest.approx(expected, rel=2e-6, abs=1e-6)
    if solution.status == cp.OPTIMAL:
        assert problem.objective.value == pytest.approx(expected, rel=2e-6, abs=1e-6)
        assert violation(problem) < 1e-5
    if program in spellings.FAST and solver == "auto":
        assert solution.route == "fast"


rng = np.random.default_rng(0)
N, P = 30, 8
X = rng.standard_normal((N, P)) + 0.3
Y = X[:, :3] @ [1.5, -1.0, 0.7] + rng.standard_normal(N)
LABELS, W = (Y > 0.3) * 1.0, rng.uniform(0.5, 2, N)
GROUPS = [[0, 5], [1, 2, 3], [4], [6, 7]]


def rss(b):
    return cp.sum_squares(X @ b - Y)


def named_residual(b):
    r = cp.Variable(N)
    return cp.sum_squares(r) + 9 * cp.norm1(b), [r == Y - X @ b, b <= 1]


def balanced_residual(b):
    r = cp.Variable(N)
    return cp.sum_squares(r) + 9 * cp.norm1(b), [X @ b + 2 * r == Y]


def named_predictor(b):
    eta = cp.Variable(N)
    return cp.sum(cp.logistic(eta)) - LABELS @ eta + 2 * cp.norm1(b), [X @ b == eta]


def epigraph(b):
    t = cp.Variable(P)
    return rss(b) + 9 * cp.sum(t), [cp.abs(b) <= t]


def two_sided_epigraph(b):
    t = cp.Variable(P)
    return rss(b) + 9 * cp.sum(t), [-t <= b, b <= t]


def epigraphs_of_norms(b):
    ts = [cp.Variable(nonneg=True) for _ in GROUPS]
    return rss(b) + 12 * sum(ts), [cp.norm(b[g]) <= t for g, t in zip(GROUPS, ts)]


def consensus(b):
    z = cp.Variable(P)
    return rss(b) + 9 * cp.norm1(z), [z == b]


def latent_sum(b):
    u, v = cp.Variable(P), cp.Variable(P)
    return rss(b) + 14 * (cp.norm(u) + cp.norm(v)), [b == u + v, u[5:] == 0, v[:3] == 0]


def split(b):
    other = cp.Variable(P, nonneg=True)
    return rss(b - other) + 9 * cp.sum(b + other), [b >= 0]


def latent_by_matrix(b):
    return rss(np.eye(P)[:, [0, 1, 2, 3, 2, 3, 4, 5]] @ b) + 9 * (
        cp.norm(b[:4]) + cp.norm(b[4:])
    ), []


MORE = {
    "row by row": lambda b: (
        sum((X[i] @ b - Y[i]) ** 2 for i in range(N)) + 9 * sum(cp.abs(b)),
        [],
    ),
    "column by column": lambda b: (cp.sum_squares(sum(X[:, j] * b[j] for j in range(P)) - Y), []),
    "transposed": lambda b: (cp.sum_squares(b @ X.T - Y) + 9 * cp.norm1(b), []),
    "two blocks": lambda b: (
        cp.sum_squares(X[:, :3] @ b[:3] + X[:, 3:] @ b[3:] - Y) + cp.norm1(b),
        [],
    ),
    "two samples": lambda b: (rss(b) + cp.sum_squares(X[:9] @ b - Y[:9]) + 9 * cp.norm1(b), []),
    "some rows": lambda b: (cp.sum_squares((X @ b - Y)[::2]) + 9 * cp.norm1(b), []),
    "root weights": lambda b: (
        cp.sum_squares(cp.multiply(W * (W > 1), X @ b - Y)) + cp.norm1(b),
        [],
    ),
    "weighted form": lambda b: (cp.quad_form(X @ b - Y, np.diag(W)) + 9 * cp.norm1(b), []),
    "expanded": lambda b: (cp.sum_squares(X @ b) - 2 * Y @ (X @ b) + 9 * cp.norm1(b), []),
    "diagonal factors": lambda b: (rss(b) + 9 * cp.norm1(np.diag(W[:P]) @ b), []),
    "diagonal in a group": lambda b: (rss(b) + 9 * cp.norm(np.diag(W[:P]) @ b), []),
    "selection matrices": lambda b: (
        rss(b) + 9 * sum(cp.norm(np.eye(P)[g] @ b) for g in GROUPS),
        [],
    ),
    "stacked norms": lambda b: (
        rss(b) + W[:4] @ cp.hstack([9 * cp.norm(b[g]) for g in GROUPS]),
        [],
    ),
    "l1 of norms": lambda b: (
        rss(b) + 9 * cp.norm1(cp.hstack([cp.norm(b[g]) for g in GROUPS])),
        [],
    ),
    "masked norms": lambda b: (
        rss(b) + 9 * sum(cp.norm(cp.multiply(m, b)) for m in np.eye(2).repeat(4, 1)),
        [],
    ),
    "pos and neg": lambda b: (rss(b) + 9 * cp.sum(cp.pos(b) + 2 * cp.neg(b)), []),
    "maximum": lambda b: (rss(b) + 9 * cp.sum(cp.maximum(b, -b)), []),
    "ridge to a prior": lambda b: (rss(b) + 5 * cp.sum_squares(b - 1) + 9 * cp.norm1(b), []),
    "form as ridge": lambda b: (rss(b) + cp.quad_form(b, np.eye(P)) + 9 * cp.norm1(b), []),
    "denoising": lambda b: (cp.sum_squares(b - Y[:P]) + cp.norm1(b), []),
    "abs bound": lambda b: (rss(b) + cp.norm1(b), [cp.abs(b) <= 0.4]),
    "max bound": lambda b: (rss(b), [2 * cp.norm_inf(b) <= 0.8]),
    "scaled bounds": lambda b: (rss(b) + cp.norm1(b), [3 * b[:4] + 1 >= 0.5, -b[[0, 6]] >= -0.1]),
    "bounds by matrix": lambda b: (rss(b) + cp.norm1(b), [-np.eye(P) @ b <= 0]),
    "fixed entry": lambda b: (rss(b) + 9 * cp.norm1(b), [b[2] == -0.3, cp.NonNeg(b[1])]),
    "boxed groups": lambda b: (
        rss(b) + 9 * sum(cp.norm(b[g]) for g in GROUPS),
        [b <= 0.5, b[3] >= 0.1],
    ),
    "two logistics": lambda b: (
        LABELS @ cp.logistic(-X @ b) + (1 - LABELS) @ cp.logistic(X @ b) + cp.norm1(b),
        [],
    ),
    "signs in the data": lambda b: (
        cp.sum(cp.logistic((1 - 2 * LABELS)[:, None] * X @ b)) + cp.norm1(b),
        [],
    ),
} | {
    spelling.__name__: spelling
    for spelling in (
        named_residual,
        balanced_residual,
        named_predictor,
        epigraph,
        two_sided_epigraph,
        epigraphs_of_norms,
        consensus,
        latent_sum,
        split,
        latent_by_matrix,
    )
}


# Where a kink meets a constraint, the multipliers are not unique.
MANY_MULTIPLIERS = {"fixed entry", "bounds by matrix", "latent_sum", "epigraphs_of_norms"}


@pytest.mark.parametrize("name", MORE)
def test_other_spellings_are_fast_with_clarabels_value_and_duals(name):
    objective, constraints = MORE[name](cp.Variable(P))
    problem = cp.Problem(cp.Minimize(objective), constraints)
    expected = clarabel_value(problem)
    duals = [constraint.dual_value for constraint in constraints]
    assert cvxpen.certify(problem).ok
    solution = cvxpen.solve(problem, "fast", tol=1e-10)
    assert solution.value == pytest.approx(expected, rel=1e-7)
    assert problem.objective.value == pytest.approx(expected, rel=1e-7)
    assert violation(problem) < 1e-12
    for constraint, dual in zip(constraints, duals) if name not in MANY_MULTIPLIERS else ():
        assert_allclose(constraint.dual_value, dual, atol=2e-3)
    assert cvxpen.solve(problem, "conic").value == pytest.approx(expected, rel=1e-6)


def test_a_slack_epigraph_is_not_certified():
    b, t = cp.Variable(P), cp.Variable(P)
    problem = cp.Problem(cp.Minimize(rss(b) + 9 * cp.sum(t)), [cp.abs(b) <= t])
    cvxpen.solve(problem)
    t.value = np.abs(b.value) + 0.01
    assert cvxpen.certify(problem).gap == pytest.approx(9 * P * 0.01, rel=1e-3)
    t.value = np.abs(b.value) - 0.01
    assert cvxpen.certify(problem).infeasibility == pytest.approx(0.01)


def test_a_key_array_that_is_reused_keeps_its_meaning():
    b, mask, penalty = cp.Variable(P), np.zeros(P, bool), 0
    for group in GROUPS:
        mask[:] = np.isin(np.arange(P), group)
        penalty += cp.norm(b[mask])
    plain = cp.Problem(cp.Minimize(rss(b) + 9 * sum(cp.norm(b[g]) for g in GROUPS)))
    solution = cvxpen.solve(cp.Problem(cp.Minimize(rss(b) + 9 * penalty)), "fast")
    assert solution.value == pytest.approx(clarabel_value(plain))
