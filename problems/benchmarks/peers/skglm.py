"""The lasso, elastic net and disjoint group penalties, gaussian or binomial, by warm starts."""

from typing import Any

import numpy as np
from skglm import datafits, penalties, solvers
from skglm.utils.data import grp_converter

PACKAGE = "skglm"
TOLERANCE = solvers.AndersonCD().tol


def prepare(data: dict[str, Any]) -> dict[str, Any]:
    if data["family"] == "binomial":
        data["y"] = 2 * data["y"] - 1
    if "groups" in data:
        indices, pointers = grp_converter(np.bincount(data["groups"]).tolist(), data["X"].shape[1])
        data["layout"] = {"grp_ptr": pointers, "grp_indices": indices}
    fit(data | {"lams": data["lams"][:3]}, TOLERANCE)  # skglm compiles anew in every process
    return data


def solver_and_loss(data: dict[str, Any]) -> tuple[Any, Any]:
    gaussian = data["family"] == "gaussian"
    if "groups" not in data:
        if gaussian:
            return solvers.AndersonCD(), datafits.Quadratic()
        return solvers.ProxNewton(), datafits.Logistic()
    if not gaussian:
        return solvers.GroupProxNewton(), datafits.LogisticGroup(**data["layout"])
    strategy = "fixpoint" if data["method"] == "sparse_group_lasso" else "subdiff"
    return solvers.GroupBCD(ws_strategy=strategy), datafits.QuadraticGroup(**data["layout"])


def penalty(data: dict[str, Any], lam: float) -> Any:
    mix = data.get("l1_ratio", 1.0)
    if "groups" not in data:
        return penalties.L1_plus_L2(lam, mix)
    weights = np.ones(data["groups"][-1] + 1)
    if data["method"] == "sparse_group_lasso":
        # The solver evaluates this penalty on the intercept too.
        factors = np.append(np.full(data["X"].shape[1], mix), 0)
        return penalties.WeightedL1GroupL2(lam, (1 - mix) * weights, factors, **data["layout"])
    return penalties.WeightedGroupL2(lam, weights, **data["layout"])


def fit(data: dict[str, Any], tol: float) -> np.ndarray:
    X, y = data["X"], data["y"]
    solver, loss = solver_and_loss(data)
    solver.tol, solver.fit_intercept, solver.max_iter = tol, True, 1000
    point, eta, path = np.zeros(X.shape[1] + 1), np.zeros(len(y)), []
    for lam in data["lams"]:
        # The solver keeps eta up to date in place.
        point = solver.solve(X, y, loss, penalty(data, lam), point, eta)[0]
        path.append(point.copy())
    return np.array(path)


def read(path: np.ndarray, data: dict[str, Any]) -> dict[str, np.ndarray]:
    return {"coefs": path[:, :-1], "intercepts": path[:, -1]}
