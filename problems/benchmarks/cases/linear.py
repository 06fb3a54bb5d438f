"""Paths of the lasso and the group penalties, on generated data."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

import cvxpen
from problems.benchmarks import formulas, workloads
from problems.benchmarks.case import Case, Inputs
from problems.benchmarks.settings import Settings


def options_of(inputs: Inputs) -> Inputs:
    names = "family", "groups", "l1_ratio", "grouped", "ties"
    return {name: inputs[name] for name in names if name in inputs}


def declare(inputs: Inputs) -> Any:
    return getattr(cvxpen, inputs["method"])(inputs["X"], inputs["y"], **options_of(inputs))


def fit_path(inputs: Inputs) -> Any:
    return declare(inputs).path(inputs["lams"])


def peers_for(method: str, response: str, sparse: bool = False, cv: bool = False) -> list[str]:
    """Every peer that fits this model."""
    single, group = method in ("lasso", "elastic_net"), method == "group_lasso"
    overlap, usual = method == "overlapping_group_lasso", response in ("gaussian", "binomial")
    mixed_logistic = method == "sparse_group_lasso" and response == "binomial"
    able = {
        "glmnet": single and response != "huber",
        "adelie": (single or group or overlap) and response not in ("huber", "multinomial"),
        "scikit-learn": single and response in ("gaussian", "responses"),
        "sparsegl": usual and not (single or overlap),
        "gglasso": usual and group and not (sparse or cv),
        "celer": response == "gaussian" and (single or group) and not cv,
        "skglm": usual and not (overlap or cv or (sparse and not single) or mixed_logistic),
        "skglm-huber": response == "huber",
    }
    return [name for name in able if able[name]]


path_case = partial(Case, fit=fit_path, objective=formulas.objective)
# A path holds the sums of the latent copies, which do not give the penalty.
overlap_case = partial(path_case, claimed=attrgetter("objectives"), peers=["adelie"])


def dense(
    method: str,
    n: int,
    p: int,
    *,
    family: str = "gaussian",
    group_size: int = 1,
    independent: bool = False,
    depth: float = 0.01,
    **options: float,
) -> Callable[[Settings], Inputs]:
    def inputs(settings: Settings) -> Inputs:
        correlation = {"corr": 0.0, "factor": 0.0} if independent else {}
        X, y, groups = workloads.regression(
            settings.seed, *settings.scaled(n, p), family, group_size, **correlation
        )
        model = {"X": X, "y": y, "method": method, "family": family, **options}
        return formulas.with_grid(model | ({"groups": groups} if group_size > 1 else {}), depth)

    return inputs


def sparse(settings: Settings) -> Inputs:
    X, y = workloads.sparse_regression(settings.seed, *settings.scaled(20_000, 100_000), 0.001)
    return formulas.with_grid({"X": X, "y": y, "method": "lasso", "family": "gaussian"})


def pathways(settings: Settings) -> Inputs:
    X, y, groups = workloads.pathways(settings.seed, *settings.scaled(500, 10_000, 1000))
    return overlap_inputs(X, y, groups, "gaussian")


def overlap_inputs(X: np.ndarray, y: np.ndarray, groups: list[np.ndarray], family: str) -> Inputs:
    method = "overlapping_group_lasso"
    return formulas.with_grid(
        {"X": X, "y": y, "method": method, "family": family, "groups": groups}
    )


LASSO_PEERS, GROUP_PEERS = peers_for("lasso", "gaussian"), peers_for("group_lasso", "gaussian")
LOGISTIC_GROUP_PEERS = peers_for("group_lasso", "binomial")

CASES = [
    path_case(name="lasso-wide", inputs=dense("lasso", 500, 20_000), peers=LASSO_PEERS, target=5),
    path_case(
        name="lasso-independent",
        inputs=dense("lasso", 500, 20_000, independent=True),
        peers=LASSO_PEERS,
        target=3,
    ),
    path_case(
        name="lasso-tall",
        inputs=dense("lasso", 50_000, 500, depth=0.001),
        peers=LASSO_PEERS,
        target=2,
    ),
    path_case(
        name="lasso-sparse",
        inputs=sparse,
        peers=LASSO_PEERS,
        target=3,
    ),
    path_case(
        name="elastic-net",
        inputs=dense("elastic_net", 500, 20_000, l1_ratio=0.5),
        peers=LASSO_PEERS,
        target=2,
    ),
    path_case(
        name="logistic-lasso",
        inputs=dense("lasso", 1000, 10_000, family="binomial"),
        peers=peers_for("lasso", "binomial"),
        target=2,
    ),
    path_case(
        name="group-lasso",
        inputs=dense("group_lasso", 500, 20_000, group_size=5),
        peers=GROUP_PEERS,
        target=5,
    ),
    path_case(
        name="group-lasso-independent",
        inputs=dense("group_lasso", 500, 20_000, group_size=5, independent=True),
        peers=GROUP_PEERS,
        target=2,
    ),
    path_case(
        name="logistic-group-lasso",
        inputs=dense("group_lasso", 1000, 10_000, family="binomial", group_size=5),
        peers=LOGISTIC_GROUP_PEERS,
        target=2,
    ),
    path_case(
        name="sparse-group-lasso",
        inputs=dense("sparse_group_lasso", 500, 20_000, group_size=5, l1_ratio=0.5),
        peers=["sparsegl", "skglm"],
        target=4,
    ),
    overlap_case(name="overlapping-group-lasso", inputs=pathways, target=2),
]
