"""Cross-validation, and the methods that are fitted in stages."""

from functools import partial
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
    model = {"X": X, "y": y, "method": "unilasso", "family": "gaussian"}
    return model | {"lams": lam_max * np.geomspace(1, 0.01, 100)}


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


def usual(settings: Settings, method: str, family: str, n: int, p: int, cv: bool) -> Inputs:
    """Data for uniLasso or for two views. The peers' objectives differ from ours, or are hidden."""
    rng, (n, p) = np.random.default_rng(settings.seed), settings.scaled(n, p)
    X = workloads.design(rng, n, p, 0.5)
    inputs = {"X": X, "y": workloads.draw(rng, X, family), "method": method, "family": family}
    if method == "cooperative":
        inputs |= {"first": X[:, ::2].copy(), "second": X[:, 1::2].copy(), "rho": 0.5}
    lams = declare(inputs).lam_max * np.geomspace(1, 0.01, 100)
    return inputs | {"lams": lams} | ({"folds": np.arange(n) % 10} if cv else {})


def declare(inputs: Inputs) -> Any:
    data = [inputs["first"], inputs["second"]] if "rho" in inputs else inputs["X"]
    return getattr(cvxpen, inputs["method"])(data, inputs["y"], family=inputs["family"])


def fit(inputs: Inputs) -> Any:
    model, lams = declare(inputs), inputs["lams"]
    return model.cv(lams, inputs["folds"]) if "folds" in inputs else model.path(lams)


def cell(method: str, family: str, interface: str, shape: str, n: int, p: int) -> Case:
    return Case(
        name=f"grid-{method}-{family}-{interface}-{shape}",
        inputs=partial(usual, method=method, family=family, n=n, p=p, cv=interface == "cv"),
        fit=fit,
        peers=["multiview" if method == "cooperative" else "uniLasso"],
    )


CASES = [
    cell("unilasso", "gaussian", "cv", "wide", 250, 5000),
    cell("unilasso", "gaussian", "path", "tall", 10_000, 100),
    cell("unilasso", "binomial", "path", "wide", 250, 5000),
    cell("unilasso", "cox", "path", "small", 200, 50),
    cell("cooperative", "gaussian", "cv", "small", 200, 50),
    cell("cooperative", "gaussian", "path", "tall", 10_000, 100),
    cell("cooperative", "binomial", "path", "small", 200, 50),
    cell("cooperative", "poisson", "path", "small", 200, 50),
    Case(name="cv-lasso", inputs=folded, fit=fit, peers=["glmnet"], target=3),
    Case(
        name="unilasso",
        inputs=guided,
        fit=fit,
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
