"""The constraints that a graphical lasso can carry: forced zeros, and those that need not bind."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy.linalg import eigvalsh

from cvxpen.compiler.log_det.matrix import MatrixVariable
from cvxpen.compiler.reading import Condition
from cvxpen.dsl.trees import sketch
from cvxpen.errors import UnsupportedError
from cvxpen.terms.vectors import Array, Indices


class Zeros(NamedTuple):
    """``scales * Θ.flat[cells] == 0``."""

    constraint: Any
    cells: Indices
    scales: Array


class Floor(NamedTuple):
    """``multiple * Θ + shift >> 0``."""

    constraint: Any
    multiple: float
    shift: Array | float

    def at(self, precision: Array) -> Array:
        """The matrix that must be semidefinite."""
        return (self.multiple * precision.ravel() + self.shift).reshape(precision.shape)


class Constraints:
    """Forced zeros, floors on the eigenvalues, and statements that Θ is symmetric."""

    def __init__(self, conditions: list[Condition], theta: MatrixVariable) -> None:
        self.theta = theta
        self.zeros: list[Zeros] = []
        self.floors: list[Floor] = []
        self.symmetries: list[Any] = []
        for condition in conditions:
            self._add(condition)
        held = np.concatenate([np.empty(0, np.intp), *(z.cells[z.scales != 0] for z in self.zeros)])
        if (held == theta.mirrored(held)).any():
            raise UnsupportedError("an entry on the diagonal is forced to zero")
        if not theta.symmetric and not np.isin(theta.mirrored(held), held).all():
            raise theta.asymmetry("the forced zeros")
        # Each row's share of a cell's pull. In a symmetric variable it holds the mirror image too.
        both = [held, theta.mirrored(held) if theta.symmetric else held]
        self.cells, counts = np.unique(both, return_counts=True)
        self._shares = 2 / counts

    def _add(self, condition: Condition) -> None:
        constraint, value, equal = condition.constraint, condition.value, condition.kind == "=="
        multiple = self.theta.multiple(value) if isinstance(constraint, cp.PSD) else None
        if multiple is not None and multiple > 0:
            self.floors.append(Floor(constraint, multiple, value.constant))
        elif equal and not np.any(value.constant) and (selected := value.selection()):
            self.zeros.append(Zeros(constraint, *selected))
        elif equal and self.theta.vanishes_if_symmetric(value):
            self.symmetries.append(constraint)
        else:
            raise UnsupportedError(
                f"the constraint {sketch(constraint)} is neither a forced zero nor a lower limit "
                "on the eigenvalues"
            )

    def shortfall(self, precision: Callable[[], Array]) -> float:
        """By how much a positive definite Θ, which is built only if needed, is under a floor."""
        slacks = (floor.at(precision()) for floor in self.floors if np.any(floor.shift))
        least = (eigvalsh((slack + slack.T) / 2, subset_by_index=(0, 0))[0] for slack in slacks)
        return max(0.0, -float(min(least, default=0)))

    def residuals(self, precision: Array) -> dict[int, Any]:
        """Each constraint's expression at a symmetric Θ."""
        return (
            {z.constraint.id: z.scales * precision.flat[z.cells] for z in self.zeros}
            | {floor.constraint.id: floor.at(precision) for floor in self.floors}
            | {constraint.id: np.zeros(constraint.shape) for constraint in self.symmetries}
        )

    def multipliers(self, pull: Array) -> dict[int, Any]:
        """Share the pull on each of `cells` among the rows that resist it."""
        slack = [*self.symmetries, *(floor.constraint for floor in self.floors)]
        duals: dict[int, Any] = {c.id: np.zeros(c.shape)[()] for c in slack}
        for constraint, cells, scales in self.zeros:
            rows, held = np.zeros(len(cells)), scales != 0
            at = np.searchsorted(self.cells, cells[held])
            rows[held] = pull[at] * self._shares[at] / scales[held]
            duals[constraint.id] = rows.reshape(constraint.shape)[()]
        return duals
