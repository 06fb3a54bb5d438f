"""Evaluating and describing expression trees, without touching the values that they hold."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from cvxpen.dsl.private import Add, Atom, apply

# CVXPY prints these atoms by their classes, and not by the functions that people call.
_CALLED = {"Pnorm": "pnorm", "Power": "power", "GeoMean": "geo_mean"}


def evaluate(expression: cp.Expression, values: Mapping[int, Any]) -> Any:
    """CVXPY's own value of an expression, with `values` for variables and parameters, by id."""
    known: dict[int, Any] = {}

    def value_of(node: cp.Expression) -> Any:
        if not isinstance(node, Atom):
            given = isinstance(node, cp.Variable | cp.Parameter) and node.id in values
            return np.asarray(values[node.id]) if given else _held(node)
        if id(node) not in known:
            arguments = [value_of(argument) for argument in node.args]
            known[id(node)] = apply(node, arguments) if node.size else np.empty(node.shape)
        return known[id(node)]

    return value_of(expression)


def _held(leaf: cp.Expression) -> Any:
    value = leaf.value
    return np.asarray(value) if np.isscalar(value) else value


def substitute(expression: cp.Expression, replacements: Mapping[int, cp.Expression]) -> Any:
    """The expression with some variables, given by id, replaced. Untouched parts are shared."""
    known: dict[int, Any] = {}

    def rebuilt(node: cp.Expression) -> cp.Expression:
        if isinstance(node, cp.Variable):
            return replacements.get(node.id, node)
        if id(node) not in known:
            arguments = [rebuilt(argument) for argument in node.args]
            same = all(new is old for new, old in zip(arguments, node.args))
            known[id(node)] = node if same else node.copy(arguments)
        return known[id(node)]

    return rebuilt(expression)


def nodes(*roots: Any) -> Iterator[Any]:
    """Every node under the roots, once each, parents first."""
    seen, waiting = set(), list(roots)
    while waiting:
        node = waiting.pop()
        if id(node) not in seen:
            seen.add(id(node))
            waiting.extend(node.args)
            yield node


def constant(value: Any, name: str) -> cp.Constant:
    """Data that prints as its name."""
    return cp.Constant(value, name=name)


def total(terms: Sequence[cp.Expression]) -> cp.Expression:
    """The sum of expressions of one shape. `+` would scan constants for zeros, term by term."""
    return terms[0] if len(terms) == 1 else Add(terms)


def sketch(node: Any) -> str:
    """A short name for an expression or a constraint, with its data shown by shape."""

    def brief(node: Any, depth: int) -> Any:
        if isinstance(node, cp.Constant) and node.size > 1 and "[" in node.name():
            square = node.ndim == 2 and node.shape[0] == node.shape[1]  # quad_form checks this
            name = f"<{'x'.join(map(str, node.shape))}>"
            return cp.Parameter(node.shape, name=name, symmetric=square)
        if not node.args:
            return node
        if isinstance(node, Atom) and (depth == 0 or len(node.args) > 6):
            return cp.Parameter(node.shape, name="...")
        return node.copy([brief(argument, depth - 1) for argument in node.args])

    text = re.sub(
        rf"({'|'.join(_CALLED)})(Approx)?(?=\()", lambda m: _CALLED[m[1]], str(brief(node, 6))
    )
    return textwrap.shorten(text, 160, placeholder=" ...")
