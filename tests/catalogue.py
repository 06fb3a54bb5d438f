"""One small model of every method, for what must hold of them all."""

from functools import partial

import cvxpy as cp
import numpy as np

import cvxpen

GROUPS = [0, 0, 1, 1, 2]


def data(n=60, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 5))
    X[:, 1] += X[:, 0] / 2
    return X, 2 * X[:, 0] - X[:, 1] + X[:, 0] * X[:, 2] + rng.standard_normal(n)


def fused(beta):
    return cp.norm1(beta) + cp.tv(beta)


def shrink(v, t):
    return np.sign(v) * np.maximum(np.abs(v) - t, 0)


def largest(v):
    return np.abs(v).max()


def custom(X, y):
    return cvxpen.regression(X, y, penalty=cvxpen.Penalty(cp.norm1, shrink, largest))


def halves(X):
    return np.arange(len(X)) % 2


DECLARATIONS = {
    "lasso": cvxpen.lasso,
    "elastic_net": cvxpen.elastic_net,
    "binomial": lambda X, y: cvxpen.lasso(X, y > 0, family="binomial"),
    "cox": lambda X, y: cvxpen.lasso(X, np.c_[np.exp(y / 9), X[:, 4] < 1], family="cox"),
    "group_lasso": partial(cvxpen.group_lasso, groups=GROUPS),
    "sparse_group_lasso": partial(cvxpen.sparse_group_lasso, groups=GROUPS),
    "overlapping": partial(cvxpen.overlapping_group_lasso, groups=[[0, 1, 2], [2, 3, 4]]),
    "covariance_lasso": lambda X, y: cvxpen.covariance_lasso(X.T @ X / len(y), y @ X / len(y)),
    "hiernet": cvxpen.hiernet,
    "weak_hiernet": partial(cvxpen.hiernet, hierarchy="weak"),
    "glinternet": cvxpen.glinternet,
    "unilasso": cvxpen.unilasso,
    "cooperative": lambda X, y: cvxpen.cooperative([X[:, :2], X[:, 2:]], y),
    "pretrained_lasso": lambda X, y: cvxpen.pretrained_lasso(
        X, y, sample_groups=halves(X), lam_overall=0.1, foldid=np.arange(len(X)) % 3
    ),
    "graphical_lasso": lambda X, y: cvxpen.graphical_lasso(data=X),
    "regression": partial(cvxpen.regression, penalty=fused),
    "custom": custom,
}


def answer(name, fit, X):
    """What a fit says of new rows."""
    if name == "graphical_lasso":
        if isinstance(fit, cvxpen.Path):
            return np.array([each.log_likelihood(X) for each in fit])
        return fit.log_likelihood(X)
    if name == "cooperative":
        return fit.predict([X[:, :2], X[:, 2:]])
    if name == "pretrained_lasso":
        return fit.predict(X, sample_groups=halves(X))
    return fit.predict(X)
