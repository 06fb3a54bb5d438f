"""Random problems in random spellings, against Clarabel on the same problem."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import cvxpen
from tests.clarabel import clarabel_value, violation


def pick(rng, *spellings):
    return spellings[rng.integers(len(spellings))]()


def random_loss(rng, b):
    n, p = rng.integers(8, 40), b.size
    X = rng.standard_normal((n, p)) + rng.uniform(0, 2) * rng.standard_normal((n, 1)) + rng.normal()
    X[:, rng.integers(p)] = X[:, 0]
    sparse = rng.random() < 0.3
    X = X * (rng.random((n, p)) < 0.3) if sparse else X * rng.uniform(0.3, 3, p)
    eta = (sp.csr_array(X) if sparse else X) @ b + pick(
        rng, lambda: 0, lambda: rng.normal(0, 0.3, n)
    )
    eta = pick(rng, lambda: eta, lambda: eta + cp.Variable(), lambda: eta - 2 * cp.Variable(1))
    w, y = rng.dirichlet(np.full(n, 3.0)), X[:, 0] - X[:, -1] + rng.standard_normal(n)
    w[2 : rng.integers(4)] = 0
    labels = np.r_[0, 1, y[2:] > np.median(y)]
    return pick(
        rng,
        lambda: cp.sum_squares(eta - y) / (2 * n),
        lambda: w @ cp.square(y - eta),
        lambda: cp.norm(cp.multiply(np.sqrt(w), y - eta)) ** 2,
        lambda: cp.mean(cp.logistic(cp.multiply(1 - 2 * labels, eta))),
        lambda: w @ (cp.logistic(eta) - cp.multiply(labels, eta)),
    )


def random_penalty(rng, b):
    p = b.size
    f, labels = rng.uniform(0.3, 2, p), rng.integers(max(p // 3, 1), size=p)
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    l1 = pick(
        rng, lambda: cp.norm1(b), lambda: f @ cp.abs(b), lambda: cp.norm(cp.multiply(f, b), 1)
    )
    norms = pick(
        rng,
        lambda: sum(np.sqrt(len(g)) * cp.norm(b[g]) for g in groups),
        lambda: cp.sum(cp.hstack([cp.norm(cp.multiply(f, b)[g]) for g in groups])),
    )
    ridge = pick(rng, lambda: cp.sum_squares(b), lambda: f @ b**2)
    mixes = l1, norms, l1 + norms, l1 + ridge, norms + ridge, ridge, l1 + norms + ridge
    return 10 ** rng.uniform(-2.5, 0) * mixes[rng.integers(len(mixes))]


def random_problem(rng):
    b = cp.Variable(rng.integers(2, 30))
    lower, upper = rng.choice([-np.inf, -0.3, 0, 0.05], b.size), rng.choice([np.inf, 0.2], b.size)
    constraints = pick(rng, list, list, lambda: [b >= 0], lambda: [b >= lower, b <= upper])
    objective = random_loss(rng, b) + random_penalty(rng, b) + rng.normal()
    return cp.Problem(
        pick(rng, lambda: cp.Minimize(objective), lambda: cp.Maximize(-objective)), constraints
    )


@settings(max_examples=150)
@given(st.integers(0, 2**32))
def test_fast_equals_clarabel_and_the_gap_never_understates(seed):
    rng = np.random.default_rng(seed)
    problem = random_problem(rng)
    optimum = clarabel_value(problem)
    assume(problem.status == cp.OPTIMAL)  # on a few draws Clarabel is no oracle
    solution = cvxpen.solve(problem, "fast")
    assert solution.status == cp.OPTIMAL
    assert problem.objective.value == pytest.approx(solution.value, abs=1e-10)
    assert solution.value == pytest.approx(optimum, abs=1e-6 * solution.certificate.scale + 1e-7)
    assert violation(problem) == 0

    answer = {variable: variable.value for variable in problem.variables()}
    for size in (1e-4, 1e-2, 1.0):
        for variable, value in answer.items():
            variable.value = value + size * rng.standard_normal(variable.shape)
        for bound in problem.constraints:
            low, high = bound.args
            variable = bound.variables()[0]
            variable.value = (np.minimum if low is variable else np.maximum)(low.value, high.value)
        distance = abs(problem.objective.value - optimum)
        # At the loose tolerance the point's own gap is reported; at the tight one, a witness's.
        for tol in (0.99, 1e-6):
            certificate = cvxpen.certify(problem, tol)
            assert certificate.gap >= distance - 1e-7
            assert not certificate.ok or distance <= tol * certificate.scale + 1e-7
