"""The class ``GraphicalLasso``, or for several alphas ``GraphicalLassoCV``."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.covariance import GraphicalLasso, GraphicalLassoCV

PACKAGE = "scikit-learn"
TOLERANCE = GraphicalLasso().tol


def prepare(data: dict[str, Any]) -> dict[str, Any]:
    return data | {"X": pd.DataFrame(data["X"], dtype=np.float32)} if data["frame"] else data


def fit(data: dict[str, Any], tol: float) -> Any:
    lams, options = data["lams"], {"tol": tol, "enet_tol": tol}
    if len(lams) > 1:
        return GraphicalLassoCV(alphas=lams, **options).fit(data["X"])
    return GraphicalLasso(lams[0], **options).fit(data["X"])


def read(estimator: Any, data: dict[str, Any]) -> dict[str, Any]:
    return {"precisions": [estimator.precision_]}
