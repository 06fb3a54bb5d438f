"""How far to extrapolate, how exactly to solve the columns, and when to ask for a certificate.

Python and kernels both call these rules.
"""

import math

from cvxpen.certificates.log_det import Evidence
from cvxpen.terms.compiled import bare_kernel
from cvxpen.terms.vectors import Array

SMALL = 64  # With fewer variables, a sweep costs no more than the Python around it.
SHORT = 0.7  # A path is extrapolated over steps that keep at least this share of Λ.
_FIRST_TOL = 6e-3  # It is relative to Θ's diagonal, which the first sweep has yet to find.
_FORCING = 0.02  # Columns are solved to this share of the last sweep's change.


@bare_kernel
def share_of(old: Array, new: Array) -> float:
    """The largest t ≤ 1 for which t times the old Λ lies within the new."""
    least = 1.0
    for i in range(max(len(old), len(new))):
        before, after = old[i % len(old)], new[i % len(new)]
        for j in range(len(before)):
            if after[j] < least * before[j]:
                least = after[j] / before[j]
    return least


@bare_kernel
def stride_of(share: float, last_share: float) -> float:
    """The length of a step in Λ over that of the last one, or zero if it is no guide."""
    guided = SHORT <= last_share < 1 and share >= max(SHORT, last_share**3)
    return (1 - share) * last_share / (1 - last_share) if guided else 0.0


@bare_kernel
def first_tolerance(share: float, stride: float) -> float:
    """After a short step along a path, the usual tolerance would leave the columns unmoved."""
    return _FIRST_TOL * (max(1 - share, 0.01) if share < 1 else 1.0) * (0.3 if stride else 1.0)


@bare_kernel
def forecast(tol: float, change: float, rate: float) -> tuple[float, float]:
    """After a sweep: the columns' next tolerance, and the likely gap for each variable."""
    return max(min(tol, _FORCING * math.sqrt(change)), 1e-14), change * min(rate / 2 or 1, 0.05)


def first_due(tol: float, p: int) -> float:
    """The likely gap at which to check."""
    # The entries' error is the gap's square root, so where sweeps cost next to nothing, overshoot.
    return tol / 100 if p < SMALL else tol


def goal_of(evidence: Evidence, tol: float) -> float:
    """The gap to aim for. It is certified against p, but the objective may be less than that."""
    p = evidence.size
    return tol * min(max(abs(evidence.objective), p / 4), p) + evidence.rounding
