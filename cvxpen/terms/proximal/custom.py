"""A function whose prox the user wrote."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cvxpen.terms.proximal import Function, Mask
from cvxpen.terms.vectors import Array


@dataclass(frozen=True, eq=False)
class Custom(Function):
    """w f(z), where the user's functions take z in its own shape."""

    name: str
    shape: tuple[int, ...]
    evaluate: Callable[[Array], float]
    proximal: Callable[[Array, float], Array]
    dual_norm: Callable[[Array], float] | None

    @property
    def homogeneous(self) -> bool:
        return self.dual_norm is not None

    @property
    def floor(self) -> float:
        return 0.0 if self.homogeneous else -math.inf

    def describe(self) -> str:
        return f"{self.name}, by its own prox"

    def value(self, z: Array) -> float:
        return float(self.weights) * self.evaluate(z.reshape(self.shape)) if self.weights else 0.0

    def prox(self, z: Array, step: float) -> Array:
        if not self.weights:
            return z
        x = np.array(self.proximal(z.reshape(self.shape).copy(), step * float(self.weights)), float)
        if x.shape != self.shape or not np.isfinite(x).all():
            found = f"shape {x.shape}" if x.shape != self.shape else "NaN or an infinite value"
            raise ValueError(
                f"The prox of {self.name} must return finite numbers of shape {self.shape}, but it "
                f"returned {found}."
            )
        return x.ravel()

    def gauge(self, v: Array, least: float = 0.0) -> float:
        if self.dual_norm is None or not self.weights:
            return math.inf if v.any() else least
        return max(float(self.dual_norm(v.reshape(self.shape).copy()) / self.weights), least)

    def touched(self, size: int) -> Mask:
        return np.full(size, self.weights.any())

    def verify(self, z: Array, step: float) -> None:
        """Raise if the prox at z visibly fails its definition, since a certificate rests on it."""
        x = self.prox(z, step)
        y, value, rng = (z - x) / step, self.value(x), np.random.default_rng(0)
        noise, hardest = rng.standard_normal(len(x)), np.abs(y) == np.abs(y * (x == 0)).max()
        moves = [x, y, np.sign(x), y * hardest, noise * x, noise]
        size = 1e-3 * max(np.abs(x).max(), 1e-3 * np.abs(z).max())
        trials = [x + s * size * d / np.abs(d).max() for d in moves if d.any() for s in (1, -1)]
        margin = 1e-9 * (abs(value) + np.abs(y) @ np.abs(x)) + 1e-14 * z @ z / step
        with np.errstate(all="ignore"):
            wrong = any(self.value(w) < value + y @ (w - x) - margin for w in trials)
        fault = "prox" if wrong or not math.isfinite(value) else None
        if not fault and self.dual_norm and self.weights:
            gauge, slack = self.gauge(y), 1e-6 + margin / (value or math.inf)
            fault = "dual norm" if gauge > 1 + slack or (value and gauge < 1 - slack) else None
        if fault:
            raise ValueError(
                f"The {fault} of {self.name} does not match its expression at the answer found. "
                "cvxpen.check_penalty shows an input on which it fails."
            )
