"""The graphical lasso, on generated data, on stock returns and on protein levels.

The prices are those of ``stockdata`` in the R package huge (Zhao et al., 2012), and the proteins
those of Sachs et al. (2005). Each is a CSV file.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import cvxpen
from cvxpen.estimators import GraphicalLasso, GraphicalLassoCV
from problems.benchmarks import workloads
from problems.benchmarks.case import Answer, Case, Inputs
from problems.benchmarks.cases.real import read_csv
from problems.benchmarks.settings import Settings

Covariance = Callable[[Settings], np.ndarray]


def sparse_graph(n: int, p: int) -> Covariance:
    return lambda settings: workloads.correlation(settings.seed, *settings.scaled(n, p))


def rows(settings: Settings, n: int, p: int, corr: float = 0.5, factor: float = 0.5) -> np.ndarray:
    rng = np.random.default_rng(settings.seed)
    return workloads.design(rng, *settings.scaled(n, p), corr, factor)


def chain(n: int, p: int, corr: float, factor: float) -> Covariance:
    return lambda settings: np.corrcoef(rows(settings, n, p, corr, factor).T)


def sachs(settings: Settings) -> np.ndarray:
    return np.corrcoef(np.log(read_csv(settings.data / "sachs.csv.gz")).T)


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
        cost -= lam * np.trace(precision) * inputs.get("free_diagonal", False)
        return cost - volume if sign > 0 else np.inf

    return np.array(list(map(at, inputs["lams"], answer["precisions"])))


def case(name: str, covariance: Covariance, lam: float, points: int = 1, **options: Any) -> Case:
    """A fit at lam, or a log-spaced path from lam_max down to it."""

    def inputs(settings: Settings) -> Inputs:
        S = covariance(settings)
        return {"S": S, "lams": np.geomspace(lam, np.abs(np.tril(S, -1)).max(), points)[::-1]}

    return Case(
        name=name,
        inputs=inputs,
        fit=fit,
        read=lambda fits: {"precisions": [fit.precision for fit in fits]},
        certificates=lambda fits: [fit.certificate for fit in fits],
        objective=objective,
        **{"peers": ["glassoFast", "glasso"], "target": 2} | options,
    )


def estimator_inputs(settings: Settings, n: int, p: int, lams: Any, frame: bool) -> Inputs:
    X = rows(settings, n, p).astype(np.float32 if frame else float)
    S = np.cov(X.T, bias=True)
    return {"X": X, "S": S, "lams": np.array(lams), "frame": frame, "free_diagonal": True}


def fit_estimator(inputs: Inputs) -> Any:
    X, lams = pd.DataFrame(inputs["X"]) if inputs["frame"] else inputs["X"], inputs["lams"]
    return (GraphicalLassoCV(alphas=lams) if len(lams) > 1 else GraphicalLasso(lams[0])).fit(X)


def estimator_case(name: str, n: int, p: int, lams: Any, frame: bool = False) -> Case:
    """From rows, which may be a float32 frame. Several lams are cross-validated."""
    return Case(
        name=name,
        inputs=partial(estimator_inputs, n=n, p=p, lams=lams, frame=frame),
        fit=fit_estimator,
        read=lambda estimator: {"precisions": [estimator.precision_]},
        certificates=lambda estimator: [estimator.certificate_],
        objective=objective if len(lams) == 1 else None,
        peers=["scikit-learn-graphical"],
    )


grid_case = partial(case, target=None)

CASES = [
    case("graphical-lam-0.2", sparse_graph(500, 1000), 0.2),
    case("graphical-lam-0.1", sparse_graph(500, 1000), 0.1, target=2.5),
    case("graphical-wide", sparse_graph(100, 200), 0.05),
    case("graphical-path", sparse_graph(500, 1000), 0.1, points=20, peers=["glassoFast"]),
    case("graphical-shared-factor", chain(200, 500, corr=0.5, factor=1), 0.2),
    case("graphical-stocks", stocks, 0.1, needs_data=True),
    case("graphical-stocks-path", stocks, 0.02, points=20, needs_data=True),
    grid_case("grid-graphical-small", sparse_graph(200, 100), 0.05),
    grid_case("grid-graphical-small-path", sparse_graph(100, 30), 0.005, points=100),
    grid_case("grid-graphical-dense", sparse_graph(1000, 300), 0.003),
    grid_case("grid-graphical-dense-wide", sparse_graph(100, 200), 0.005),
    grid_case("grid-graphical-correlated", chain(400, 200, corr=0.99, factor=0), 0.05),
    grid_case("grid-graphical-sachs", sachs, 0.001, points=100, needs_data=True),
    estimator_case("grid-graphical-estimator", 200, 50, [0.05]),
    estimator_case("grid-graphical-frame", 20_000, 200, [0.05], frame=True),
    estimator_case("grid-graphical-cv", 200, 40, np.geomspace(0.6, 0.02, 10)),
]
