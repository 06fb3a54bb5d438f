"""How close to optimal is scikit-learn's lasso, at its default tolerance and at a tight one?"""

import cvxpy as cp
import numpy as np
from sklearn.linear_model import Lasso

import cvxpen


def main() -> None:
    rng, lam = np.random.default_rng(0), 0.02
    X = rng.standard_normal((60, 150)) + 2 * rng.standard_normal((60, 1))
    y = X[:, :5].sum(axis=1) + rng.standard_normal(60)

    b, b0 = cp.Variable(150), cp.Variable()
    problem = cp.Problem(cp.Minimize(cp.sum_squares(y - X @ b - b0) / 120 + lam * cp.norm1(b)))
    for tol in Lasso().tol, 1e-10:
        theirs = Lasso(alpha=lam, tol=tol, max_iter=10**6).fit(X, y)
        print(f"\nscikit-learn at tol = {tol:g}")
        print(cvxpen.cross_check(problem, {b: theirs.coef_, b0: theirs.intercept_}))
        print(cvxpen.lasso(X, y, lam=lam).certify(theirs.coef_, theirs.intercept_))


if __name__ == "__main__":
    main()
