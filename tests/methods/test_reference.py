import numpy as np
import pytest

import cvxpen
from tests.references import assert_matches, cases, declare

LINEAR = cases("lasso-*", "elastic_net-*", "*group_lasso-*")
INTERACTIONS = cases("hiernet-*", "glinternet-*")


@pytest.mark.parametrize("solver", ["fast", "conic"])
@pytest.mark.parametrize("case", LINEAR + INTERACTIONS)
def test_matches_the_peer(case, solver):
    fit, expected = declare(case).solve(solver=solver, tol=1e-12), case["expected"]
    assert_matches(fit, case)
    assert (fit.route, fit.status, fit.certificate.kind) == (solver, "optimal", "gap")
    if "interactions" not in expected:
        assert np.array_equal(fit.coef == 0, np.abs(expected["coef"]) < 1e-9)
    if case["method"] == "hiernet":
        assert fit.hierarchy_holds


@pytest.mark.parametrize("case", LINEAR + INTERACTIONS)
def test_clarabel_alone_reaches_the_peers_objective(case):
    value = declare(case).problem.solve(solver="CLARABEL")
    assert value == pytest.approx(case["expected"]["objective"], abs=1e-6)


@pytest.mark.parametrize("case", INTERACTIONS)
def test_clarabels_answer_is_certified_and_has_the_peers_pairs(case):
    model, pairs = declare(case), list(map(tuple, case["expected"]["interactions"]))
    model.problem.solve(solver="CLARABEL")
    assert cvxpen.certify(model.problem).ok
    fit = model.solve(solver="conic")
    assert (fit.solver, fit.interactions) == ("Clarabel", pairs)


@pytest.mark.parametrize("case", LINEAR)
def test_the_peers_answer_is_certified_and_a_shrunken_one_is_not(case):
    model, expected = declare(case), case["expected"]
    assert model.certify(expected["coef"], expected.get("intercept")).ok
    assert not model.certify(0.98 * np.array(expected["coef"]), expected.get("intercept")).ok
