"""The interaction problems written out in full from their formulas, with none of cvxpen's code."""

from itertools import combinations

import cvxpy as cp
import numpy as np

TIGHT = {"solver": "CLARABEL", "tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10}


def simulate(seed, n, p, levels=(), family="gaussian"):
    """The first columns are categorical, with these numbers of levels."""
    rng = np.random.default_rng(seed)
    Z = rng.standard_normal((n, p)) + 0.4 * rng.standard_normal((n, 1))
    X = Z * rng.uniform(0.5, 3, p) + rng.normal(0, 2, p)
    for j, count in enumerate(levels):
        X[:, j] = rng.permutation(n) % count
        Z[:, j] = 1.5 * rng.permutation(np.linspace(-1, 1, count))[X[:, j].astype(int)]
    eta = Z[:, 0] - Z[:, -1] + Z[:, 0] * Z[:, -1] - Z[:, 0] * Z[:, 1 % p]
    if family == "binomial":
        return X, 1.0 * (eta + rng.logistic(size=n) > 0)
    if family == "poisson":
        return X, rng.poisson(np.exp(np.tanh(eta))) + 0.0
    return X, eta + 0.5 * rng.standard_normal(n)


def loss(eta, y, family="gaussian"):
    if family == "gaussian":
        return cp.sum_squares(y - eta) / (2 * len(y))
    return (cp.sum(cp.logistic(eta) if family == "binomial" else cp.exp(eta)) - y @ eta) / len(y)


def hiernet_columns(X):
    S = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    Z = S[:, :, None] * S[:, None, :]
    return S, Z - Z.mean(axis=0)


def hiernet_optimum(X, y, lam, hierarchy, diagonal, family="gaussian"):
    """The objective and the predictor of the paper's constrained form, by Clarabel."""
    (S, Z), (n, p) = hiernet_columns(X), X.shape
    plus, minus = cp.Variable(p, nonneg=True), cp.Variable(p, nonneg=True)
    T, W = cp.Variable((p, p)), (1 + np.eye(p)) / 2
    eta = cp.Variable() + S @ (plus - minus) + (W * Z).reshape(n, -1) @ cp.vec(T, order="C")
    penalty = cp.sum(plus + minus) + cp.sum(cp.multiply(W, cp.abs(T)))
    constraints = [cp.sum(cp.abs(T), axis=1) <= plus + minus]
    constraints += [T == T.T] * (hierarchy == "strong") + [cp.diag(T) == 0] * (not diagonal)
    problem = cp.Problem(cp.Minimize(loss(eta, y, family) + lam * penalty), constraints)
    return problem.solve(**TIGHT), eta.value


def hiernet_dual_norm(X, residual, hierarchy, diagonal):
    S, Z = hiernet_columns(X)
    u, G = np.abs(residual @ S), np.abs(np.tensordot(residual, Z, 1))
    pairs = (G + u[:, None] + (u if hierarchy == "strong" else u[:, None])) / 3
    np.fill_diagonal(pairs, (G.diagonal() + u) / 2 * diagonal)
    return max(u.max(), pairs.max()) / len(X)


def unit(v):
    v = v - v.mean()
    length = np.linalg.norm(v)
    return v / length if length > 1e-12 else 0 * v


def glinternet_blocks(X, categorical=(), pairs=None):
    """The block of each column (j,) and each pair (j, k)."""
    n, p = X.shape
    z = [unit(x)[:, None] for x in X.T]
    dummies = {j: 1.0 * (X[:, [j]] == np.unique(X[:, j])) for j in categorical}
    blocks = {(j,): dummies[j] / n**0.5 if j in dummies else z[j] for j in range(p)}
    for j, k in combinations(range(p), 2) if pairs is None else pairs:
        if j in dummies and k in dummies:
            block = (dummies[j][:, :, None] * dummies[k][:, None]).reshape(n, -1) / n**0.5
        elif j in dummies or k in dummies:
            levels, numbers = (dummies[j], z[k]) if j in dummies else (dummies[k], z[j])
            block = np.hstack([levels / n**0.5, levels * numbers]) / 2**0.5
        else:
            block = np.hstack([z[j], z[k], unit(z[j] * z[k])]) / 3**0.5
        blocks[j, k] = block
    return blocks


def glinternet_optimum(blocks, y, lam, family="gaussian"):
    """The objective and the predictor, by Clarabel."""
    w = [cp.Variable(block.shape[1]) for block in blocks.values()]
    eta = cp.Variable() + np.hstack(list(blocks.values())) @ cp.hstack(w)
    objective = loss(eta, y, family) + lam * sum(map(cp.norm2, w))
    return cp.Problem(cp.Minimize(objective)).solve(**TIGHT), eta.value


def glinternet_dual_norm(blocks, residual):
    return max(np.linalg.norm(residual @ block) for block in blocks.values()) / len(residual)


def gaussian_dual_value(y, residual, norm, lam):
    """A lower bound on the optimum, from a residual that sums to zero and its dual norm."""
    t = residual * min(1, lam / norm)
    return (t @ y - t @ t / 2) / len(y)
