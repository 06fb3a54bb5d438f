"""What is checked before a problem is read, and after."""

import math

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxpen.compiler.program import Program
from cvxpen.compiler.reading import sense
from cvxpen.dsl import private
from cvxpen.dsl.curvature import is_dcp
from cvxpen.dsl.declaration import Declaration
from cvxpen.dsl.trees import evaluate, nodes, sketch
from cvxpen.errors import CompilerWarning, NotConvexError, warn


def check_problem(problem: cp.Problem, parameter: cp.Parameter | None) -> None:
    """Refuse a problem that is not convex or has missing data, and name the part at fault."""
    if not isinstance(problem, cp.Problem):
        raise TypeError(f"Expected a cvxpy.Problem, but got {type(problem).__name__}.")
    if isinstance(problem, Declaration) and parameter is not None:
        return
    for node in nodes(problem.objective):
        _check_node(node, parameter, finite=True)
    for node in nodes(*problem.constraints):
        _check_node(node, parameter, finite=False)
    if not (isinstance(problem, Declaration) or is_dcp(problem)):
        raise NotConvexError(f"The problem is not convex by CVXPY's rules: {_culprit(problem)}.")


def _check_node(node: cp.Expression, parameter: cp.Parameter | None, finite: bool) -> None:
    if node.args:
        if isinstance(node, private.Add):
            _check_broadcast(node)
    elif isinstance(node, cp.Variable):
        if node.attributes["integer"] is not False or node.attributes["boolean"] is not False:
            raise NotConvexError(
                f"The problem is not convex: {node.name()} is an integer variable."
            )
    elif isinstance(node, cp.Constant | cp.Parameter) and node is not parameter:
        if (value := node.value) is None:
            raise cp.error.ParameterError(f"The parameter {node.name()} has no value.")
        entries = value.data if sp.issparse(value) else value
        flat = np.ravel(entries, "K")
        with np.errstate(all="ignore"):
            suspect = not np.isfinite(flat @ flat)
        if suspect and (np.isnan(entries).any() or (finite and np.isinf(entries).any())):
            fault = "NaN" if np.isnan(entries).any() else "an infinite value"
            where = np.argwhere(~np.isfinite(entries))[0].tolist() if entries is value else ""
            raise ValueError(
                f"The problem's data {sketch(node)} hold {fault}{f' at {where}' if where else ''}."
            )


def _check_broadcast(node: cp.Expression) -> None:
    """A column minus a flat vector is a square matrix, which is hardly ever what was meant."""
    if node.ndim != 2 or node.shape[0] != node.shape[1] or node.shape[0] == 1:
        return
    n, shapes = node.shape[0], set()
    for term in node.args:
        while isinstance(term, (private.Negate, private.Broadcast)):
            term = term.args[0]
        shapes.add(term.shape)
    if {(n,), (n, 1)} <= shapes:
        warn(
            f"Terms of shapes ({n}, 1) and ({n},) are added, which broadcasts to {n} x {n}. The "
            "problem is solved as written; if that is not what you meant, flatten the column.",
            CompilerWarning,
        )


def _culprit(problem: cp.Problem) -> str:
    broken = [n for n in nodes(problem.objective, *problem.constraints) if not n.is_dcp()]
    node = next(n for n in broken if all(arg.is_dcp() for arg in n.args))
    if node is problem.objective:
        return f"it {node.NAME}s {sketch(node.expr)}, which is {node.expr.curvature.lower()}"
    if isinstance(node, cp.Constraint):
        return f"the constraint {sketch(node)} is not convex"
    unsigned = [p.name() for p in node.parameters() if not (p.is_nonneg() or p.is_nonpos())]
    hint = f" (declare {unsigned[0]} with nonneg=True)" if unsigned else ""
    negative = any(isinstance(n, private.Multiply | private.Negate) for n in nodes(node))
    hint = hint or (" (is a weight negative?)" if negative else "")
    return f"{sketch(node)} is neither convex nor concave{hint}"


def agrees(program: Program, problem: cp.Problem, parameter: cp.Parameter | None) -> bool:
    """Whether the program and the user's own trees have the same values at a seeded point."""
    if isinstance(problem, Declaration):
        return True
    lam = 0.7310585786
    with np.errstate(all="ignore"):
        probe = program.probe(np.random.default_rng(0), lam)
        if probe is None:
            return True
        values = {**probe.values, **({parameter.id: lam} if parameter is not None else {})}
        declared = sense(problem) * np.asarray(evaluate(problem.objective.expr, values)).item()
        margin = 1e-9 * sum(map(abs, probe.summands))
        if not abs(declared - math.fsum(probe.summands)) <= margin:
            return False
        for constraint in problem.constraints:
            own = np.ravel(evaluate(constraint.expr, values))
            believed = np.ravel(probe.residuals.get(constraint.id, np.nan))
            margin = 1e-9 * np.abs(own[np.isfinite(own)]).max(initial=1.0)
            if not ((own == believed) | (np.abs(own - believed) <= margin)).all():
                return False
    return True
