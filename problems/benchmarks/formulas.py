"""Objectives and lam grids of the linear models, in plain NumPy and independent of cvxpen.

Inputs are ``X``, ``y``, ``family``, ``method`` (a name in cvxpen), ``lams``, and the method's
``l1_ratio`` and ``groups``: sorted labels, or lists of columns if they overlap.
"""

import numpy as np
from scipy.optimize import brentq

from problems.benchmarks.case import Answer, Inputs

LOSSES = {
    "gaussian": lambda y, eta: (y - eta) ** 2 / 2,
    "binomial": lambda y, eta: np.logaddexp(0, eta) - y * eta,
}


def blocks(inputs: Inputs) -> tuple[np.ndarray | slice, np.ndarray]:
    """The column behind each coefficient (an overlap repeats some), and where each group starts."""
    groups = inputs.get("groups", np.arange(inputs["X"].shape[1]))
    if inputs["method"] == "overlapping_group_lasso":
        return np.concatenate(groups), np.cumsum([0, *map(len, groups[:-1])])
    return slice(None), np.unique(groups, return_index=True)[1]


def group_norms(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.sqrt(np.add.reduceat(values**2, starts, axis=-1))


def objective(inputs: Inputs, answer: Answer) -> np.ndarray:
    """The objective at each lam. For overlapping groups, ``coefs`` are the latent copies."""
    columns, starts = blocks(inputs)
    coefs, mix = answer["coefs"], inputs.get("l1_ratio", 1.0)
    eta = (inputs["X"][:, columns] @ coefs.T).T + np.reshape(answer["intercepts"], (-1, 1))
    lengths = group_norms(coefs, starts).sum(axis=1)
    if inputs["method"] == "sparse_group_lasso":
        penalty = (1 - mix) * lengths + mix * np.abs(coefs).sum(axis=1)
    else:
        penalty = mix * lengths + (1 - mix) / 2 * (coefs**2).sum(axis=1)
    return LOSSES[inputs["family"]](inputs["y"], eta).mean(axis=1) + inputs["lams"] * penalty


def lam_max(inputs: Inputs) -> float:
    """The smallest lam at which every coefficient is zero."""
    columns, starts = blocks(inputs)
    y, mix = inputs["y"], inputs.get("l1_ratio", 1.0)
    scores = np.abs(inputs["X"].T @ (y - y.mean()))[columns] / len(y)
    longest = group_norms(scores, starts).max()
    if inputs["method"] != "sparse_group_lasso":
        return longest / mix

    def excess(lam: float) -> float:
        return group_norms(np.maximum(scores - lam * mix, 0), starts).max() - lam * (1 - mix)

    return brentq(excess, 0, 2 * longest, xtol=1e-15 * longest)


def with_grid(inputs: Inputs, depth: float = 0.01, points: int = 100) -> Inputs:
    """The inputs with ``lams`` added, log-spaced from lam_max down to ``depth`` times it."""
    return inputs | {"lams": lam_max(inputs) * np.geomspace(1, depth, points)}
