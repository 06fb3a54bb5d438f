"""The gaussian lasso and elastic net."""

from typing import Any

from sklearn.linear_model import ElasticNet, enet_path

from problems.benchmarks.peers._centring import prepare, read  # noqa: F401

PACKAGE = "scikit-learn"
TOLERANCE = ElasticNet().tol


def fit(data: dict[str, Any], tol: float) -> Any:
    mix = data.get("l1_ratio", 1.0)
    return enet_path(
        **data["centred"], alphas=data["lams"], l1_ratio=mix, tol=tol, max_iter=10**6, copy_X=False
    )
