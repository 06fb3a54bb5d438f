"""Paths of hierNet and glinternet."""

from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from scipy.special import expit

import cvxpen
from problems.benchmarks import workloads
from problems.benchmarks.case import Answer, Case, Inputs
from problems.benchmarks.settings import Settings


def path_inputs(
    settings: Settings,
    method: str,
    shape: tuple[int, int],
    points: int,
    depth: float,
    levels: tuple[int, ...] = (1,),
    **arguments: Any,
) -> Inputs:
    """The columns have these numbers of levels in turn, where one stands for continuous."""
    (n, p), arguments = settings.scaled(*shape), {"family": "gaussian"} | arguments
    X, y = workloads.interactions(settings.seed, n, max(p, 10), arguments["family"])
    counts = np.resize(levels, X.shape[1])
    if (counts > 1).any():
        X = np.where(counts > 1, X.argsort(axis=0).argsort(axis=0) * counts // n, X)
        arguments["categorical"] = np.flatnonzero(counts > 1)
    lams = getattr(cvxpen, method)(X, y, **arguments).lam_max * np.geomspace(1, depth, points)
    data = {"X": X, "y": y, "lams": lams, "levels": counts}
    return data | {"method": method, "arguments": arguments}


def fit_path(inputs: Inputs) -> Any:
    declare = getattr(cvxpen, inputs["method"])
    return declare(inputs["X"], inputs["y"], **inputs["arguments"]).path(inputs["lams"])


def read_hiernet(path: Any) -> Answer:
    return {"betas": [fit.beta for fit in path], "thetas": [fit.theta.toarray() for fit in path]}


def hiernet_objective(inputs: Inputs, answer: Answer) -> np.ndarray:
    """At the best intercept, and for the strong hierarchy at the nearest symmetric Θ."""
    X, betas, thetas = inputs["X"], np.array(answer["betas"]), np.array(answer["thetas"])
    if inputs["arguments"]["hierarchy"] == "strong":
        thetas = (thetas + thetas.transpose(0, 2, 1)) / 2
    S, rows = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1), np.abs(thetas).sum(axis=2)
    eta = betas @ S.T + (S @ thetas * S).sum(axis=2) / 2
    penalty = (np.maximum(np.abs(betas), rows) + rows / 2).sum(axis=1)
    return best_loss(eta, inputs["y"], inputs["arguments"]["family"]) + inputs["lams"] * penalty


def best_loss(eta: np.ndarray, y: np.ndarray, family: str) -> np.ndarray:
    """The mean loss of each row of predictors, at its best intercept."""
    if family == "gaussian":
        return (y - eta).var(axis=1) / 2
    eta = eta - eta.mean(axis=1, keepdims=True)
    for _ in range(1000):  # The curvature is at most a quarter, so these steps never overshoot.
        eta += 4 * (y - expit(eta)).mean(axis=1, keepdims=True)
    return (np.logaddexp(0, eta) - y * eta).mean(axis=1)


def hiernet_case(name: str, p: int, target: float | None = None, **arguments: Any) -> Case:
    return Case(
        name=name,
        inputs=partial(
            path_inputs, method="hiernet", shape=(500, p), points=20, depth=0.01, **arguments
        ),
        fit=fit_path,
        read=read_hiernet,
        objective=hiernet_objective,
        peers=["hierNet"],
        target=target,
        target_at_defaults=True,
    )


def glinternet_case(
    name: str, peer: str = "glinternet", target: float | None = None, **inputs: Any
) -> Case:
    """The R package returns no latent coefficients, so every side reports its own objectives."""
    inputs = {"shape": (500, 1000), "points": 50, "depth": 0.1} | inputs
    return Case(
        name=name,
        inputs=partial(path_inputs, method="glinternet", **inputs),
        fit=fit_path,
        objective=lambda inputs, answer: answer["objectives"],
        claimed=attrgetter("objectives"),
        peers=[peer],
        target=target,
        target_at_defaults=True,
    )


CASES = [
    hiernet_case("hiernet-weak", 50, target=20, hierarchy="weak"),
    hiernet_case("hiernet-strong", 50, target=200, hierarchy="strong"),
    glinternet_case("glinternet", target=20),
    glinternet_case("glinternet-adelie", "adelie-interactions"),
    hiernet_case("grid-hiernet-small", 10, hierarchy="weak"),
    hiernet_case("grid-hiernet-binomial", 20, hierarchy="weak", family="binomial"),
    glinternet_case("grid-glinternet-small", shape=(200, 10), depth=0.01),
    glinternet_case("grid-glinternet-binomial", shape=(500, 100), family="binomial"),
    glinternet_case("grid-glinternet-categorical", shape=(500, 200), levels=(3,)),
    glinternet_case("grid-glinternet-mixed", shape=(2000, 30), levels=(1, 2, 5, 10), depth=0.03),
]
