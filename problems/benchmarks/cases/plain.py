"""Problems typed in plain CVXPY, declared afresh in every timed call by both sides."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

import cvxpy as cp
import numpy as np

import cvxpen
from problems.benchmarks import formulas, workloads
from problems.benchmarks.case import Answer, Case, Inputs
from problems.benchmarks.settings import Settings


def least_squares(inputs: Inputs, penalty: Callable[[cp.Variable], cp.Expression]) -> cp.Problem:
    X, y = inputs["X"], inputs["y"]
    beta = cp.Variable(X.shape[1], name="coef")
    loss = cp.sum_squares(y - X @ beta) / (2 * len(y))
    return cp.Problem(cp.Minimize(loss + inputs["lam"] * penalty(beta)))


def lasso(inputs: Inputs) -> cp.Problem:
    return least_squares(inputs, cp.norm1)


def group_lasso(inputs: Inputs) -> cp.Problem:
    def norms(beta: cp.Variable) -> cp.Expression:
        return cp.sum(cp.norm(cp.reshape(beta, (-1, inputs["group_size"]), order="C"), axis=1))

    return least_squares(inputs, norms)


def group_lasso_loop(inputs: Inputs) -> cp.Problem:
    size = inputs["group_size"]
    starts = range(0, inputs["X"].shape[1], size)
    return least_squares(inputs, lambda beta: sum(cp.norm(beta[j : j + size]) for j in starts))


def objective(inputs: Inputs, answer: Answer) -> float:
    coef = answer["coef"]
    lengths = formulas.group_norms(coef, np.arange(0, len(coef), inputs["group_size"]))
    return np.mean((inputs["y"] - inputs["X"] @ coef) ** 2) / 2 + inputs["lam"] * lengths.sum()


def plain_inputs(
    settings: Settings, declare: Callable[[Inputs], cp.Problem], group_size: int = 1
) -> Inputs:
    """The data, and the name by which Clarabel's driver imports the same declaration."""
    X, y, _ = workloads.regression(
        settings.seed, *settings.scaled(300, 2000), group_size=group_size
    )
    name = f"{declare.__module__}:{declare.__name__}"
    return {"X": X, "y": y, "lam": 0.03, "group_size": group_size, "declare": name}


def solve(inputs: Inputs) -> tuple[cp.Problem, Any]:
    problem = resolve_name(inputs["declare"])(inputs)
    return problem, cvxpen.solve(problem)


plain_case = partial(
    Case,
    fit=solve,
    read=lambda solved: {name: variable.value for name, variable in solved[0].var_dict.items()},
    certificates=lambda solved: [solved[1].certificate],
    objective=objective,
    peers=["clarabel"],
    target=200,
    target_at_defaults=True,
)

CASES = [
    plain_case(name="plain-lasso", inputs=partial(plain_inputs, declare=lasso)),
    plain_case(
        name="plain-group-lasso", inputs=partial(plain_inputs, declare=group_lasso, group_size=5)
    ),
    plain_case(
        name="plain-group-lasso-loop",
        inputs=partial(plain_inputs, declare=group_lasso_loop, group_size=5),
    ),
]
