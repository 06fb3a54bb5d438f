import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvxpen
from tests.responses import draw

TIME = [1, 1, 1, 2, 3, 3, 4, 5, 1, 2, 2, 2, 4, 6]
EVENT = [1, 1, 0, 1, 1, 1, 0, 1, 1, 1, 1, 0, 1, 0]
X = np.array([[5, -10, 3, 12, -4, 9, -15, 1, 7, 11, -6, 2, -8, -3]]).T / 10
OPTIONS = {
    "family": "cox",
    "strata": list("aaaaaaaabbbbbb"),
    "sample_weight": [1, 2, 1, 1, 3, 1, 2, 1, 1, 1, 2, 1, 1, 2],
}
# From coxph and survfit in R's survival package.
SURVIVAL = {
    "breslow": (
        0.4383515927,
        [1, 0.731822746, 0.627824160, 0.286737956, 0.091654365],
        [1, 0.923133373, 0.691734273, 0.691734273, 0.532044555],
    ),
    "efron": (
        0.4837147542,
        [1, 0.7143486135, 0.6116989439, 0.2239409143, 0.0704716416],
        [1, 0.9268204081, 0.6738172487, 0.6738172487, 0.5216743726],
    ),
}


@pytest.mark.parametrize("ties", SURVIVAL)
@pytest.mark.parametrize("shift", [0, 1e4])
def test_survival_curves_match_r(ties, shift):
    fit = cvxpen.lasso(X + shift, (TIME, EVENT), lam=0, ties=ties, **OPTIONS).solve(tol=1e-12)
    fit, (coef, *curves) = pickle.loads(pickle.dumps(fit)), SURVIVAL[ties]
    assert_allclose(fit.coef, [coef], atol=1e-8)
    found = fit.survival(np.array([[0.4], [-1]]) + shift, [0.5, 1, 2.5, 3, 5], strata=["a", "b"])
    assert_allclose(found, curves, atol=1e-8)
    assert fit.event_times.tolist() == [1, 2, 3, 4, 5]


def test_the_empty_model_has_the_nelson_aalen_hazard():
    path = cvxpen.lasso(X[:4], ([1, 2, 2, 3], [1, 1, 0, 1]), family="cox").path([10])
    assert_allclose(path[0].cumulative_hazard([[7.0]]), [np.cumsum([1 / 4, 1 / 3, 1])])
    with pytest.raises(ValueError, match="stored path"):
        pickle.loads(pickle.dumps(path))[0].survival([[7.0]])


def test_curves_need_the_strata_that_were_fitted():
    fit = cvxpen.lasso(X, (TIME, EVENT), lam=0.01, **OPTIONS).solve()
    with pytest.raises(ValueError, match="pass strata="):
        fit.survival(X)
    with pytest.raises(ValueError, match="unseen label 'c'"):
        fit.survival(X, strata="c")
    with pytest.raises(ValueError, match="gaussian fit has no survival curves"):
        cvxpen.lasso(X, TIME, lam=0.1).solve().survival(X)


def test_every_form_of_the_response_gives_the_same_fit():
    records = np.array(list(zip(EVENT, TIME)), [("event", bool), ("time", float)])
    frame = pd.DataFrame({"time": TIME, "dead": np.array(EVENT, bool)})
    for y in np.c_[TIME, EVENT], np.c_[TIME, EVENT].tolist(), [TIME, EVENT], records, frame:
        fit = cvxpen.lasso(X, y, lam=0, **OPTIONS).solve(tol=1e-12)
        assert_allclose(fit.coef, [SURVIVAL["efron"][0]], atol=1e-8)


def test_the_conic_form_grows_linearly():
    def entries(n):
        X, y, options = draw("efron", n=n)
        problem = cvxpen.lasso(X, y, lam=0.1, **options).problem
        return problem.get_problem_data("CLARABEL")[0]["A"].nnz

    assert entries(2000) < 11 * entries(200)


def test_cvxpy_can_differentiate_and_solve_the_declaration():
    model = cvxpen.lasso(X, (TIME, EVENT), lam=0, **OPTIONS)
    model.problem.solve()
    (beta,), loss = model.problem.variables(), model.problem.objective.expr.args[0]
    assert_allclose(beta.value, [SURVIVAL["efron"][0]], atol=1e-3)
    before, slope = loss.value, loss.grad[beta]
    beta.value = beta.value + 0.5
    assert abs(slope) < 1e-3 < loss.value - before < 0.5 * loss.grad[beta]


@pytest.mark.parametrize(
    ("sets", "route"),
    [
        ([[0, 1, 2, 3, 4], [1, 2, 3, 4], [2, 3, 4]], "fast"),
        ([[0, 1, 2, 3], [1, 2, 3, 4], [2, 3, 4]], "conic"),  # not nested
        ([[0, 1, 2, 3, 4], [1, 2, 3, 3, 4], [2, 3, 4]], "conic"),  # a row counted twice
        ([[0, 1, 2, 3, 4], [1, 2, 3, 4], [3, 4]], "conic"),  # an event outside its set
    ],
)
def test_only_true_risk_sets_are_read_as_cox(sets, route):
    b = cp.Variable(6)
    eta = draw("efron")[0][:5] @ b
    loss = sum(cp.log_sum_exp(eta[rows]) - eta[i] for i, rows in enumerate(sets))
    problem = cp.Problem(cp.Minimize(loss + cp.norm1(b) / 4 + cp.sum_squares(b)))
    solution = cvxpen.solve(problem)
    assert solution.route == route
    assert solution.value == pytest.approx(problem.solve(solver="CLARABEL"), abs=1e-5)
