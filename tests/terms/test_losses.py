"""Each loss against its formula and its own finite differences."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import huber, kl_div, logsumexp

from cvxpen.terms.losses import CURVATURE, RESIDUAL
from cvxpen.terms.losses.coupled import Coupled
from cvxpen.terms.losses.huber import Huber
from cvxpen.terms.losses.logistic import Logistic
from cvxpen.terms.losses.poisson import Poisson
from cvxpen.terms.losses.softmax import Softmax
from cvxpen.terms.risk_sets import RiskSets
from cvxpen.terms.smooth import Smooth
from tests.likelihoods import cox_floor, cox_loss

N = 12


def logistic(rng, w):
    y = np.r_[rng.integers(2, size=N - 2), rng.random(2)]
    return Logistic(w, y), lambda eta: w @ (np.logaddexp(0, eta) - y * eta)


def poisson(rng, w):
    y = rng.poisson(1.5, N).astype(float)
    return Poisson(w, y, np.log(np.maximum(y, 1))), lambda eta: w @ kl_div(y, np.exp(eta))


def robust(rng, w):
    y, knot = rng.normal(0, 2, N), rng.uniform(0.5, 2, N)
    return Huber(w, y, knot), lambda eta: w @ huber(knot, y - eta)


def softmax(rng, w):
    y = np.vstack([np.eye(3)[rng.integers(3, size=N - 2)], rng.dirichlet(np.ones(3), 2)]).T

    def formula(eta):
        eta = eta.reshape(3, N)
        return w @ (logsumexp(eta, axis=0) - (y * eta).sum(axis=0))

    return Softmax(np.tile(w, 3), y.ravel(), np.empty((3, N)), np.empty(3 * N)), formula


def survival(rng):
    return rng.integers(4, size=N), np.r_[1, rng.random(N - 1) < 0.7], rng.integers(3, size=N)


def cox(rng, w, efron=False):
    data = *survival(rng), w, efron
    return RiskSets.of(*data).loss(1.0), lambda eta: cox_loss(eta, *data) - cox_floor(*data)


def efron(rng, w):
    return cox(rng, w, efron=True)


def coupled(rng, w):
    (loss, inner), B, offset = efron(rng, w), rng.normal(size=(2, 3)), rng.normal(size=N)

    def formula(eta):
        f = eta.reshape(3, N)
        return inner(offset + f.sum(axis=0)) + w @ ((B @ f) ** 2).sum(axis=0) / 2

    return Coupled(np.tile(w, 3), loss, offset, B, B.T @ B), formula


LOSSES = pytest.mark.parametrize("make", [logistic, poisson, robust, softmax, cox, efron, coupled])


def draw(make, seed):
    rng = np.random.default_rng(seed)
    loss, formula = make(rng, rng.uniform(0.2, 2, N) * np.r_[1, 0, rng.random(N - 2) < 0.9])
    return loss, formula, *rng.normal(size=(2, len(loss.weights)))


def around(loss, eta):
    return Smooth(loss, None, None).expand(eta)


def expand(loss, eta):
    expansion = around(loss, eta)
    return expansion.value, expansion.local


@LOSSES
@settings(derandomize=True, max_examples=15, deadline=None)
@given(seed=st.integers(0, 10**6))
def test_value_gradient_and_hessian(make, seed):
    loss, formula, eta, direction = draw(make, seed)
    (value, local), step = expand(loss, eta), 1e-6 * direction
    assert value == pytest.approx(formula(eta), abs=1e-12)
    slope = (formula(eta + step) - formula(eta - step)) / 2e-6
    assert -local[RESIDUAL] @ direction == pytest.approx(slope, abs=1e-6)
    curved = around(loss, eta).curve(direction[None])[0]
    change = expand(loss, eta - step)[1][RESIDUAL] - expand(loss, eta + step)[1][RESIDUAL]
    assert_allclose(curved, change / 2e-6, atol=1e-2 if make is robust else 1e-6)


@LOSSES
def test_rows_of_no_weight_are_ignored_whatever_they_hold(make):
    loss, _, eta, _ = draw(make, 0)
    value, local = expand(loss, eta)
    wild = np.where(loss.weights == 0, 1e200, eta)
    assert expand(loss, wild)[0] == value
    assert np.array_equal(expand(loss, wild)[1][[RESIDUAL, CURVATURE]], local[:2])
    assert around(loss, wild).fenchel_gap(0.9) == around(loss, eta).fenchel_gap(0.9)


@LOSSES
@pytest.mark.parametrize("shrink", [0.5, 0.99])
def test_the_fenchel_gap_is_an_upper_bound(make, shrink):
    loss, formula, eta, _ = draw(make, 1)
    local = expand(loss, eta)[1]

    def tilted(other):
        value, there = expand(loss, other)
        pull = shrink * local[RESIDUAL]
        return value + pull @ (other - eta), pull - there[RESIDUAL]

    exact = formula(eta) - minimize(tilted, eta, jac=True, method="L-BFGS-B").fun
    assert 0 < exact <= around(loss, eta).fenchel_gap(shrink) + 1e-12


def test_our_own_exp_and_log1p_keep_their_digits():
    sizes = np.geomspace(1e-300, 700, 2000), np.linspace(0, 40, 2000)
    eta, ones = np.concatenate([*sizes, -sizes[0], -sizes[1]]), np.ones(8000)
    means = expand(Poisson(ones, 0 * ones, 0 * ones), eta)[1][CURVATURE]
    assert np.all(np.abs(means / np.exp(eta) - 1) <= 2.3e-16 * (2 + np.abs(eta)))
    for x in eta[::20]:
        value = expand(Logistic(ones[:1], np.zeros(1)), np.array([x]))[0]
        assert_allclose(value, np.logaddexp(0, x), rtol=2.3e-16 * (4 + abs(x)))
    extremes = np.array([-1e300, -800, 800, 1e300, np.nan])
    means = expand(Poisson(ones[:5], np.zeros(5), np.zeros(5)), extremes)[1][CURVATURE]
    assert_allclose(means, [0, 0, np.inf, np.inf, np.nan])


def test_cox_survives_predictors_thousands_apart():
    sets = RiskSets.of(np.arange(3.0), np.ones(3), np.zeros(3), np.ones(3), efron=True)
    value, local = expand(sets.loss(1.0), np.array([5000.0, -3000.0, -3000.0]))
    assert value == pytest.approx(np.log(2))
    assert_allclose(local[RESIDUAL], [0, 0.5, -0.5], atol=1e-15)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(seed=st.integers(0, 10**6), efron=st.booleans())
def test_risk_sets_give_the_likelihood_and_its_gradient(seed, efron):
    rng = np.random.default_rng(seed)
    data, eta = (*survival(rng), rng.uniform(0.2, 2, N), efron), rng.normal(size=N)
    sets = RiskSets.of(*data)
    assert sets.excesses(eta).sum() + sets.floor() == pytest.approx(cox_loss(eta, *data))
    assert_allclose(sets.gradient(eta), -expand(sets.loss(1.0), eta)[1][RESIDUAL], atol=1e-12)


@LOSSES
def test_a_loss_knows_whether_its_diagonal_is_its_whole_hessian(make):
    loss, _, eta, direction = draw(make, 1)
    expansion = around(loss, eta)
    curved = expansion.curve(direction[None])[0]
    assert loss.diagonal() == np.allclose(curved, expansion.curvature * direction)
