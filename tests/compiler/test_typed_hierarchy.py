import cvxpy as cp
import numpy as np
import pytest

import cvxpen
from tests import interactions as oracle
from tests import spellings

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")

X, y = oracle.simulate(0, 40, 4)
X = X / X.std(axis=0)
n, p = X.shape
PRODUCTS = (X[:, :, None] * X[:, None]).reshape(n, -1)


def typed(
    form="split",
    strong="constraint",
    hollow=True,
    intercept=True,
    Z=PRODUCTS / 2,
    costs=0.5,
    rows=lambda T: cp.norm1(T, axis=1),
    loss=lambda eta: cp.sum_squares(y - eta) / (2 * n),
    more=lambda beta, T: [],
    extra=lambda beta, T: 0,
    lam=0.1,
):
    T = cp.Variable((p, p), symmetric=strong == "attribute", name="T")
    j, k = np.triu_indices(p, 1)
    constraints = {"constraint": [T == T.T], "triangle": [T[j, k] == T[k, j]]}.get(strong, [])
    if form == "split":
        plus, minus = cp.Variable(p, name="plus"), cp.Variable(p, name="minus")
        beta, budget = plus - minus, cp.sum(plus + minus)
        constraints += [plus >= 0, minus >= 0, 2 * rows(T) <= 2 * (plus + minus)]
    else:
        beta = cp.Variable(p)
        budget = cp.sum(cp.maximum(cp.abs(beta), rows(T)))
        if form == "loop":
            budget = sum(cp.maximum(cp.norm1(T[j]), cp.abs(beta[j])) for j in reversed(range(p)))
    eta = X @ beta + Z @ cp.vec(T, order="C") + (cp.Variable() if intercept else 0)
    penalty = budget + cp.sum(cp.multiply(costs, cp.abs(T))) + extra(beta, T)
    constraints += [cp.diag(T) == 0] * hollow + more(beta, T)
    return cp.Problem(cp.Minimize(loss(eta) + lam * penalty), constraints)


W = (1 + np.eye(p)) / 2
FAST = {
    "split": {},
    "weak": {"strong": None},
    "maximum": {"form": "maximum"},
    "loop of maxima": {"form": "loop", "strong": None},
    "symmetric variable": {"strong": "attribute", "form": "maximum"},
    "one triangle": {"strong": "triangle"},
    "squares": {"hollow": False, "Z": PRODUCTS * W.ravel(), "costs": W},
    "squares with no column": {"hollow": False, "Z": PRODUCTS * (1 - np.eye(p)).ravel()},
    "centred products": {"Z": PRODUCTS - PRODUCTS.mean(axis=0)},
    "other weights": {"Z": -3 * PRODUCTS, "costs": 0.0, "strong": None},
    "no intercept": {"intercept": False},
    "columns": {"rows": lambda T: cp.sum(cp.abs(T), axis=0), "strong": None},
    "product with ones": {"rows": lambda T: cp.abs(T) @ np.ones(p)},
    "row weights": {"loss": lambda eta: np.arange(n) / n**2 @ cp.square(y - eta) + 3},
    "logistic": {"loss": lambda eta: oracle.loss(eta, 1.0 * (y > 0), "binomial"), "lam": 0.02},
}
TRAPS = {
    "products of other columns": {"Z": PRODUCTS / PRODUCTS.std(axis=0)},
    "shifted products, no intercept": {"Z": PRODUCTS + 1, "intercept": False},
    "uneven costs": {"costs": np.arange(p * p).reshape(p, p) / 10},
    "uneven rows": {"rows": lambda T: cp.multiply(np.arange(1, p + 1), cp.norm1(T, axis=1))},
    "row maxima": {"rows": lambda T: cp.max(cp.abs(T), axis=1)},
    "shifted rows": {"rows": lambda T: cp.norm1(T, axis=1) + 0.1},
    "partly symmetric": {"strong": None, "more": lambda beta, T: [T[0, 1] == T[1, 0]]},
    "antisymmetric": {"strong": None, "more": lambda beta, T: [T == -T.T]},
    "a sign": {"more": lambda beta, T: [T[0, 1] >= 0]},
    "a sum": {"more": lambda beta, T: [cp.sum(beta) == 0]},
    "a ridge": {"extra": lambda beta, T: cp.sum_squares(T)},
    "a tilt": {"extra": lambda beta, T: 0.3 * beta[0]},
    "more l1": {"form": "maximum", "extra": lambda beta, T: cp.norm1(beta)},
}


def assert_solved_as_written(problem, route):
    solution = cvxpen.solve(problem, tol=1e-9 if route == "fast" else 1e-6)
    assert (solution.route, solution.status) == (route, "optimal")
    assert problem.objective.value == pytest.approx(solution.value, rel=1e-12)
    assert max((np.max(c.violation()) for c in problem.constraints), default=0) < 1e-7
    assert solution.value == pytest.approx(problem.solve(**oracle.TIGHT), rel=1e-6)


@pytest.mark.parametrize("scale", [1, 2])
@pytest.mark.parametrize("spelling", [spellings.hiernet_weak, spellings.hiernet_strong])
def test_the_papers_programs_take_the_fast_route(spelling, scale):
    problem = spelling(np.random.default_rng(scale), scale)
    assert "hierarchy on" in cvxpen.explain(problem)
    assert_solved_as_written(problem, "fast")
    assert cvxpen.certify(problem).ok
    assert cvxpen.cross_check(problem).ok


@pytest.mark.parametrize("name", FAST)
def test_other_spellings_take_the_fast_route(name):
    assert_solved_as_written(typed(**FAST[name]), "fast")


@pytest.mark.parametrize("name", TRAPS)
def test_near_misses_are_solved_as_written(name):
    assert_solved_as_written(typed(**TRAPS[name]), "conic")


@pytest.mark.parametrize("solver", ["fast", "conic"])
@pytest.mark.parametrize("name", ["split", "weak", "maximum", "one triangle", "squares"])
def test_the_multipliers_close_the_duality_gap(name, solver):
    problem = typed(**FAST[name], lam=0.3)
    value = cvxpen.solve(problem, solver, tol=1e-12).value
    prices = sum(np.ravel(c.dual_value) @ cp.vec(c.expr, order="C") for c in problem.constraints)
    near = [cp.abs(variable - variable.value) <= 1 for variable in problem.variables()]
    lagrangian = cp.Problem(cp.Minimize(problem.objective.expr + prices), near)
    assert lagrangian.solve(**oracle.TIGHT) == pytest.approx(value, rel=1e-6)


def test_a_path_in_a_parameter():
    lam = cp.Parameter(nonneg=True)
    solutions = cvxpen.solve_path(typed(lam=lam), lam, [0.5, 0.05], solver="fast")
    expected = [typed(lam=value).solve(**oracle.TIGHT) for value in (0.5, 0.05)]
    assert [solution.value for solution in solutions] == pytest.approx(expected)


def test_the_certificate_is_for_the_variables_as_declared():
    problem = typed()
    cvxpen.solve(problem, tol=1e-12)
    plus, minus = problem.var_dict["plus"], problem.var_dict["minus"]
    best = plus.value, minus.value
    # Raising both parts leaves the predictor alone, and costs lam for each unit.
    plus.value, minus.value = (part + 0.01 for part in best)
    assert cvxpen.certify(problem).gap == pytest.approx(0.1 * 2 * p * 0.01)
    plus.value, minus.value = (part - 0.01 for part in best)
    assert "constraint violation" in cvxpen.certify(problem).failures[0]
