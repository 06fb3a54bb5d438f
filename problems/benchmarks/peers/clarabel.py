"""CVXPY with Clarabel, on the problem made by the function that the input ``declare`` names."""

from pkgutil import resolve_name
from typing import Any

import clarabel
import cvxpy as cp

PACKAGE = "clarabel"
TOLERANCE = clarabel.DefaultSettings().tol_gap_rel


def prepare(data: dict[str, Any]) -> dict[str, Any]:
    return data | {"declare": resolve_name(data["declare"])}


def fit(data: dict[str, Any], tol: float) -> cp.Problem:
    problem = data["declare"](data)
    tolerances = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], tol)
    problem.solve(cp.CLARABEL, max_threads=data["threads"], **tolerances)
    return problem


def read(problem: cp.Problem, data: dict[str, Any]) -> dict[str, Any]:
    return {name: variable.value for name, variable in problem.var_dict.items()}
