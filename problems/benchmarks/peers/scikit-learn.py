"""The gaussian lasso and elastic net, of one response or many. Optional input: folds."""

from typing import Any

from sklearn.linear_model import ElasticNet, ElasticNetCV, enet_path
from sklearn.model_selection import PredefinedSplit

from problems.benchmarks.peers import _centring

PACKAGE = "scikit-learn"
TOLERANCE = ElasticNet().tol


def fit(data: dict[str, Any], tol: float) -> Any:
    options = {"alphas": data["lams"], "l1_ratio": data.get("l1_ratio", 1.0), "tol": tol}

    def path() -> Any:
        return enet_path(**_centring.centred(data), **options, max_iter=10**6, copy_X=False)

    if "folds" not in data:
        return path()
    folds = PredefinedSplit(data["folds"])
    ElasticNetCV(**options, max_iter=10**6, cv=folds, n_jobs=data["threads"]).fit(
        data["X"], data["y"]
    )
    return path


def read(result: Any, data: dict[str, Any]) -> dict[str, Any]:
    return _centring.read(result() if callable(result) else result, data)
