"""Random problems made of a loss, some coupled penalties and some constraints."""

import warnings

import cvxpy as cp
import numpy as np
from scipy.special import expit

LOSSES = {
    "squared": lambda eta, y, rng: cp.sum_squares(eta - y) / 2,
    "logistic": lambda eta, y, rng: cp.sum(cp.logistic(-cp.multiply(signs(y, rng), eta))),
    "huber": lambda eta, y, rng: cp.sum(cp.huber(eta - y, 0.8)),
    "poisson": lambda eta, y, rng: cp.sum(cp.exp(eta)) - rng.poisson(3 * expit(y)) @ eta,
    "quantile": lambda eta, y, rng: cp.sum(cp.maximum(0.3 * (y - eta), -0.7 * (y - eta))),
    "hinge": lambda eta, y, rng: cp.sum(cp.pos(1 - cp.multiply(signs(y, rng), eta))),
    "absolute": lambda eta, y, rng: cp.norm1(eta - y),
    "root": lambda eta, y, rng: np.sqrt(len(y)) * cp.norm(eta - y),
}

PENALTIES = {
    "l1": lambda b, rng: cp.norm1(b),
    "weighted l1": lambda b, rng: rng.uniform(0.2, 2, b.size) @ cp.abs(b),
    "shifted l1": lambda b, rng: cp.norm1(b - rng.standard_normal(b.size)),
    "positive part": lambda b, rng: cp.sum(cp.pos(b)) + 0.3 * cp.sum(cp.neg(b)),
    "ridge": lambda b, rng: cp.sum_squares(b),
    "roughness": lambda b, rng: cp.sum_squares(cp.diff(b)),
    "tv": lambda b, rng: cp.tv(b),
    "weighted tv": lambda b, rng: rng.uniform(0.2, 2, b.size - 1) @ cp.abs(cp.diff(b)),
    "scaled tv": lambda b, rng: cp.tv(cp.multiply(rng.uniform(0.5, 2, b.size), b)),
    "strided tv": lambda b, rng: cp.norm1(b[3:] - b[:-3]),
    "sums": lambda b, rng: cp.norm1(b[1:] + b[:-1]),
    "trend": lambda b, rng: cp.norm1(cp.diff(b, 2)),
    "slope": lambda b, rng: cp.dotsort(cp.abs(b), rng.uniform(0.1, 2, b.size)),
    "top k": lambda b, rng: cp.sum_largest(cp.abs(b), 3),
    "l2": lambda b, rng: cp.norm(b),
    "groups": lambda b, rng: cp.sum(cp.norm(in_fours(b), axis=1)),
    "scaled groups": lambda b, rng: cp.sum(
        cp.norm(in_fours(cp.multiply(rng.uniform(0.5, 2, b.size), b)), axis=1)
    ),
    "nested": lambda b, rng: sum(cp.norm(b[j:]) for j in range(0, b.size, b.size // 4)),
    "overlap": lambda b, rng: sum(cp.norm(b[j : j + 4]) for j in range(0, b.size - 2, 2)),
    "linf": lambda b, rng: cp.norm_inf(b),
    "linf groups": lambda b, rng: cp.sum(cp.max(cp.abs(in_fours(b)), axis=1)),
    "linf pairs": lambda b, rng: sum(cp.norm_inf(b[j : j + 2]) for j in range(0, b.size, 2)),
    "nuclear": lambda b, rng: cp.normNuc(cp.reshape(b[:12], (3, 4), order="F")),
    "spectral": lambda b, rng: cp.sigma_max(cp.reshape(b[:12], (3, 4), order="C")),
}

CONSTRAINTS = {
    "none": lambda b, rng: [],
    "signs": lambda b, rng: [b >= 0],
    "box": lambda b, rng: [b >= -0.3, b <= 0.5],
    "box without zero": lambda b, rng: [b[:3] >= 0.1, b <= rng.uniform(0.2, 1, b.size)],
    "sum": lambda b, rng: [cp.sum(b) == 0],
    "ordered": lambda b, rng: [cp.diff(b[:6]) >= 0],
    "linear": lambda b, rng: [rng.standard_normal((3, b.size)) @ b <= 0.1, b[0] + b[1] == 0.2],
    "simplex": lambda b, rng: [b >= 0, rng.uniform(1, 2, b.size) @ b == 2],
    "l1 ball": lambda b, rng: [cp.norm1(b) <= 1.5],
    "positive l1 ball": lambda b, rng: [2 * cp.norm1(b) <= 1.5, b >= 0],
    "l2 ball": lambda b, rng: [cp.sum_squares(b) <= 0.5],
    "tv ball": lambda b, rng: [cp.tv(b) <= 0.5],
}


def signs(y, rng):
    return np.where(y - np.median(y) + rng.standard_normal(len(y)) > 0, 1.0, -1.0)


def in_fours(b):
    return cp.reshape(b, (b.size // 4, 4), order="C")


def declare(seed, loss, penalties, constraint, n, p, intercept):
    """Every problem has a little l1, so that it has an optimum."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) + 0.5 * rng.standard_normal((n, 1)) + rng.normal(0, 0.3, p)
    y = X[:, :6] @ [1, 1, 1, -1, -1, 0.5] + 0.5 + rng.standard_normal(n)
    b = cp.Variable(p)
    eta = X @ b + (cp.Variable() if intercept else 0)
    objective = LOSSES[loss](eta, y, rng) / n
    for name in penalties:
        objective += 10 ** rng.uniform(-2, -0.5) * PENALTIES[name](b, rng)
    if n < 3 * p or loss != "squared":
        objective += 0.01 * cp.norm1(b)
    return cp.Problem(cp.Minimize(objective), CONSTRAINTS[constraint](b, rng))


def clarabel_value(problem):
    """The optimal value by plain CVXPY, or None if Clarabel is not sure of it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            problem.solve(cp.CLARABEL, tol_gap_abs=1e-9, tol_gap_rel=1e-9, tol_feas=1e-9)
        except cp.SolverError:
            return None
    return problem.value if problem.status == cp.OPTIMAL else None
