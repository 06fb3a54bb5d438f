"""Testing a user's prox and dual norm against Clarabel."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from cvxpen.compiler.conic import ConicProgram
from cvxpen.dsl.custom import Penalised, Penalty
from cvxpen.solvers.settings import Settings
from cvxpen.terms.vectors import Array

_CLOSE = 1e-5  # relative: what Clarabel's own answers can be trusted to


@dataclass(frozen=True, repr=False)
class PenaltyCheck:
    """The outcome of `check_penalty`. If it is not ok, the rest shows the first failure.

    Attributes:
        failure: What is wrong, or None.
        v: The input.
        t: The step given to the prox.
        found: What the user's function returned.
        expected: What Clarabel found from the expression.
    """

    failure: str | None = None
    v: Array | None = None
    t: float | None = None
    found: Array | float | None = None
    expected: Array | float | None = None

    @property
    def ok(self) -> bool:
        """Whether every trial agreed."""
        return self.failure is None

    def __repr__(self) -> str:
        shown = [
            f"  {name:8} = {np.array2string(np.asarray(value), precision=5, suppress_small=True)}"
            for name in ("v", "t", "found", "expected")
            if (value := getattr(self, name)) is not None
        ]
        return "\n".join([f"Penalty check: {self.failure or 'ok'}", *shown])


def check_penalty(
    penalty: Penalty, shape: int | tuple[int, ...] = 6, trials: int = 24, seed: int = 0
) -> PenaltyCheck:
    """Compare a penalty's prox, and its dual norm if it has one, with Clarabel's on random inputs.

    The inputs have this `shape`. They vary in size and step, and some have zeros and ties.
    """
    if not isinstance(penalty, Penalty):
        raise TypeError(f"Expected a cvxpen.Penalty, but got {type(penalty).__name__}.")
    if trials < 1:
        raise ValueError(f"trials must be a positive integer, but it is {trials!r}.")
    rng, f = np.random.default_rng(seed), Penalised(cp.Variable(shape), penalty)
    for trial in range(trials):
        v = rng.standard_normal(shape)
        v = np.round(2 * v) / 2 if trial % 3 == 2 else v
        size = 10 ** rng.uniform(-1, 1)
        v, t = size * v, float(size * 10 ** rng.uniform(-1.5, 0.5))
        with np.errstate(all="ignore"):
            if failed := _check_prox(f, v, t) or _check_dual_norm(f, v):
                return failed
    return PenaltyCheck()


def _check_prox(f: Penalised, v: Array, t: float) -> PenaltyCheck | None:
    x = f.args[0]
    expected = _solved(cp.Problem(cp.Minimize(t * f + cp.sum_squares(x - v) / 2)), x)
    found = np.array(f.penalty.prox(v.copy(), t), float)
    if found.shape != v.shape:
        return PenaltyCheck(f"prox(v, t) has shape {found.shape}", v, t, found, expected)
    own, best = (t * f.value_at(z) + np.sum((z - v) ** 2) / 2 for z in (found, expected))
    distance = float(np.abs(found - expected).max())
    # Where the two differ, the lower objective says which is right.
    if distance <= _CLOSE * np.abs(v).max() or own <= best + 1e-12 * abs(best):
        return None
    return PenaltyCheck(f"prox(v, t) is off by {distance:.2g}", v, t, found, expected)


def _check_dual_norm(f: Penalised, v: Array) -> PenaltyCheck | None:
    if f.penalty.dual_norm is None or not v.any():
        return None
    if not abs(f.value_at(2 * v) - 2 * f.value_at(v)) <= 1e-9 * f.value_at(v) > 0:
        return PenaltyCheck("a dual norm is given, but the expression is not a norm", v)
    x, found = f.args[0], float(f.penalty.dual_norm(v.copy()))
    best = _solved(cp.Problem(cp.Maximize(cp.sum(cp.multiply(v, x))), [f <= 1]), x)
    if abs(found - (expected := float(np.vdot(v, best)))) <= _CLOSE * expected:
        return None
    return PenaltyCheck(f"dual_norm(v) is off by {found - expected:.2g}", v, None, found, expected)


def _solved(problem: cp.Problem, x: cp.Variable) -> Array:
    value = ConicProgram(problem, None).solve(np.zeros(1), Settings(1e-8))[0][x]
    return np.full(x.shape, np.nan) if value is None else value
