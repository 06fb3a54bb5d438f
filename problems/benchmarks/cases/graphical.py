"""The graphical lasso, on generated data and on stock returns.

The prices are those of ``stockdata`` in the R package huge (Zhao et al., 2012), as a CSV file.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import cvxpen
from problems.benchmarks import workloads
from problems.benchmarks.case import Answer, Case, Inputs
from problems.benchmarks.cases.real import read_csv
from problems.benchmarks.settings import Settings

Covariance = Callable[[Settings], np.ndarray]


def sparse_graph(n: int, p: int) -> Covariance:
    return lambda settings: workloads.correlation(settings.seed, *settings.scaled(n, p))


def shared_factor(settings: Settings) -> np.ndarray:
    rng = np.random.default_rng(settings.seed)
    return np.corrcoef(workloads.design(rng, *settings.scaled(200, 500), corr=0.5, factor=1).T)


def stocks(settings: Settings) -> np.ndarray:
    """Daily log returns, clipped because the prices are not adjusted for splits."""
    returns = np.diff(np.log(read_csv(settings.data / "stock_prices.csv.gz")), axis=0)
    return np.corrcoef(returns.clip(-0.1, 0.1).T)


def fit(inputs: Inputs) -> list[Any]:
    S, lams = inputs["S"], inputs["lams"]
    if len(lams) == 1:
        return [cvxpen.graphical_lasso(S, lam=lams[0]).solve()]
    return cvxpen.graphical_lasso(S).path(lams)


def objective(inputs: Inputs, answer: Answer) -> np.ndarray:
    def at(lam: float, precision: np.ndarray) -> float:
        sign, volume = np.linalg.slogdet(precision)
        cost = np.vdot(inputs["S"], precision) + lam * np.abs(precision).sum()
        return cost - volume if sign > 0 else np.inf

    return np.array(list(map(at, inputs["lams"], answer["precisions"])))


def case(name: str, covariance: Covariance, lam: float, points: int = 1, **options: Any) -> Case:
    """A fit at lam, or a log-spaced path from lam_max down to it."""

    def inputs(settings: Settings) -> Inputs:
        S = covariance(settings)
        return {"S": S, "lams": np.geomspace(lam, np.abs(np.tril(S, -1)).max(), points)[::-1]}

    return Case(
        name=f"graphical-{name}",
        inputs=inputs,
        fit=fit,
        read=lambda fits: {"precisions": [fit.precision for fit in fits]},
        certificates=lambda fits: [fit.certificate for fit in fits],
        objective=objective,
        **{"peers": ["glassoFast", "glasso"], "target": 2} | options,
    )


stock_case = partial(case, covariance=stocks, needs_data=True)

CASES = [
    case("lam-0.2", sparse_graph(500, 1000), 0.2),
    case("lam-0.1", sparse_graph(500, 1000), 0.1, target=2.5),
    case("wide", sparse_graph(100, 200), 0.05),
    case("path", sparse_graph(500, 1000), 0.1, points=20, peers=["glassoFast"]),
    case("shared-factor", shared_factor, 0.2),
    stock_case("stocks", lam=0.1),
    stock_case("stocks-path", lam=0.02, points=20),
]
