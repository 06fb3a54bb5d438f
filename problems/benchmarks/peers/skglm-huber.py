"""The Huber lasso with a knot of 1, by warm starts. Neither glmnet nor adelie has this loss."""

from typing import Any

import numpy as np
from skglm import datafits, penalties, solvers

PACKAGE = "skglm"
TOLERANCE = solvers.AndersonCD().tol


def prepare(data: dict[str, Any]) -> dict[str, Any]:
    fit(data | {"lams": data["lams"][:3]}, TOLERANCE)  # skglm compiles anew in every process
    return data


def fit(data: dict[str, Any], tol: float) -> np.ndarray:
    X, y = data["X"], data["y"]
    solver = solvers.AndersonCD(tol=tol, fit_intercept=True, max_iter=1000)
    point, eta, path = np.zeros(X.shape[1] + 1), np.zeros(len(y)), []
    for lam in data["lams"]:
        point = solver.solve(X, y, datafits.Huber(1.0), penalties.L1(lam), point, eta)[0]
        path.append(point.copy())
    return np.array(path)


def read(path: np.ndarray, data: dict[str, Any]) -> dict[str, np.ndarray]:
    return {"coefs": path[:, :-1], "intercepts": path[:, -1]}
