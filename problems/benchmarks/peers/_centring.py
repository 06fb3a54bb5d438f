"""The intercept, for the least-squares path functions that fit none."""

from typing import Any

import numpy as np
import scipy.sparse as sp


def prepare(data: dict[str, Any]) -> dict[str, Any]:
    """Add ``centred``: keywords in scikit-learn's convention, which leave sparse X sparse."""
    X, y = data["X"], data["y"]
    means = np.asarray(X.mean(axis=0)).ravel()
    if sp.issparse(X):
        centred = {"X": X, "X_offset": means, "X_scale": np.ones_like(means)}
    else:
        centred = {"X": X - means}
    return data | {"means": means, "centred": centred | {"y": y - y.mean(axis=0)}}


def read(result: tuple[np.ndarray, ...], data: dict[str, Any]) -> dict[str, np.ndarray]:
    coefs = result[1].T
    fitted = np.tensordot(coefs, data["means"], (1, 0))
    return {"coefs": coefs, "intercepts": data["y"].mean(axis=0) - fitted}
