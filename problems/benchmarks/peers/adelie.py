"""The group elastic net. Optional inputs: l1_ratio, groups, grouped, ties, folds."""

from functools import partial
from inspect import signature
from typing import Any

import adelie
import numpy as np
import scipy.sparse as sp

PACKAGE = "adelie"
TOLERANCE = signature(adelie.grpnet).parameters["tol"].default


def loss(data: dict[str, Any]) -> Any:
    y, family = data["y"], data["family"]
    if family == "cox":
        time, event = np.array(y.T, dtype=float)
        return adelie.glm.cox(np.zeros(len(y)), time, event, tie_method=data.get("ties", "efron"))
    if family == "multinomial":
        return adelie.glm.multinomial((y[:, None] == np.unique(y)).astype(float))
    return getattr(adelie.glm, "multigaussian" if y.ndim == 2 else family)(y.astype(float, "C"))


def prepare(data: dict[str, Any]) -> dict[str, Any]:
    if data["family"] == "multinomial" and not data.get("grouped"):
        raise ValueError("adelie penalises a feature's classes as one group")
    X, glm = data["X"], loss(data)
    labels = data.get("groups", np.arange(X.shape[1]))
    if data.get("method") == "overlapping_group_lasso":
        X = np.asfortranarray(X[:, np.concatenate(labels)])
        labels = np.repeat(np.arange(len(labels)), [len(group) for group in labels])
    starts = np.unique(labels, return_index=True)[1]
    responses = glm.y.shape[1] if glm.is_multi else 1
    return {
        "X": adelie.matrix.sparse(X, n_threads=data["threads"]) if sp.issparse(X) else X,
        "glm": glm,
        "groups": starts,
        "penalty": np.ones(len(starts)),
        "alpha": data.get("l1_ratio", 1.0),
        "lmda_path": data["lams"] / responses,  # adelie averages its loss over the responses
        "intercept": data["family"] != "cox",
        "n_threads": data["threads"],
    } | ({"n_folds": data["folds"].max() + 1} if "folds" in data else {})


def fit(data: dict[str, Any], tol: float) -> Any:
    options = data | {"tol": tol, "irls_tol": tol, "max_iters": 10**8, "progress_bar": False}
    if folds := options.pop("n_folds", None):
        lams = options.pop("lmda_path")  # it makes its own folds, and the same grid
        adelie.cv_grpnet(**options, n_folds=folds, min_ratio=lams[-1] / lams[0], seed=0)
        return partial(adelie.grpnet, **options, lmda_path=lams, early_exit=False)
    return adelie.grpnet(**options, early_exit=False)


def read(state: Any, data: dict[str, Any]) -> dict[str, np.ndarray]:
    state = state() if callable(state) else state
    coefs, glm = state.betas.toarray(), data["glm"]
    if len(coefs) < len(data["lmda_path"]):
        raise RuntimeError("the path ended early")
    if glm.is_multi:
        coefs = coefs.reshape(len(coefs), -1, glm.y.shape[1])
    return {"coefs": coefs, "intercepts": state.intercepts}
