"""What a certificate may put down to rounding."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import cvxpen


@pytest.mark.parametrize("penalty", [lambda B: cp.sum(cp.abs(B)), cp.normNuc])
@pytest.mark.parametrize("shift", [1e9, 1e11, 1e13, 1e15])
def test_a_shift_that_the_loss_ignores_does_not_excuse_a_wrong_answer(penalty, shift):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 8))
    y = (X[:, :3] + rng.gumbel(size=(60, 3))).argmax(axis=1)
    model = cvxpen.regression(X, y, family="multinomial", penalty=penalty)
    fit = model.solve(0.02)
    assert model.certify(fit.coef, fit.intercept + 1e6).ok
    assert not model.certify(0.7 * fit.coef, fit.intercept + shift).ok

    for variable in model.problem.variables():
        variable.value = 0.7 * fit.coef if variable.size > 3 else fit.intercept[None] + shift
    assert not cvxpen.certify(model.problem).ok


@pytest.mark.parametrize("seed", [95, 202, 452, 530])
def test_dependent_columns_do_not_carry_a_multinomial_fit_along_such_a_shift(seed):
    rng = np.random.default_rng(seed)
    X = np.eye(4)[rng.choice(4, (30, 150), p=[0.7, 0.2, 0.09, 0.01])].reshape(30, -1)
    options = {"family": "multinomial", "sample_weight": rng.exponential(size=30) ** 2}
    model = cvxpen.lasso(sp.csc_array(X), np.arange(30) % 3, **options)
    path = model.path(n_lams=3, lam_min_ratio=0.002)
    assert all(c.ok and c.rounding < 1e-11 for c in path.certificates)
