"""glinternet's gaussian problem on continuous columns, by adelie's lazy interaction matrix.

With every column at unit variance, a weight of sqrt(3) on each pair's group gives the same problem,
at sqrt(n) times the lam.
"""

from inspect import signature
from typing import Any

import adelie
import numpy as np

PACKAGE = "adelie"
TOLERANCE = signature(adelie.grpnet).parameters["tol"].default


def prepare(data: dict[str, Any]) -> dict[str, Any]:
    X, threads = data["X"], data["threads"]
    (n, p), S = X.shape, np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0))
    pairs = adelie.matrix.interaction(S, dict.fromkeys(range(p)), n_threads=threads)
    both = adelie.matrix.concatenate([adelie.matrix.dense(S), pairs], axis=1, n_threads=threads)
    j, k = np.triu_indices(p, 1)
    means = (S.T @ S)[j, k] / n
    spreads = np.sqrt(((S * S).T @ (S * S))[j, k] / n - means**2)
    centres, scales = np.zeros(p + 3 * len(j)), np.ones(p + 3 * len(j))
    centres[p + 2 :: 3], scales[p + 2 :: 3] = means, spreads
    return {
        "X": adelie.matrix.standardize(both, centres, scales, n_threads=threads),
        "glm": adelie.glm.gaussian(data["y"]),
        "groups": np.append(np.arange(p), p + pairs.groups),
        "penalty": np.append(np.ones(p), np.full(len(j), np.sqrt(3))),
        "lmda_path": np.sqrt(n) * data["lams"],
        "n_threads": threads,
    }


def fit(data: dict[str, Any], tol: float) -> Any:
    return adelie.grpnet(**data, tol=tol, max_iters=10**8, early_exit=False, progress_bar=False)


def read(state: Any, data: dict[str, Any]) -> dict[str, np.ndarray]:
    lams, objectives = data["lmda_path"], []
    if state.betas.shape[0] < len(lams):
        raise RuntimeError("the path ended early")
    eta = adelie.diagnostic.predict(data["X"], state.betas, state.intercepts)
    for lam, coefs, fitted in zip(lams, state.betas, eta):
        group = data["groups"].searchsorted(coefs.indices, side="right") - 1
        lengths = np.sqrt(np.bincount(group, coefs.data**2, len(data["groups"])))
        loss = np.mean((data["glm"].y - fitted) ** 2) / 2
        objectives.append(loss + lam * data["penalty"] @ lengths)
    return {"objectives": np.array(objectives)}
