"""Objectives and lam grids of the linear models, in plain NumPy and independent of cvxpen.

Inputs are ``X``, ``y``, ``family``, ``method`` (a name in cvxpen), ``lams``, and the method's
``l1_ratio``, ``grouped``, ``ties`` and ``groups``: sorted labels, or lists of columns that overlap.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import huber, logsumexp, xlogy

from problems.benchmarks.case import Answer, Inputs


def cox(inputs: Inputs, eta: np.ndarray) -> tuple[float, np.ndarray]:
    """The negative log partial likelihood above its lower bound, and the martingale residuals."""
    (time, event), risk = inputs["y"].T, np.exp(eta)
    level = np.unique(time, return_inverse=True)[1]
    deaths = np.bincount(level, event).astype(int)
    died = np.arange(len(deaths)).repeat(deaths)  # the level of each event's time
    rank = np.arange(len(died)) - died.searchsorted(died)
    gone = (inputs.get("ties", "efron") == "efron") * rank / deaths[died]
    at_risk = np.bincount(level, risk)[::-1].cumsum()[::-1]
    totals = at_risk[died] - gone * np.bincount(level, risk * event)[died]
    hazard, spared = (np.bincount(died, share / totals, len(deaths)) for share in (1, gone))
    expected = risk * (hazard.cumsum()[level] - event * spared[level])
    return np.log(totals / (1 - gone) / deaths[died]).sum() - event @ eta, event - expected


def loss(inputs: Inputs, eta: np.ndarray) -> float:
    """The summed loss, measured from its lower bound so that relative errors mean something."""
    y = inputs["y"]
    match inputs["family"]:
        case "binomial":
            return np.sum(np.logaddexp(0, eta) - y * eta)
        case "poisson":
            return np.sum(np.exp(eta) - y * eta - y + xlogy(y, y))
        case "multinomial":
            return np.sum(logsumexp(eta, axis=1) - eta[np.arange(len(y)), y])
        case "huber":
            return np.sum(huber(1.0, y - eta))
        case "cox":
            return cox(inputs, eta)[0]
    return np.sum((y - eta) ** 2) / 2


def null_residuals(inputs: Inputs) -> np.ndarray:
    """Minus the loss's gradient where only the intercept is fitted."""
    y = inputs["y"]
    match inputs["family"]:
        case "cox":
            return cox(inputs, np.zeros(len(y)))[1]
        case "huber":
            centre = brentq(lambda c: np.clip(y - c, -1, 1).sum(), y.min(), y.max())
            return np.clip(y - centre, -1, 1)
        case "multinomial":
            y = np.eye(y.max() + 1)[y]
    return y - y.mean(axis=0)


def members(inputs: Inputs) -> np.ndarray | slice:
    """The column behind each coefficient. An overlap repeats some."""
    overlapping = inputs["method"] == "overlapping_group_lasso"
    return np.concatenate(inputs["groups"]) if overlapping else slice(None)


def lengths(inputs: Inputs, values: np.ndarray) -> np.ndarray:
    """The size of each thing that the penalty takes in or out."""
    if values.ndim == 2 and (inputs.get("grouped") or "groups" in inputs):
        values = np.linalg.norm(values, axis=1)
    if "groups" not in inputs:
        return np.abs(values)
    if inputs["method"] == "overlapping_group_lasso":
        return group_norms(values, np.cumsum([0, *map(len, inputs["groups"][:-1])]))
    return group_norms(values, np.unique(inputs["groups"], return_index=True)[1])


def group_norms(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.sqrt(np.add.reduceat(values**2, starts))


def penalty(inputs: Inputs, coef: np.ndarray) -> float:
    mix, norms = inputs.get("l1_ratio", 1.0), lengths(inputs, coef).sum()
    if inputs["method"] == "sparse_group_lasso":
        return (1 - mix) * norms + mix * np.abs(coef).sum()
    return mix * norms + (1 - mix) / 2 * np.sum(coef**2)


def objective(inputs: Inputs, answer: Answer) -> np.ndarray:
    """The objective at each lam. For overlapping groups, ``coefs`` are the latent copies."""
    X, coefs = inputs["X"][:, members(inputs)], np.asarray(answer["coefs"], float)
    by_column = np.moveaxis(coefs, 1, 0)
    products = (X @ by_column.reshape(len(by_column), -1)).reshape(-1, *by_column.shape[1:])
    intercepts = np.reshape(answer["intercepts"], (len(coefs), -1))
    return np.array(
        [
            loss(inputs, products[:, k] + intercepts[k]) / len(products)
            + lam * penalty(inputs, coefs[k])
            for k, lam in enumerate(inputs["lams"])
        ]
    )


def lam_max(inputs: Inputs) -> float:
    """The smallest lam at which every coefficient is zero; for a ridge, where glmnet starts."""
    X, mix = inputs["X"], inputs.get("l1_ratio", 1.0)
    scores = np.abs(X.T @ null_residuals(inputs))[members(inputs)] / X.shape[0]
    longest = lengths(inputs, scores).max()
    if inputs["method"] != "sparse_group_lasso":
        return longest / max(mix, 1e-3)

    def excess(lam: float) -> float:
        return lengths(inputs, np.maximum(scores - lam * mix, 0)).max() - lam * (1 - mix)

    return brentq(excess, 0, 2 * longest, xtol=1e-15 * longest)


def with_grid(inputs: Inputs, depth: float = 0.01, points: int = 100) -> Inputs:
    """The inputs with ``lams`` added, log-spaced from lam_max down to ``depth`` times it."""
    return inputs | {"lams": lam_max(inputs) * np.geomspace(1, depth, points)}
