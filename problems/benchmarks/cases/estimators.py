"""One call of an estimator's ``fit``, beside scikit-learn's own."""

from functools import partial
from typing import Any

import numpy as np

from cvxpen.estimators import Lasso
from problems.benchmarks import formulas, workloads
from problems.benchmarks.case import Answer, Case, Inputs
from problems.benchmarks.settings import Settings


def one_alpha(settings: Settings, n: int, p: int) -> Inputs:
    X, y, _ = workloads.regression(settings.seed, *settings.scaled(n, p))
    model = {"X": X, "y": y, "method": "lasso", "family": "gaussian"}
    return model | {"lams": np.array([0.02 * formulas.lam_max(model)])}


def read(estimator: Any) -> Answer:
    return {"coefs": estimator.coef_[None], "intercepts": np.array([estimator.intercept_])}


CASES = [
    Case(
        name=f"estimator-lasso-{size}",
        inputs=partial(one_alpha, n=n, p=p),
        fit=lambda inputs: Lasso(inputs["lams"][0]).fit(inputs["X"], inputs["y"]),
        read=read,
        certificates=lambda estimator: [estimator.certificate_],
        objective=formulas.objective,
        peers=["scikit-learn-estimator"],
    )
    for size, n, p in [("small", 200, 100), ("wide", 500, 5000)]
]
