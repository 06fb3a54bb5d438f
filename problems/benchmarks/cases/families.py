"""Paths of the other response families, and of cooperative learning."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import huber, logsumexp, xlogy

import cvxpen
from problems.benchmarks import workloads
from problems.benchmarks.case import Answer, Case, Inputs
from problems.benchmarks.settings import Settings

OUTPUTS = 4  # responses or classes


def draw(rng: np.random.Generator, X: np.ndarray, family: str) -> np.ndarray:
    """A response that depends on 40 columns."""
    chosen = rng.choice(X.shape[1], min(40, X.shape[1]), replace=False)
    signals = X[:, chosen] @ rng.standard_normal((len(chosen), OUTPUTS))
    signals /= signals.std(axis=0)
    signal = signals[:, 0]
    if family == "poisson":
        return rng.poisson(np.exp(0.5 + signal)).astype(float)
    if family == "multinomial":
        return (3 * signals + rng.gumbel(size=signals.shape)).argmax(axis=1)
    if family == "huber":
        return 2 * signal + rng.standard_t(2, len(X))
    if family == "cox":
        failure, censoring = rng.exponential(np.exp(-1.5 * signal)), rng.exponential(3, len(X))
        return np.column_stack([np.ceil(100 * np.minimum(failure, censoring)), failure < censoring])
    return signals + rng.standard_normal(signals.shape) / np.sqrt(3)


def cox(y: np.ndarray, eta: np.ndarray, efron: bool) -> tuple[float, np.ndarray]:
    """The negative log partial likelihood above its lower bound, and the martingale residuals."""
    (time, event), risk = y.T, np.exp(eta)
    value, expected = -event @ eta, np.zeros(len(y))
    for t in np.unique(time[event > 0]):
        tied = (time == t) * event
        gone = efron * np.arange(tied.sum()) / tied.sum()
        totals = risk @ (time >= t) - gone * (risk @ tied)
        value += np.log(totals / (1 - gone) / tied.sum()).sum()
        expected += risk * ((time >= t) * (1 / totals).sum() - tied * (gone / totals).sum())
    return value, event - expected


def loss(inputs: Inputs, eta: np.ndarray) -> float:
    """The mean loss, measured from its lower bound so that relative errors mean something."""
    y, family = inputs["y"], inputs["family"]
    if family == "poisson":
        return np.mean(np.exp(eta) - y * eta - y + xlogy(y, y))
    if family == "multinomial":
        return np.mean(logsumexp(eta, axis=1) - eta[np.arange(len(y)), y])
    if family == "huber":
        return np.mean(huber(1.0, y - eta))
    if family == "cox":
        return cox(y, eta, inputs["ties"] == "efron")[0] / len(y)
    return np.sum((y - eta) ** 2) / (2 * len(y))


def lengths(inputs: Inputs, values: np.ndarray) -> np.ndarray:
    """The size of each thing that the penalty takes in or out."""
    return np.linalg.norm(values, axis=1) if inputs.get("grouped") else np.abs(values)


def objective(inputs: Inputs, answer: Answer) -> np.ndarray:
    X, fits = inputs["X"], zip(answer["coefs"], answer["intercepts"], inputs["lams"])
    return np.array(
        [loss(inputs, X @ b + b0) + lam * lengths(inputs, b).sum() for b, b0, lam in fits]
    )


def sample(family: str, n: int, p: int, **options: Any) -> Callable[[Settings], Inputs]:
    def inputs(settings: Settings) -> Inputs:
        rng = np.random.default_rng(settings.seed)
        X = workloads.design(rng, *settings.scaled(n, p), 0.5)
        model = {"X": X, "y": (y := draw(rng, X, family)), "family": family, **options}
        if family == "cox":
            residuals = cox(y, np.zeros(len(y)), options["ties"] == "efron")[1]
        elif family == "huber":
            centre = brentq(lambda c: np.clip(y - c, -1, 1).sum(), y.min(), y.max())
            residuals = np.clip(y - centre, -1, 1)
        else:
            observed = np.eye(OUTPUTS)[y] if family == "multinomial" else y
            residuals = observed - observed.mean(axis=0)
        lam_max = lengths(model, X.T @ residuals).max() / len(y)
        return model | {"lams": lam_max * np.geomspace(1, 0.01, 100)}

    return inputs


def fit_path(inputs: Inputs) -> Any:
    options = {key: inputs[key] for key in ("family", "grouped", "ties") if key in inputs}
    return cvxpen.lasso(inputs["X"], inputs["y"], **options).path(inputs["lams"])


def two_views(settings: Settings) -> Inputs:
    X, y, _ = workloads.regression(settings.seed, *settings.scaled(500, 10_000))
    # Alternate columns are correlated, so the two views have something to agree on.
    first, second = X[:, ::2].copy(), X[:, 1::2].copy()
    lams = np.abs(X.T @ y).max() / len(y) * np.geomspace(1, 0.01, 100)
    return {"first": first, "second": second, "y": y, "rho": 0.5, "lams": lams}


def fit_views(inputs: Inputs) -> Any:
    views = [inputs["first"], inputs["second"]]
    return cvxpen.cooperative(views, inputs["y"], rho=inputs["rho"]).path(inputs["lams"])


def views_objective(inputs: Inputs, answer: Answer) -> np.ndarray:
    left, right = np.split(answer["coefs"], [inputs["first"].shape[1]], axis=1)
    f, g = inputs["first"] @ left.T, inputs["second"] @ right.T
    errors = inputs["y"][:, None] - answer["intercepts"] - f - g
    smooth = np.mean(errors**2, axis=0) + inputs["rho"] * np.var(f - g, axis=0)
    return smooth / 2 + inputs["lams"] * np.abs(answer["coefs"]).sum(axis=1)


family_case = partial(Case, fit=fit_path, objective=objective, peers=["glmnet", "adelie"], target=2)

CASES = [
    family_case(name="poisson-lasso", inputs=sample("poisson", 1000, 10_000)),
    family_case(name="huber-lasso", inputs=sample("huber", 500, 10_000), peers=["skglm-huber"]),
    family_case(name="multi-response", inputs=sample("gaussian", 500, 10_000, grouped=True)),
    family_case(name="multinomial", inputs=sample("multinomial", 1000, 5000), peers=["glmnet"]),
    family_case(name="multinomial-grouped", inputs=sample("multinomial", 1000, 5000, grouped=True)),
    family_case(name="cox-efron", inputs=sample("cox", 500, 5000, ties="efron")),
    family_case(name="cox-breslow", inputs=sample("cox", 500, 5000, ties="breslow")),
    Case(
        name="cooperative",
        inputs=two_views,
        fit=fit_views,
        objective=views_objective,
        peers=["multiview"],
        target=3,
        target_at_defaults=True,
    ),
]
