"""Methods, families, interfaces and kinds of input, crossed. A cell is named by its words."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any
from zlib import crc32

import cvxpy as cp
import numpy as np
import pandas as pd

import cvxpen
from cvxpen import estimators
from problems.benchmarks import formulas, workloads
from problems.benchmarks.case import Answer, Case, Inputs, read_path
from problems.benchmarks.cases.linear import declare, fit_path, options_of, peers_for
from problems.benchmarks.settings import Settings

# Method, family, interface, shape, and then any traits:
#   correlated: 0.99 between neighbouring columns     uneven: groups of 1 to 40 columns, not of 5
#   deep: lam falls ten times further                 float32, fortran: how X is held
#   large: groups of 200 columns
CELLS = """
lasso gaussian path small
lasso gaussian path wide correlated
lasso gaussian path wide deep
lasso gaussian path wide float32
lasso gaussian path square deep
lasso gaussian path tall fortran
lasso gaussian path tall correlated
lasso gaussian path sparse
lasso gaussian frame wide
lasso gaussian model wide
lasso gaussian model tall
lasso gaussian model sparse
lasso gaussian plain wide fortran
lasso gaussian estimator small
lasso gaussian estimator wide deep
lasso gaussian cv small
lasso gaussian cv wide
lasso gaussian cv tall
lasso binomial path small
lasso binomial path wide correlated
lasso binomial path tall
lasso binomial path sparse
lasso binomial frame square
lasso binomial plain wide
lasso binomial estimator tall float32
lasso binomial cv wide
lasso poisson path wide fortran
lasso poisson path tall
lasso poisson model sparse
lasso poisson cv small
lasso huber path tall
lasso huber estimator wide
lasso cox path small
lasso cox path wide
lasso cox frame tall
lasso cox cv small
lasso multinomial path wide
lasso multinomial path tall
lasso multinomial estimator sparse
lasso multinomial cv small
lasso grouped path wide
lasso grouped model tall
lasso responses path wide
lasso responses path tall
lasso responses estimator square
net gaussian path wide correlated
net gaussian path sparse
net gaussian plain tall
net gaussian cv square
net binomial path wide float32
net binomial estimator sparse
net poisson path square
net cox model wide
net multinomial path small
ridge gaussian path wide
ridge gaussian path square correlated
ridge gaussian estimator wide
ridge binomial path wide
ridge binomial path tall
pureridge gaussian path wide
pureridge binomial path wide
group gaussian path small
group gaussian path wide correlated
group gaussian path wide uneven
group gaussian path wide large
group gaussian path square deep
group gaussian path tall
group gaussian path sparse
group gaussian plain wide
group gaussian estimator wide fortran
group gaussian cv wide
group binomial path wide uneven
group binomial path tall
group binomial frame small
group binomial model wide correlated
group poisson path wide
group cox path wide
group grouped path small
group responses path wide
sparsegroup gaussian path wide uneven
sparsegroup gaussian path tall float32
sparsegroup gaussian path sparse
sparsegroup gaussian plain wide
sparsegroup gaussian cv small
sparsegroup binomial path wide
sparsegroup binomial estimator square
overlap gaussian path wide
overlap gaussian model tall
overlap binomial path wide
overlap poisson frame small
"""

METHODS = {
    "lasso": {"method": "lasso"},
    "net": {"method": "elastic_net", "l1_ratio": 0.5},
    "ridge": {"method": "elastic_net", "l1_ratio": 0.02},
    "pureridge": {"method": "elastic_net", "l1_ratio": 0.0},
    "group": {"method": "group_lasso"},
    "sparsegroup": {"method": "sparse_group_lasso", "l1_ratio": 0.5},
    "overlap": {"method": "overlapping_group_lasso"},
}
FAMILIES = {
    "grouped": {"family": "multinomial", "grouped": True},
    "responses": {"family": "gaussian", "grouped": True},
}
SHAPES = {
    "small": (200, 50),
    "wide": (250, 5000),
    "square": (600, 500),
    "tall": (10_000, 100),
    "sparse": (5000, 10_000),
}


def cell_inputs(settings: Settings, words: list[str]) -> Inputs:
    method, family, interface, shape, *traits = words
    rng = np.random.default_rng([settings.seed, crc32(" ".join(words).encode())])
    n, p = settings.scaled(*SHAPES[shape])
    if shape == "sparse":
        X = workloads.sparse_design(rng, n, p, 0.003)
    else:
        X = workloads.design(rng, n, p, 0.99 if "correlated" in traits else 0.5)
        X = X.astype(
            np.float32 if "float32" in traits else float, "F" if "fortran" in traits else "C"
        )
    model = {"X": X} | METHODS[method] | FAMILIES.get(family, {"family": family})
    model["y"] = workloads.draw(rng, X, "multinomial" if family == "grouped" else family)
    if method == "overlap":
        model["groups"] = workloads.overlapping(rng, p, p // 10)
    elif "group" in method:
        sizes = rng.integers(1, 41, p) if "uneven" in traits else 200 if "large" in traits else 5
        model["groups"] = np.arange(p).repeat(sizes)[:p]
    if interface == "cv":
        model["folds"] = np.arange(n) % 10
    if interface == "frame":
        model["_frame"] = pd.DataFrame(X).add_prefix("x")
    depth = (0.01 if p > n / 2 else 0.001) / (10 if "deep" in traits else 1)
    model = formulas.with_grid(model, depth)
    return model | {"lams": model["lams"][[65]]} if interface in ONE_LAM else model


def solve_plain(inputs: Inputs) -> tuple[cp.Problem, Any]:
    X, y, mix = inputs["X"], inputs["y"], inputs.get("l1_ratio")
    coef, intercept = cp.Variable(X.shape[1], name="coefs"), cp.Variable(name="intercepts")
    eta, penalty = X @ coef + intercept, cp.norm1(coef)
    if "groups" in inputs:
        norms = cp.sum(cp.norm(cp.reshape(coef, (-1, 5), order="C"), axis=1))
        penalty = (1 - mix) * norms + mix * penalty if mix else norms
    elif mix:
        penalty = mix * penalty + (1 - mix) / 2 * cp.sum_squares(coef)
    logistic = inputs["family"] == "binomial"
    loss = cp.sum(cp.logistic(eta)) - y @ eta if logistic else cp.sum_squares(y - eta) / 2
    problem = cp.Problem(cp.Minimize(loss / len(y) + inputs["lams"][0] * penalty))
    return problem, cvxpen.solve(problem)


def fit_estimator(inputs: Inputs) -> Any:
    name, options = inputs["method"].title().replace("_", ""), options_of(inputs)
    if options["family"] in ("binomial", "multinomial"):
        name += "Classifier"
        del options["family"]
    else:
        options.pop("grouped", None)
    return getattr(estimators, name)(inputs["lams"][0], **options).fit(inputs["X"], inputs["y"])


def cross_validate(inputs: Inputs) -> tuple[Any, Callable[[], Any]]:
    """The peers are judged by their path on all rows, so that is made too, though not timed."""
    model, lams = declare(inputs), inputs["lams"]
    return model.cv(lams, inputs["folds"]), partial(model.path, lams)


def read_fit(fit: Any) -> Answer:
    return {"coefs": fit.coef[None], "intercepts": [fit.intercept]}


ONE_LAM = {
    "model": {
        "fit": lambda inputs: declare(inputs).solve(inputs["lams"][0]),
        "read": read_fit,
        "certificates": lambda fit: [fit.certificate],
    },
    "estimator": {
        "fit": fit_estimator,
        "read": lambda estimator: read_fit(estimator.fit_),
        "certificates": lambda estimator: [estimator.certificate_],
    },
    "plain": {
        "fit": solve_plain,
        "read": lambda solved: {name: [v.value] for name, v in solved[0].var_dict.items()},
        "certificates": lambda solved: [solved[1].certificate],
    },
}
INTERFACES = ONE_LAM | {
    "path": {"fit": fit_path},
    "frame": {"fit": lambda inputs: fit_path(inputs | {"X": inputs["_frame"]})},
    "cv": {
        "fit": cross_validate,
        "read": lambda both: read_path(both[1]()),
        "certificates": lambda both: both[0].certificates,
    },
}


def cell(words: list[str]) -> Case:
    method, family, interface, shape, *_ = words
    peers = peers_for(METHODS[method]["method"], family, shape == "sparse", interface == "cv")
    claimed = attrgetter("objective" if interface in ONE_LAM else "objectives")
    return Case(
        name="-".join(["grid", *words]),
        inputs=partial(cell_inputs, words=words),
        objective=formulas.objective,
        claimed=claimed if method == "overlap" else None,
        peers=peers,
        **INTERFACES[interface],
    )


CASES = [cell(line.split()) for line in CELLS.strip().splitlines()]
