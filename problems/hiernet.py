"""Find planted interactions with hierNet, type the paper's problem by hand, and break hierarchy.

Run with ``python -m problems.hiernet``. Add a file name to save a picture.
"""

import sys
import warnings
from itertools import product

import cvxpy as cp
import numpy as np

import cvxpen


def simulate(n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    """Four main effects, and two interactions among them."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    mains = X[:, :4] @ [2.0, -1.5, 1.0, 1.0]
    return X, mains + 1.2 * X[:, 0] * X[:, 1] - X[:, 2] * X[:, 3] + rng.standard_normal(n)


def by_hand(X: np.ndarray, y: np.ndarray, lam: float) -> cp.Problem:
    """The strong hierarchical lasso as Bien, Taylor and Tibshirani write it."""
    (n, p), S = X.shape, (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    b0, T = cp.Variable(), cp.Variable((p, p), symmetric=True)
    plus, minus = cp.Variable(p, nonneg=True), cp.Variable(p, nonneg=True)
    eta = b0 + S @ (plus - minus) + cp.sum(cp.multiply(S @ T, S), axis=1) / 2
    penalty = cp.sum(plus + minus) + cp.norm1(T) / 2
    objective = cp.Minimize(cp.sum_squares(y - eta) / (2 * n) + lam * penalty)
    return cp.Problem(objective, [cp.norm1(T, axis=1) <= plus + minus, cp.diag(T) == 0])


def main(picture: str | None = None) -> None:
    X, y = simulate(n=200, p=40)
    model = cvxpen.hiernet(X, y)
    fit = model.cv(folds=5, n_lams=30).fit("1se")
    print(fit.summary())
    print(f"Interactions: {fit.selected_interactions}. Hierarchy holds: {fit.hierarchy_holds}.")
    print(f"Without them: {model.certify(fit.beta, 0 * fit.theta, fit.b0, fit.lam)}\n")

    problem = by_hand(X, y, fit.lam)
    print(cvxpen.explain(problem))
    print(f"By hand: {cvxpen.solve(problem).value:.6f}. As a method: {fit.objective:.6f}.\n")

    # The constraint bounds a row by β⁺ + β⁻, so in a balanced design the two can cancel exactly.
    factorial = np.array(list(product([-1.0, 1.0], repeat=3)))
    with warnings.catch_warnings(record=True, action="always") as caught:
        broken = cvxpen.hiernet(factorial, factorial[:, 0] * factorial[:, 1], lam=0.1).solve()
    print(f"A 2³ design with y = x0 x1 has the main effects {broken.beta}.\n{caught[0].message}")

    if picture:
        import matplotlib.pyplot as plt

        figure, (left, right) = plt.subplots(1, 2, figsize=(12, 5), layout="constrained")
        path = model.path(n_lams=40, lam_min_ratio=0.02)
        path[28].plot(ax=left)
        path.plot(ax=right)
        figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:2])
