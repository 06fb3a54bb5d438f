"""Cross-validation, and the methods that are fitted in stages."""

from typing import Any

import numpy as np

import cvxpen
from problems.benchmarks import formulas, workloads
from problems.benchmarks.case import Answer, Case, Inputs
from problems.benchmarks.settings import Settings


def folded(settings: Settings) -> Inputs:
    X, y, _ = workloads.regression(settings.seed, *settings.scaled(500, 20_000))
    model = {
        "X": X,
        "y": y,
        "method": "lasso",
        "family": "gaussian",
        "folds": np.arange(len(y)) % 10,
    }
    return formulas.with_grid(model)


def cross_validate(inputs: Inputs) -> Any:
    model = cvxpen.lasso(inputs["X"], inputs["y"])
    return model.cv(inputs["lams"], inputs["folds"])


def univariate(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's intercept and slope, and its leave-one-out predictions."""
    centred = X - X.mean(axis=0)
    squares = (centred**2).sum(axis=0)
    slopes, leverage = y @ centred / squares, 1 / len(y) + centred**2 / squares
    left_out = (y.mean() + centred * slopes - leverage * y[:, None]) / (1 - leverage)
    return y.mean() - slopes * X.mean(axis=0), slopes, left_out


def guided(settings: Settings) -> Inputs:
    X, y, _ = workloads.regression(settings.seed, *settings.scaled(500, 20_000))
    lam_max = ((y - y.mean()) @ univariate(X, y)[2]).max() / len(y)
    return {"X": X, "y": y, "lams": lam_max * np.geomspace(1, 0.01, 100)}


def stage_two(inputs: Inputs, answer: Answer) -> np.ndarray:
    intercepts, slopes, left_out = univariate(inputs["X"], inputs["y"])
    theta = answer["coefs"] / slopes
    eta = theta @ left_out.T + (np.ravel(answer["intercepts"]) - theta @ intercepts)[:, None]
    return ((inputs["y"] - eta) ** 2).mean(axis=1) / 2 + inputs["lams"] * theta.sum(axis=1)


def cohorts(n: int, p: int, count: int, **options: Any) -> Any:
    """Groups of rows that share ten coefficients, and have five of their own."""

    def inputs(settings: Settings) -> Inputs:
        rng, (rows, columns) = np.random.default_rng(settings.seed), settings.scaled(n, p)
        rows = max(rows, 12 * count)
        X, groups = workloads.design(rng, rows, columns, 0.5), np.arange(rows) % count
        coefs = np.zeros((count, columns))
        coefs[:, rng.choice(columns, 10)] = rng.standard_normal(10)
        for own in coefs:
            own[rng.choice(columns, 5)] += rng.standard_normal(5) / 2
        y = workloads.response(rng, np.vecdot(X, coefs[groups]))
        return {"X": X, "y": y, "groups": groups, **options}

    return inputs


def pretrain(inputs: Inputs) -> Any:
    model = cvxpen.pretrained_lasso(inputs["X"], inputs["y"], sample_groups=inputs["groups"])
    return model.cv(grid={"pretrain": inputs["grid"]}) if "grid" in inputs else model.solve()


CASES = [
    Case(name="cv-lasso", inputs=folded, fit=cross_validate, peers=["glmnet"], target=3),
    Case(
        name="unilasso",
        inputs=guided,
        fit=lambda inputs: cvxpen.unilasso(inputs["X"], inputs["y"]).path(inputs["lams"]),
        objective=stage_two,
        peers=["uniLasso"],
        target=8,
        target_at_defaults=True,
    ),
    *(
        Case(name=name, inputs=inputs, fit=pretrain, peers=["ptLasso"], target=3)
        for name, inputs in {
            "pretrained": cohorts(500, 5000, 5),
            "pretrained-small": cohorts(200, 1000, 2),
            "pretrained-grid": cohorts(200, 1000, 2, grid=np.linspace(0, 1, 11)),
        }.items()
    ),
]
