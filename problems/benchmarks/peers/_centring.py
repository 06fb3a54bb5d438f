"""The intercept, for the least-squares path functions that fit none."""

from typing import Any

import numpy as np
import scipy.sparse as sp


def centred(data: dict[str, Any]) -> dict[str, Any]:
    """The data as keywords in scikit-learn's convention, which leave sparse X sparse."""
    X, y, means = data["X"], data["y"] - data["y"].mean(axis=0), _means(data)
    if sp.issparse(X):
        return {"X": X, "y": y, "X_offset": means, "X_scale": np.ones_like(means)}
    return {"X": X - means, "y": y}


def _means(data: dict[str, Any]) -> np.ndarray:
    return np.asarray(data["X"].mean(axis=0)).ravel()


def read(result: tuple[np.ndarray, ...], data: dict[str, Any]) -> dict[str, np.ndarray]:
    coefs = result[1].T
    fitted = np.tensordot(coefs, _means(data), (1, 0))
    return {"coefs": coefs, "intercepts": data["y"].mean(axis=0) - fitted}
