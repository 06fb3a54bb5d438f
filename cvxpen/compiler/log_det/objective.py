"""The objective as constant + weight * (-log det Θ + tr(SΘ) + Σ Λ_ij |Θ_ij|)."""

import math
from typing import Any, NamedTuple

import numpy as np

from cvxpen.compiler.affine import stack
from cvxpen.compiler.log_det.matrix import MatrixVariable
from cvxpen.compiler.terms import Term, Terms
from cvxpen.dsl.log_det import TraceProduct, WeightedNorm1
from cvxpen.dsl.private import LogDet
from cvxpen.dsl.trees import sketch
from cvxpen.errors import UnsupportedError
from cvxpen.terms.vectors import Array


class Part(NamedTuple):
    """``(mix[0] + lam * mix[1])`` times a symmetric matrix, whose diagonal is held apart."""

    mix: list[float]
    matrix: Array
    diagonal: Array


class Objective:
    """S and Λ as sums of parts, so that a lone part is used without a copy."""

    def __init__(self, terms: Terms, theta: MatrixVariable) -> None:
        self.theta, self.labels = theta, np.arange(theta.p)
        self.constant, self.weight = terms.constant, 0.0
        self.linear: list[Part] = []
        self.penalty: list[Part] = []
        absolute = [term for term in terms.terms if term.kind == "abs"]
        for term in terms.terms:
            if term.kind != "abs":
                self._add_atom(term)
        if not self.weight > 0:
            raise UnsupportedError("log_det has no weight")
        if terms.linear:
            constant, coefficients = terms.linear_coefficients()
            self.constant = self.constant + constant - terms.constant
            self.linear += self._parts(coefficients, "the linear term's coefficients")
        if absolute:
            self.penalty += self._parts(self._l1_weights(absolute), "the penalty's weights")
        self.spelled_out = bool(terms.linear or absolute)

    def _add_atom(self, term: Term) -> None:
        atom, mix = term.atom, term.weights[:, 0]
        if not isinstance(atom, LogDet | TraceProduct | WeightedNorm1):
            raise UnsupportedError(f"the term {sketch(atom)} is not part of a graphical lasso")
        multiple, name = self.theta.multiple(term.argument), self.theta.variable.name()
        if multiple is None or not multiple > 0 or np.any(term.argument.constant):
            raise UnsupportedError(f"the argument of {sketch(atom)} is not a multiple of {name}")
        if isinstance(atom, TraceProduct):
            self.linear.append(Part((multiple * mix).tolist(), atom.S, atom.S.diagonal()))
            self.labels = atom.labels
        elif isinstance(atom, WeightedNorm1):
            self.penalty.append(Part((multiple * mix).tolist(), atom.weights, atom.diagonal))
        elif mix[1]:
            raise UnsupportedError("the path's parameter multiplies log_det")
        else:
            self.weight -= float(mix[0])
            self.constant = self.constant + mix * self.theta.p * math.log(multiple)

    def _l1_weights(self, terms: list[Term]) -> Array:
        argument = stack([term.argument for term in terms])
        selected = argument.selection()
        if selected is None or np.any(argument.constant):
            stray = (t for t in terms if not t.argument.selection() or np.any(t.argument.constant))
            raise UnsupportedError(f"the term {sketch(next(stray).atom)} is not of single entries")
        cells, scales = selected
        weights = np.hstack([term.weights for term in terms]) * np.abs(scales)
        return np.array([np.bincount(cells, row, self.theta.p**2) for row in weights])

    def _parts(self, rows: Array, what: str) -> list[Part]:
        present = [(mix, row) for mix, row in zip(np.eye(2), rows) if row.any()]
        matrices = [(mix, self.theta.symmetrised(row, what)) for mix, row in present]
        return [Part(mix.tolist(), matrix, matrix.diagonal()) for mix, matrix in matrices]

    def total(self, parts: list[Part], mix: tuple[float, Any]) -> tuple[Array, Array]:
        """The sum of some parts over the weight of log det, and its diagonal.

        ``mix=(1, lam)`` gives the value at lam, and ``(0, 1)`` its slope. With an array of lams,
        a sum that depends on them has a layer for each.
        """
        total: tuple[Array, Array] | None = None
        for (fixed, moving), matrix, diagonal in parts:
            factor = (fixed * mix[0] + (moving * mix[1] if moving else 0.0)) / self.weight
            if isinstance(factor, np.ndarray):
                matrix, diagonal = factor[:, None, None] * matrix, factor[:, None] * diagonal
            elif factor == 0:
                continue
            elif factor != 1:
                matrix, diagonal = factor * matrix, factor * diagonal
            total = (total[0] + matrix, total[1] + diagonal) if total else (matrix, diagonal)
        return total or (np.zeros((1, self.theta.p)), np.zeros(self.theta.p))
