"""Making a problem smaller before it is turned into cones, without moving its minimisers."""

from typing import Any

import cvxpy as cp
import numpy as np

from cvxpen.compiler.affine import Multiplied, stack
from cvxpen.compiler.predictor import explicit, read_design
from cvxpen.compiler.reader import Reader
from cvxpen.compiler.reading import sense
from cvxpen.compiler.terms import Term, Terms
from cvxpen.dsl import private
from cvxpen.dsl.atoms import GroupNorms
from cvxpen.dsl.trees import evaluate, nodes
from cvxpen.errors import UnsupportedError
from cvxpen.terms.compression import compress
from cvxpen.terms.losses.squared import Squared
from cvxpen.terms.vectors import boundaries

_MANY_NORMS = 20
_TALL = 2**12  # entries


def reduced(problem: cp.Problem, parameter: cp.Parameter | None) -> tuple[cp.Problem, list[str]]:
    """A problem whose objective differs by a constant at most, and what was done to it."""
    objective, reader = sense(problem) * problem.objective.expr, Reader(parameter)
    if any(node.is_complex() for node in nodes(objective) if not node.args):
        return problem, []
    terms, outermost = Terms(reader), _outermost(objective)
    try:
        terms.add(reader.read(objective), np.array([[1.0], [0.0]]))
        plain = [
            term
            for term in terms.terms
            if id(term.atom) in outermost and not (term.argument.curved or term.argument.moving)
        ]
        found = [
            rewrite for rule in (_tall_squares, _many_norms) if (rewrite := rule(plain, reader))
        ]
    except UnsupportedError:
        return problem, []
    if not found:
        return problem, []
    gone = {id(term.atom) for taken, _, _ in found for term in taken}
    added = sum(replacement for _, replacement, _ in found)
    # The comparison leaves the other atoms out, since a random point may be outside their domain.
    before, after = _without(objective, outermost - gone), _without(objective, outermost, added)
    if not _differ_by_a_constant(before, after, reader):
        return problem, []
    smaller = cp.Problem(cp.Minimize(_without(objective, gone, added)), problem.constraints)
    return smaller, [note for _, _, note in found]


def _tall_squares(terms: list[Term], reader: Reader) -> tuple[list[Term], Any, str] | None:
    """Least squares on n rows is least squares on p + 1."""
    taken = [t for t in terms if t.kind == "square" and not t.weights[1].any()]
    taken = [term for term in taken if term.argument.size >= 2 * reader.size]
    if sum(term.argument.size for term in taken) * reader.size < _TALL:
        return None
    products = [s for term in taken for s in term.argument.pieces if isinstance(s, Multiplied)]
    if len(taken) > 1 and any(product.matrix.out_of_core for product in products):
        return None  # stacking the terms would load the data
    weights = 2 * np.concatenate([term.weights[0] for term in taken])
    design, offset = read_design(stack([term.argument for term in taken]), reader.size, weights)
    full = design.density == 1 and design.blocks == 1
    if not (full and (small := compress(design, Squared(weights, -offset)))):
        return None
    root, target = small[0].matrices[0].explicit()[:, design.source], small[1].target
    replacement = cp.sum_squares(_times(root * design.scale, taken, reader) - target) / 2
    return taken, replacement, f"least squares reduced from {design.n} rows to {len(target)}"


def _many_norms(terms: list[Term], reader: Reader) -> tuple[list[Term], Any, str] | None:
    """CVXPY takes quadratic time over a sum of norms, but not over one vector of them."""
    taken = [term for term in terms if term.kind == "norm2"]
    if len(taken) < _MANY_NORMS:
        return None
    matrix, offset = explicit(stack([term.argument for term in taken]), reader.size)
    starts = boundaries(np.concatenate([np.diff(term.starts) for term in taken]))  # type: ignore[type-var]
    norms = GroupNorms(_times(matrix, taken, reader) + offset, np.arange(starts[-1]), starts)
    fixed, moving = np.hstack([term.weights for term in taken])
    replacement = fixed @ norms + (reader.parameter * (moving @ norms) if moving.any() else 0.0)
    return taken, replacement, f"{len(taken)} norms joined into one vector"


def _times(matrix: Any, terms: list[Term], reader: Reader) -> cp.Expression:
    """The product of a matrix on all entries with the variables of these terms."""
    used = {variable.id for term in terms for variable in term.atom.variables()}
    unknowns = [unknown for key, unknown in reader.unknowns.items() if key in used]
    columns = np.concatenate([np.arange(u.first, u.first + u.size) for u in unknowns])
    return matrix[:, columns] @ cp.hstack([cp.vec(u.variable, order="C") for u in unknowns])


def _outermost(root: cp.Expression) -> set[int]:
    """The atoms that are not affine, and have only affine ones above them."""
    found, seen, waiting = set(), set(), [root]
    while waiting:
        if id(node := waiting.pop()) not in seen:
            seen.add(id(node))
            if isinstance(node, private.AffAtom):
                waiting += node.args
            elif node.args and not node.is_constant():
                found.add(id(node))
    return found


def _without(root: cp.Expression, atoms: set[int], added: Any = 0.0) -> cp.Expression:
    """An expression with some outermost atoms taken as zero, up to a constant."""
    known: dict[int, Any] = {}

    def rebuilt(node: Any) -> Any:
        if id(node) in atoms:
            return cp.Constant(np.zeros(node.shape))
        if not isinstance(node, private.AffAtom) or node.is_affine():
            return node
        if id(node) not in known:
            arguments = list(map(rebuilt, node.args))
            varying = [argument for argument in arguments if not argument.is_constant()]
            alike = isinstance(node, private.Add) and all(a.shape == node.shape for a in varying)
            known[id(node)] = node.copy(varying if alike and varying else arguments)
        return known[id(node)]

    rest = rebuilt(root)
    return added + (cp.Constant(0.0) if rest.is_constant() else rest)


def _differ_by_a_constant(first: cp.Expression, second: cp.Expression, reader: Reader) -> bool:
    rng, values = np.random.default_rng(0), []
    for _ in range(2):
        point = {key: rng.standard_normal(u.variable.shape) for key, u in reader.unknowns.items()}
        point.update(
            {reader.parameter.id: np.float64(0.73)} if reader.parameter is not None else {}
        )
        values.append([np.asarray(evaluate(tree, point)).item() for tree in (first, second)])
    change = np.subtract(values[0], values[1])
    return bool(abs(change[0] - change[1]) <= 1e-9 * np.abs(values).max())
