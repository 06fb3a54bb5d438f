"""The graphical lasso in plain CVXPY, on matrices that are hard for other solvers.

Run with ``python -m problems.graphical_lasso_by_hand``.
"""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_breast_cancer

import cvxpen


def declare(S: np.ndarray, lam: float) -> tuple[cp.Problem, cp.Variable]:
    theta = cp.Variable(S.shape, PSD=True, name="theta")
    off_diagonal = theta - cp.diag(cp.diag(theta))
    likelihood = cp.log_det(theta) - cp.trace(S @ theta)
    return cp.Problem(cp.Maximize(likelihood - lam * cp.sum(cp.abs(off_diagonal)))), theta


def main() -> None:
    print("Two variables with correlation 0.6, at lam = 0.2. The penalty takes 0.2 off it:")
    problem, theta = declare(np.array([[1, 0.6], [0.6, 1]]), 0.2)
    cvxpen.solve(problem)
    print(np.linalg.inv(theta.value).round(6))

    S = np.corrcoef(load_breast_cancer().data.T)
    print(f"\nBreast cancer features, with condition number {np.linalg.cond(S):.0e}:")
    problem, theta = declare(S, 0.01)
    solution = cvxpen.solve(problem, tol=1e-12)
    print(cvxpen.explain(problem))
    print(f"{np.count_nonzero(np.triu(theta.value, 1))} edges. {solution.certificate}")

    # Pairwise deletion of missing values can give correlations that no data set has. Here the
    # least eigenvalue is -0.8, and moving each entry by lam raises it by 2 lam.
    S = np.array([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]])
    print("\nAn indefinite matrix has an optimum only for lam > 0.4:")
    for lam in 0.5, 0.4, 0.1:
        try:
            print(f"lam = {lam}: {cvxpen.solve(declare(S, lam)[0]).certificate}")
        except cvxpen.NoOptimumError as error:
            print(f"lam = {lam}: {error}")


if __name__ == "__main__":
    main()
