import cvxpy as cp
import numpy as np
import pytest

import cvxpen
from tests import spellings


@pytest.mark.parametrize("program", [spellings.lasso_wide, *spellings.COMPOSITE])
def test_both_routes_agree_with_clarabels_own_answer(program):
    problem = program(np.random.default_rng(0))
    expected = problem.solve(cp.CLARABEL)
    check = cvxpen.cross_check(problem, {v: v.value for v in problem.variables()})
    assert check.ok, check
    assert check.objectives == pytest.approx(dict.fromkeys(check.objectives, expected), rel=2e-6)
    assert list(check.objectives) == ["conic", "fast", "candidate"]
    assert problem.value == expected


def test_a_failure_names_the_condition_and_the_amount():
    x = cp.Variable(3)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x - [1, 2, 3]) + cp.tv(x)), [cp.sum(x) == 3])
    # By hand: the optimum is (0.5, 1, 1.5), with value 4.5, and the point (1, 1, 1) has value 5.
    assert cvxpen.cross_check(problem, {x: [0.5, 1, 1.5]}).ok
    check = cvxpen.cross_check(problem, {x: [1, 1, 1]})
    assert check.failures[0].startswith("candidate: duality gap 5.00e-01 exceeds")
    assert check.distances["candidate"] == pytest.approx(0.5, abs=1e-6)
    assert "FAILED" in repr(check)
    failures = cvxpen.cross_check(problem, {x: [1.5, 2, 2.5]}).failures
    assert failures[0].startswith("candidate: constraint violation 3.00e+00")
    assert x.value is None


def test_a_problem_with_no_optimum_is_not_ok():
    x = cp.Variable(2)
    check = cvxpen.cross_check(cp.Problem(cp.Minimize(cp.sum_squares(x)), [x >= 1, x <= 0]))
    assert "conic: the problem is infeasible" in check.failures


def test_a_candidate_of_the_wrong_shape_is_refused():
    x = cp.Variable(3, name="x")
    with pytest.raises(ValueError, match=r"x has shape \(3,\)"):
        cvxpen.cross_check(cp.Problem(cp.Minimize(cp.sum_squares(x))), {x: [1, 2]})
