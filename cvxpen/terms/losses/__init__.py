"""Smooth losses F(η), one to a file. Each is measured from its lower bound, so F >= 0."""

from typing import Protocol

import scipy.sparse as sp

from cvxpen.terms.vectors import Array

# The rows of the array that `Loss.expand` fills. The last is the loss's own, and all that `curve`
# may read. A row may be longer than η, so that one loss can wrap another.
RESIDUAL, CURVATURE, SPARE = range(3)
LOCAL_ROWS = 3
WIDEST = 100.0  # an η on a log scale that is larger than this excuses no rounding
SATURATING = 0.1  # of `Loss.widest`: the loss may hardly feel a row that is further out
FELT_MARGIN = 100.0  # a column's length counts in full unless the loss feels this much less of it


class Loss(Protocol):
    """What the solvers and the certificates ask of a loss: a `compiled` NamedTuple with these."""

    @property
    def weights(self) -> Array:
        """A weight for each entry of η. An entry of no weight is ignored, whatever it holds."""

    def quadratic(self) -> bool:
        """Whether the second-order expansion is exact."""

    def diagonal(self) -> bool:
        """Whether ``local[CURVATURE]`` is the whole of ∇²F."""

    def widest(self) -> float:
        """The largest |η| that the data can call for: finite if η is on a log scale."""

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
