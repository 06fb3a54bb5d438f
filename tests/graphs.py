"""Covariance matrices, and the graphical lasso's objective and optimum found without cvxpen."""

import cvxpy as cp
import numpy as np

from problems.benchmarks.workloads import design

INDEFINITE = np.array([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]])


def correlation(seed, n, p, corr=0.5, factor=0.5):
    X = design(np.random.default_rng(seed), n, p, corr, factor)
    return X.T @ X / n


def off_diagonal(lam, p):
    return lam * (1 - np.eye(p))


def objective(S, penalty, precision):
    """-log det Θ + tr(SΘ) + Σ Λ|Θ|. Raises unless Θ is positive definite."""
    volume = 2 * np.log(np.linalg.cholesky(precision).diagonal()).sum()
    weights = np.where(precision == 0, 0, penalty)
    return np.sum(S * precision + weights * np.abs(precision)) - volume


def optimum(S, penalty):
    """The optimal value, from Clarabel on the dual. An infinite penalty forces a zero."""
    W, limited = cp.Variable(S.shape, symmetric=True), np.isfinite(penalty)
    box = cp.abs(W - S)[limited] <= penalty[limited]
    return cp.Problem(cp.Maximize(cp.log_det(W) + len(S)), [box]).solve(cp.CLARABEL)


def violation(S, penalty, precision):
    """The largest violation of the optimality conditions, on the scale of correlations."""
    W = np.linalg.inv(precision)
    slack, signs = W - S, np.sign(precision)
    allowed = np.where(signs, np.copysign(penalty, signs), np.clip(slack, -penalty, penalty))
    return np.max(np.abs(slack - allowed) / np.sqrt(np.outer(W.diagonal(), W.diagonal())))
