"""The gaussian lasso, elastic net and group lasso. Its logistic model has no intercept."""

from inspect import signature
from typing import Any

import numpy as np
from celer import celer_path

from problems.benchmarks.peers._centring import centred, read  # noqa: F401

PACKAGE = "celer"
TOLERANCE = signature(celer_path).parameters["tol"].default


def fit(data: dict[str, Any], tol: float) -> Any:
    if "groups" in data:
        model = {"pb": "grouplasso", "groups": np.bincount(data["groups"]).tolist()}
    else:
        model = {"pb": "lasso", "l1_ratio": data.get("l1_ratio", 1.0)}
    return celer_path(**centred(data), **model, alphas=data["lams"], tol=tol, max_iter=1000)
