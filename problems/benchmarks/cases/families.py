"""Paths of the other response families, and of cooperative learning."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from problems.benchmarks import formulas, workloads
from problems.benchmarks.case import Answer, Case, Inputs
from problems.benchmarks.cases import staged
from problems.benchmarks.cases.linear import path_case
from problems.benchmarks.settings import Settings


def sample(response: str, n: int, p: int, **options: Any) -> Callable[[Settings], Inputs]:
    def inputs(settings: Settings) -> Inputs:
        rng = np.random.default_rng(settings.seed)
        X = workloads.design(rng, *settings.scaled(n, p), 0.5)
        model = {"X": X, "y": workloads.draw(rng, X, response), "family": response, **options}
        return formulas.with_grid(model | {"method": "lasso"})

    return inputs


def two_views(settings: Settings) -> Inputs:
    X, y, _ = workloads.regression(settings.seed, *settings.scaled(500, 10_000))
    # Alternate columns are correlated, so the two views have something to agree on.
    first, second = X[:, ::2].copy(), X[:, 1::2].copy()
    lams = np.abs(X.T @ y).max() / len(y) * np.geomspace(1, 0.01, 100)
    model = {"method": "cooperative", "family": "gaussian", "rho": 0.5, "lams": lams}
    return {"first": first, "second": second, "y": y} | model


def views_objective(inputs: Inputs, answer: Answer) -> np.ndarray:
    left, right = np.split(answer["coefs"], [inputs["first"].shape[1]], axis=1)
    f, g = inputs["first"] @ left.T, inputs["second"] @ right.T
    errors = inputs["y"][:, None] - answer["intercepts"] - f - g
    smooth = np.mean(errors**2, axis=0) + inputs["rho"] * np.var(f - g, axis=0)
    return smooth / 2 + inputs["lams"] * np.abs(answer["coefs"]).sum(axis=1)


family_case = partial(path_case, peers=["glmnet", "adelie"], target=2)

CASES = [
    family_case(name="poisson-lasso", inputs=sample("poisson", 1000, 10_000)),
    family_case(name="huber-lasso", inputs=sample("huber", 500, 10_000), peers=["skglm-huber"]),
    family_case(
        name="multi-response",
        inputs=sample("responses", 500, 10_000, family="gaussian", grouped=True),
    ),
    family_case(name="multinomial", inputs=sample("multinomial", 1000, 5000), peers=["glmnet"]),
    family_case(name="multinomial-grouped", inputs=sample("multinomial", 1000, 5000, grouped=True)),
    family_case(name="cox-efron", inputs=sample("cox", 500, 5000, ties="efron")),
    family_case(name="cox-breslow", inputs=sample("cox", 500, 5000, ties="breslow")),
    Case(
        name="cooperative",
        inputs=two_views,
        fit=staged.fit,
        objective=views_objective,
        peers=["multiview"],
        target=3,
        target_at_defaults=True,
    ),
]
