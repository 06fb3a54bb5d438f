"""Clarabel through CVXPY alone, as the outside source of truth."""

import contextlib
import warnings

import cvxpy as cp
import numpy as np


def clarabel_value(problem):
    """The optimal value at tight tolerances, or at the default ones if those fail."""
    tight = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-11)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with contextlib.suppress(cp.SolverError):
            problem.solve(solver=cp.CLARABEL, warm_start=False, **tight)
            if "inaccurate" not in problem.status:
                return problem.value
        problem.solve(solver=cp.CLARABEL, warm_start=False)
    return problem.value


def violation(problem):
    """The largest violation of a constraint at the variables' values."""
    return max((np.max(constraint.residual) for constraint in problem.constraints), default=0.0)
