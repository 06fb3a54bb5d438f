import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvxpen


def soft(v, t):
    return np.sign(v) * np.maximum(np.abs(v) - t, 0)


def power(b):
    return cp.sum(cp.power(cp.abs(b), 1.5))


def power_prox(v, t):
    return np.sign(v) * (np.sqrt((0.75 * t) ** 2 + np.abs(v)) - 0.75 * t) ** 2


BRIDGE = cvxpen.Penalty(power, power_prox, name="bridge")
L1 = cvxpen.Penalty(cp.norm1, soft, dual_norm=lambda v: np.abs(v).max())
BARRIER = cvxpen.Penalty(
    lambda b: cp.sum(b - cp.log(b)), lambda v, t: (v - t + np.sqrt((v - t) ** 2 + 4 * t)) / 2
)


def data(n=40, p=10):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p)) * rng.uniform(0.5, 2, p)
    return X, X[:, 0] - X[:, 1] + rng.standard_normal(n)


@pytest.mark.parametrize("penalty", [BRIDGE, L1, BARRIER])
@pytest.mark.parametrize("options", [{}, {"standardize": True}, {"upper": 0.5}])
def test_a_penalty_takes_the_fast_route_to_its_expressions_optimum(penalty, options):
    fit = cvxpen.regression(*data(), penalty=penalty, lam=0.1, **options).solve(solver="fast")
    plain = cvxpen.regression(*data(), penalty=penalty.expression, lam=0.1, **options)
    assert (fit.status, fit.certificate.kind) == ("optimal", "gap")
    assert fit.objective == pytest.approx(plain.problem.solve(cp.CLARABEL), rel=2e-6)


def test_it_is_an_ordinary_expression_to_cvxpy():
    (X, y), b = data(), cp.Variable(10)
    values = [
        cp.Problem(cp.Minimize(cp.sum_squares(X @ b - y) + 2 * f(cp.diff(b))))
        for f in (BRIDGE, power)
    ]
    expected = values[1].solve(cp.CLARABEL)
    assert values[0].solve(cp.CLARABEL) == pytest.approx(expected, rel=1e-7)
    assert cvxpen.solve(values[0], "fast").value == pytest.approx(expected, rel=2e-6)
    assert "bridge, by its own prox" in cvxpen.explain(values[0])


def test_a_dual_norm_gives_lam_max_and_a_gap_on_wide_data():
    X, y = data(20, 50)
    model = cvxpen.regression(X, y, penalty=L1)
    assert model.lam_max == pytest.approx(np.abs(X.T @ (y - y.mean())).max() / 20)
    path = model.path(n_lams=5)
    assert {fit.certificate.kind for fit in path} == {"gap"}
    expected = cvxpen.lasso(X, y).path(path.lams)
    assert_allclose([f.objective for f in path], [f.objective for f in expected], rtol=2e-6)


@pytest.mark.parametrize("penalty", [BRIDGE, L1, BARRIER])
def test_right_proxes_pass_the_check(penalty):
    assert cvxpen.check_penalty(penalty, trials=9).ok


def test_the_check_shows_the_input_on_which_a_prox_fails():
    check = cvxpen.check_penalty(cvxpen.Penalty(cp.norm1, lambda v, t: soft(v, 0.99 * t)))
    assert not check.ok
    assert_allclose(check.expected, soft(check.v, check.t), atol=1e-5)
    assert_allclose(check.found, soft(check.v, 0.99 * check.t))
    assert "prox(v, t) is off by" in repr(check)


@pytest.mark.parametrize(
    ("penalty", "failure"),
    [
        (cvxpen.Penalty(cp.norm1, soft, np.linalg.norm), "dual_norm(v) is off"),
        (cvxpen.Penalty(power, power_prox, np.linalg.norm), "not a norm"),
        (cvxpen.Penalty(cp.norm1, lambda v, t: v[1:]), "has shape (5,)"),
        (cvxpen.Penalty(cp.norm1, lambda v, t: v * np.nan), "off by nan"),
    ],
)
def test_the_check_names_other_faults(penalty, failure):
    assert failure in cvxpen.check_penalty(penalty).failure


@pytest.mark.parametrize(
    "penalty",
    [
        cvxpen.Penalty(cp.norm1, lambda v, t: soft(v, 2 * t)),
        cvxpen.Penalty(cp.norm1, lambda v, t: soft(v, 1.0)),
        cvxpen.Penalty(cp.norm1, lambda v, t: v / (1 + t)),
        cvxpen.Penalty(cp.norm1, soft, lambda v: np.abs(v).max() / 2),
    ],
)
def test_a_wrong_prox_earns_no_certificate(penalty):
    with pytest.raises(ValueError, match="check_penalty"):
        cvxpen.regression(*data(), penalty=penalty, lam=0.1).solve()


def test_bad_declarations_are_named():
    b = cp.Variable(3)
    with pytest.raises(TypeError, match="prox must be a function"):
        cvxpen.Penalty(cp.norm1, None)
    with pytest.raises(ValueError, match="must be a CVXPY scalar"):
        cvxpen.Penalty(cp.abs, soft)(b)
    with pytest.raises(cvxpen.NotConvexError):
        cvxpen.Penalty(cp.min, soft)(b)
    with pytest.raises(ValueError, match="no parameter"):
        cvxpen.Penalty(lambda b: cp.Parameter(nonneg=True) * cp.norm1(b), soft)(b)
    with pytest.raises(ValueError, match=r"returned shape \(9,\)"):
        cvxpen.regression(
            *data(), penalty=cvxpen.Penalty(cp.norm1, lambda v, t: v[1:]), lam=1
        ).solve()
