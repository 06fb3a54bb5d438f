"""Gaussian SLOPE, by the package's hybrid of coordinate descent and proximal gradient."""

from inspect import signature
from typing import Any

import numpy as np
from sortedl1 import Slope

PACKAGE = "sortedl1"
TOLERANCE = signature(Slope).parameters["tol"].default


def prepare(data: dict[str, Any]) -> dict[str, Any]:
    return data | {"X": np.asfortranarray(data["X"])}


def fit(data: dict[str, Any], tol: float) -> Any:
    no_stops = {"tol_dev_change": 0.0, "tol_dev_ratio": 1.0, "max_clusters": data["X"].shape[1]}
    model = Slope(lam=data["weights"], tol=tol)
    return model.path(data["X"], data["y"], alphas=data["lams"], **no_stops)


def read(result: Any, data: dict[str, Any]) -> dict[str, np.ndarray]:
    return {"coefs": result.coefs[:, 0].T, "intercepts": np.ravel(result.intercepts)}
