"""Each loss, run as plain Python, against its formula and its own finite differences."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import huber, kl_div, logsumexp

from cvxpen.terms import vectors
from cvxpen.terms.losses import CURVATURE, LOCAL_ROWS, RESIDUAL
from cvxpen.terms.losses.coupled import Coupled
from cvxpen.terms.losses.huber import Huber
from cvxpen.terms.losses.poisson import Poisson
from cvxpen.terms.losses.softmax import Softmax
from cvxpen.terms.risk_sets import RiskSets
from tests.likelihoods import cox_floor, cox_loss

N = 12


@pytest.fixture(autouse=True, scope="module")
def plain_helpers():
    with pytest.MonkeyPatch.context() as patch:  # only kernels can call the compiled ones
        for name in "add", "copy":
            patch.setattr(f"cvxpen.terms.losses.coupled.{name}", getattr(vectors, name).py_func)
        yield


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

    return Softmax(np.tile(w, 3), y.ravel(), 3), formula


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


LOSSES = pytest.mark.parametrize("make", [poisson, robust, softmax, cox, efron, coupled])


def draw(make, seed):
    rng = np.random.default_rng(seed)
    loss, formula = make(rng, rng.uniform(0.2, 2, N) * np.r_[1, 0, rng.random(N - 2) < 0.9])
    return loss, formula, *rng.normal(size=(2, len(loss.weights)))


def expand(loss, eta):
    local = np.full((LOCAL_ROWS, len(eta)), np.nan)
    return loss.expand(eta, local), local


@LOSSES
@settings(derandomize=True, max_examples=15, deadline=None)
@given(seed=st.integers(0, 10**6))
def test_value_gradient_and_hessian(make, seed):
    loss, formula, eta, direction = draw(make, seed)
    (value, local), step, curved = expand(loss, eta), 1e-6 * direction, np.empty(len(eta))
    assert value == pytest.approx(formula(eta), abs=1e-12)
    slope = (formula(eta + step) - formula(eta - step)) / 2e-6
    assert -local[RESIDUAL] @ direction == pytest.approx(slope, abs=1e-6)
    loss.curve(local, direction, curved)
    change = expand(loss, eta - step)[1][RESIDUAL] - expand(loss, eta + step)[1][RESIDUAL]
    assert_allclose(curved, change / 2e-6, atol=1e-2 if make is robust else 1e-6)


@LOSSES
def test_rows_of_no_weight_are_ignored_whatever_they_hold(make):
    loss, _, eta, _ = draw(make, 0)
    value, local = expand(loss, eta)
    wild = np.where(loss.weights == 0, 1e200, eta)
    assert expand(loss, wild)[0] == value
    assert np.array_equal(expand(loss, wild)[1][[RESIDUAL, CURVATURE]], local[:2])
    assert loss.fenchel_gap(wild, value, 0.9) == loss.fenchel_gap(eta, value, 0.9)


@LOSSES
@pytest.mark.parametrize("shrink", [0.5, 0.99])
def test_the_fenchel_gap_is_an_upper_bound(make, shrink):
    loss, formula, eta, _ = draw(make, 1)
    value, local = expand(loss, eta)

    def tilted(other):
        value, there = expand(loss, other)
        pull = shrink * local[RESIDUAL]
        return value + pull @ (other - eta), pull - there[RESIDUAL]

    exact = formula(eta) - minimize(tilted, eta, jac=True, method="L-BFGS-B").fun
    assert 0 < exact <= loss.fenchel_gap(eta, value, shrink) + 1e-12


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
