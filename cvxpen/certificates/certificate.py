"""What is known about how close a point is to optimal."""

import math
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, repr=False)
class Certificate:
    """Evidence that a point is, or is not, optimal.

    With ``kind="gap"``, ``objective - optimum <= gap`` is proved by a feasible dual point, and
    ``ok`` means feasible and ``gap <= tol * scale + rounding``. With ``kind="kkt"`` no such point
    is at hand: ``gap`` is None, and ``ok`` means feasible and ``kkt_residual <= tol``.

    Attributes:
        gap: An upper bound on the distance from the optimal value.
        kkt_residual: The largest relative violation of stationarity or complementarity.
        tol: The tolerance asked for.
        scale: What the gap is measured against: the objective less the loss's lower bound.
        rounding: The error that float64 arithmetic alone can leave in the gap.
        infeasibility: The largest violation of a constraint, in that constraint's units.
        extent: The size of what is constrained; feasible means ``infeasibility <= tol * extent``.
    """

    gap: float | None
    kkt_residual: float
    tol: float
    scale: float = 1.0
    rounding: float = 0.0
    infeasibility: float = 0.0
    extent: float = 1.0

    @property
    def kind(self) -> Literal["gap", "kkt"]:
        """Whether the evidence is a duality gap or the residuals of the KKT conditions."""
        return "kkt" if self.gap is None else "gap"

    @property
    def relative_gap(self) -> float | None:
        """``gap / scale``, where the scale is never taken below what rounding can resolve."""
        if self.gap is None or self.gap in (0, math.inf):
            return self.gap
        resolution = self.scale + self.rounding / self.tol
        return self.gap / resolution if resolution > 0 else math.inf

    @property
    def failures(self) -> list[str]:
        """Each condition that does not hold, and by how much."""
        return [
            f"{name} {value:.2e} exceeds {limit:.2e}"
            for name, value, limit in self._conditions()
            if not value <= limit < math.inf
        ]

    @property
    def ok(self) -> bool:
        """Whether the point is feasible and optimal to the tolerance."""
        (_, violation, slack), (_, distance, allowed) = self._conditions()
        return bool(violation <= slack < math.inf and distance <= allowed < math.inf)

    def _conditions(self) -> tuple[tuple[str, float, float], tuple[str, float, float]]:
        feasible = "constraint violation", self.infeasibility, self.tol * self.extent
        if self.gap is None:
            return feasible, ("KKT residual", self.kkt_residual, self.tol)
        return feasible, ("duality gap", self.gap, self.tol * self.scale + self.rounding)

    def __repr__(self) -> str:
        if not self.ok:
            return f"Certificate(not optimal: {'; '.join(self.failures)})"
        if self.gap is None:
            return f"Certificate(ok: KKT residual {self.kkt_residual:.1e}, tol {self.tol:g})"
        relative = f"relative {self.relative_gap:.1e}"
        return f"Certificate(ok: duality gap {self.gap:.1e}, {relative}, tol {self.tol:g})"
