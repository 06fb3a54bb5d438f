import numpy as np
import pytest

from tests.references import assert_matches, cases, declare

CASES = cases("lasso-*", "elastic_net-*", "*group_lasso-*")


@pytest.mark.parametrize("solver", ["fast", "conic"])
@pytest.mark.parametrize("case", CASES)
def test_matches_the_peer(case, solver):
    fit = declare(case).solve(solver=solver, tol=1e-12)
    assert_matches(fit, case)
    assert (fit.route, fit.status, fit.certificate.kind) == (solver, "optimal", "gap")
    assert np.array_equal(fit.coef == 0, np.abs(case["expected"]["coef"]) < 1e-9)


@pytest.mark.parametrize("case", CASES)
def test_clarabel_alone_reaches_the_peers_objective(case):
    problem = declare(case).problem
    assert problem.solve(solver="CLARABEL") == pytest.approx(
        case["expected"]["objective"], abs=1e-6
    )


@pytest.mark.parametrize("case", CASES)
def test_the_peers_answer_is_certified_and_a_shrunken_one_is_not(case):
    model, expected = declare(case), case["expected"]
    assert model.certify(expected["coef"], expected.get("intercept")).ok
    assert not model.certify(0.98 * np.array(expected["coef"]), expected.get("intercept")).ok
