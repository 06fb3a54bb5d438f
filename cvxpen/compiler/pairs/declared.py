"""Reading a problem that is declared with one of the norms of `dsl.pairs`."""

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from cvxpen.compiler.affine import Affine, Multiplied, Unknown
from cvxpen.compiler.reading import Reading
from cvxpen.compiler.separable.losses import find_loss
from cvxpen.errors import UnsupportedError
from cvxpen.terms.losses import Loss
from cvxpen.terms.losses.poisson import Poisson
from cvxpen.terms.matrices import Matrix
from cvxpen.terms.vectors import Array


class Declared(NamedTuple):
    """``loss(offset + intercept + Σ matrix @ variable) + rate · norm(variables) + constant``."""

    loss: Loss
    offset: Array
    intercept: cp.Variable
    variables: list[cp.Variable]
    matrices: list[Matrix]
    norm: Any
    rate: Array
    constant: Array

    def weighted(self, weights: Array) -> "Declared":
        """The same problem, with a loss that weights its rows in these proportions."""
        loss, own = self.loss, self.loss.weights
        if len(own) == len(weights) and np.allclose(own, own.sum() * weights, 1e-13, 0):
            return self
        if not (isinstance(loss, Poisson) and np.array_equal(own > 0, weights > 0)):
            raise unaccompanied(self.norm)
        # Reading moved the exposures into the weights, so they go back into the offset.
        weights = own.sum() * weights
        exposure = np.divide(own, weights, out=np.ones(len(own)), where=own > 0)
        logs = np.log(exposure)
        loss = Poisson(weights, loss.target * exposure, loss.log_target + logs)
        return self._replace(loss=loss, offset=self.offset + logs)


def read_declared(reading: Reading, kind: type, allowed: str = "") -> Declared | None:
    """None if there is no norm of this kind. Its last argument may have the `allowed` attribute."""
    if not any(isinstance(term.atom, kind) for term in reading.objective.terms):
        return None
    found, rest = find_loss(reading.objective)
    term = next(term for term in rest.terms if isinstance(term.atom, kind))
    variables, matrices = term.atom.args, _matrices(found.predictor)
    others = [u.variable for u in reading.unknowns if all(u.variable is not v for v in variables)]
    attributes = {
        (variable.id, name)
        for variable in reading.problem.variables()
        for name, setting in variable.attributes.items()
        if setting is not None and setting is not False
    }
    if (
        reading.conditions
        or len(rest.terms) > 1
        or any(weights.any() for weights in rest.linear.values())
        or [other.size for other in others] != [1]
        or not all(isinstance(variable, cp.Variable) for variable in variables)
        or attributes - {(variables[-1].id, allowed)}
        or len(matrices) != len(found.predictor.pieces)
        or matrices.get(others[0].id, True) is not None
        or not all(matrices.get(variable.id) for variable in variables)
    ):
        raise unaccompanied(term.atom)
    ordered: Any = [matrices[variable.id] for variable in variables]
    loss, offset, rate = found.loss, found.predictor.offset, term.weights[:, 0]
    return Declared(loss, offset, others[0], variables, ordered, term.atom, rate, rest.constant)


def unaccompanied(norm: Any) -> UnsupportedError:
    """The obstacle in a problem that is not just as a method declared it."""
    return UnsupportedError(
        f"{norm.name()} is only known with its own loss, a free intercept and nothing else"
    )


def _matrices(predictor: Affine) -> dict[int, Matrix | None]:
    """For each variable that enters whole and unscaled, what multiplies it; None for a number."""
    matrices: dict[int, Matrix | None] = {}
    for source, (rows, columns, scale) in predictor.pieces.items():
        if rows is not None or np.any(scale != 1):
            continue
        if isinstance(source, Unknown) and source.size == 1:
            matrices[source.variable.id] = None
        elif isinstance(source, Multiplied) and columns is None and source.width == 1:
            operand = source.operand
            inner, piece = next(iter(operand.pieces.items()))
            whole = piece.rows is None and piece.columns is None and np.all(piece.scale == 1)
            plain = len(operand.pieces) == 1 and not np.any(operand.constant)
            if isinstance(inner, Unknown) and whole and plain and inner.size == operand.size:
                matrices[inner.variable.id] = source.matrix
    return matrices
