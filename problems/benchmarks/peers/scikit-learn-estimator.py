"""The class ``Lasso``, at one alpha, with its input checks."""

from typing import Any

import numpy as np
from sklearn.linear_model import Lasso

PACKAGE = "scikit-learn"
TOLERANCE = Lasso().tol


def fit(data: dict[str, Any], tol: float) -> Lasso:
    return Lasso(data["lams"][0], tol=tol, max_iter=10**6).fit(data["X"], data["y"])


def read(estimator: Lasso, data: dict[str, Any]) -> dict[str, np.ndarray]:
    return {"coefs": estimator.coef_[None], "intercepts": np.array([estimator.intercept_])}
