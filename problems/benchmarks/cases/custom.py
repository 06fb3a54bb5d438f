"""Penalties that couple the coefficients, and one that the compiler does not know."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
from scipy.special import ndtri

import cvxpen
from problems.benchmarks import workloads
from problems.benchmarks.case import Answer, Case, Inputs
from problems.benchmarks.cases.plain import least_squares, plain_case, plain_inputs
from problems.benchmarks.settings import Settings


def fused_lasso(inputs: Inputs) -> cp.Problem:
    return least_squares(inputs, lambda beta: cp.norm1(beta) + cp.tv(beta))


def bridge(inputs: Inputs) -> cp.Problem:
    return least_squares(inputs, lambda beta: cp.pnorm(beta, 1.5))


def objective(inputs: Inputs, answer: Answer, penalty: Callable[[np.ndarray], float]) -> float:
    residual = inputs["y"] - inputs["X"] @ answer["coef"]
    return np.mean(residual**2) / 2 + inputs["lam"] * penalty(answer["coef"])


def tall_inputs(settings: Settings) -> Inputs:
    X, y, _ = workloads.regression(settings.seed, *settings.scaled(50_000, 100))
    return {"X": X, "y": y, "lam": 0.03, "declare": f"{__name__}:bridge"}


def slope_inputs(settings: Settings, n: int, p: int, depths: np.ndarray) -> Inputs:
    """Benjamini-Hochberg weights at q = 0.1, and lams as shares of the largest."""
    X, y, _ = workloads.regression(settings.seed, *settings.scaled(n, p))
    weights = ndtri(1 - 0.1 * np.arange(1, X.shape[1] + 1) / (2 * X.shape[1]))
    scores = np.sort(np.abs(X.T @ (y - y.mean())))[::-1] / len(y)
    lams = (scores.cumsum() / weights.cumsum()).max() * depths
    return {"X": X, "y": y, "weights": weights, "lams": lams}


def slope_path(inputs: Inputs) -> Any:
    def penalty(beta: cp.Expression) -> cp.Expression:
        return cp.dotsort(cp.abs(beta), inputs["weights"])

    return cvxpen.regression(inputs["X"], inputs["y"], penalty=penalty).path(inputs["lams"])


def slope_objective(inputs: Inputs, answer: Answer) -> np.ndarray:
    coefs = answer["coefs"]
    coefs = coefs if isinstance(coefs, np.ndarray) else coefs.toarray()
    residuals = inputs["y"] - coefs @ inputs["X"].T - np.reshape(answer["intercepts"], (-1, 1))
    penalties = np.sort(np.abs(coefs))[:, ::-1] @ inputs["weights"]
    return np.mean(residuals**2, axis=1) / 2 + inputs["lams"] * penalties


slope_case = partial(Case, fit=slope_path, objective=slope_objective, peers=["sortedl1"], target=2)

CASES = [
    plain_case(
        name="plain-fused-lasso",
        inputs=partial(plain_inputs, declare=fused_lasso),
        objective=partial(objective, penalty=lambda b: np.abs(b).sum() + np.abs(np.diff(b)).sum()),
    ),
    plain_case(
        name="plain-unknown-penalty",
        inputs=tall_inputs,
        objective=partial(objective, penalty=partial(np.linalg.norm, ord=1.5)),
        target=50,
    ),
    slope_case(
        name="slope-path",
        inputs=partial(slope_inputs, n=200, p=10_000, depths=np.geomspace(1, 0.01, 100)),
    ),
    slope_case(
        name="slope-one-lam", inputs=partial(slope_inputs, n=500, p=5000, depths=np.array([0.1]))
    ),
]
