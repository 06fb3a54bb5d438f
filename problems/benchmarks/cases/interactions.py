"""Paths of hierNet and glinternet on continuous columns."""

from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

import cvxpen
from problems.benchmarks import workloads
from problems.benchmarks.case import Answer, Case, Inputs
from problems.benchmarks.settings import Settings


def path_inputs(
    settings: Settings, method: str, p: int, points: int, depth: float, **arguments: Any
) -> Inputs:
    n, p = settings.scaled(500, p)
    X, y = workloads.interactions(settings.seed, n, max(p, 10))
    lams = getattr(cvxpen, method)(X, y, **arguments).lam_max * np.geomspace(1, depth, points)
    return {"X": X, "y": y, "lams": lams, "method": method, "arguments": arguments}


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
    return (inputs["y"] - eta).var(axis=1) / 2 + inputs["lams"] * penalty


def hiernet_case(hierarchy: str, target: float) -> Case:
    return Case(
        name=f"hiernet-{hierarchy}",
        inputs=partial(
            path_inputs, method="hiernet", p=50, points=20, depth=0.01, hierarchy=hierarchy
        ),
        fit=fit_path,
        read=read_hiernet,
        objective=hiernet_objective,
        peers=["hierNet"],
        target=target,
        target_at_defaults=True,
    )


# The R package returns no latent coefficients, so every side reports its own objectives.
glinternet_case = partial(
    Case,
    inputs=partial(path_inputs, method="glinternet", p=1000, points=50, depth=0.1),
    fit=fit_path,
    objective=lambda inputs, answer: answer["objectives"],
    claimed=attrgetter("objectives"),
)

CASES = [
    hiernet_case("weak", target=20),
    hiernet_case("strong", target=200),
    glinternet_case(name="glinternet", peers=["glinternet"], target=20, target_at_defaults=True),
    glinternet_case(name="glinternet-adelie", peers=["adelie-interactions"]),
]
