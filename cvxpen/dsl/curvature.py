"""A quick proof of convexity, for trees of thousands of nodes.

CVXPY caches each of its answers on each node, which costs several times more than finding them.
"""

from functools import cache
from typing import Any

import cvxpy as cp

from cvxpen.dsl.private import Atom


def is_dcp(problem: cp.Problem) -> bool:
    """``problem.is_dcp()``."""
    objective = problem.objective
    convex, concave = _composed(objective.expr, {})
    # CVXPY proves a little more, since it knows that any function of constants is affine.
    proved = (concave if isinstance(objective, cp.Maximize) else convex) or objective.is_dcp()
    return proved and all(constraint.is_dcp() for constraint in problem.constraints)


def _composed(node: Any, known: dict[int, tuple[bool, bool]]) -> tuple[bool, bool]:
    """Whether the composition rule shows a node to be convex, and to be concave."""
    if not _follows_the_rule(node.__class__):
        return node.is_convex(), node.is_concave()
    if id(node) not in known:
        convex, concave = node.is_atom_convex(), node.is_atom_concave()
        for k, argument in enumerate(node.args):
            up, down = _composed(argument, known)
            if not (up and down):
                rising, falling = node.is_incr(k), node.is_decr(k)
                convex = convex and ((up and rising) or (down and falling))
                concave = concave and ((down and rising) or (up and falling))
        known[id(node)] = convex, concave
    return known[id(node)]


@cache
def _follows_the_rule(kind: Any) -> bool:
    return kind.is_convex is Atom.is_convex and kind.is_concave is Atom.is_concave
