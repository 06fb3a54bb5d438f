"""Smooth losses F(η), one to a file. Each is measured from its lower bound, so F >= 0."""

from typing import Protocol

import scipy.sparse as sp

from cvxpen.terms.vectors import Array

# The rows of the array that `Loss.expand` fills. The last is the loss's own, and all that `curve`
# may read. A row may be longer than η, so that one loss can wrap another.
RESIDUAL, CURVATURE, SPARE = range(3)
LOCAL_ROWS = 3
# No fit needs an η on a log scale to be this large throughout, so a larger one excuses no rounding.
WIDEST = 100.0


class Loss(Protocol):
    """What the solvers and the certificates ask of a loss: a `compiled` NamedTuple with these."""

    @property
    def weights(self) -> Array:
        """A weight for each entry of η. An entry of no weight is ignored, whatever it holds."""

    def quadratic(self) -> bool:
        """Whether the second-order expansion is exact."""

    def diagonal(self) -> bool:
        """Whether ``local[CURVATURE]`` is the whole of ∇²F."""

    def exponential(self) -> bool:
        """Whether η is on a log scale, so that nothing in the data calls for a large one."""

    def expand(self, eta: Array, local: Array) -> float:
        """F(η). It leaves -∇F in ``local[RESIDUAL]``, and in ``local[CURVATURE]`` a diagonal that
        stands in for ∇²F in coordinate descent.
        """

    def curve(self, local: Array, vector: Array, out: Array) -> None:
        """out = ∇²F vector, at the point where `local` was filled."""

    def fenchel_gap(self, eta: Array, value: float, shrink: float) -> float:
        """F(η) + F*(-cu) + cu'η at u = -∇F(η) and c = shrink. (1 - c) F(η) is always a bound."""

    def margins(self) -> sp.sparray | None:
        """A matrix M such that F falls for ever along d exactly if Md >= 0 and Md != 0.

        None if there is no such direction. Only Python calls this.
        """
