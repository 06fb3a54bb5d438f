"""A separable program in words."""

import numpy as np

from cvxpen.terms.design import Design
from cvxpen.terms.losses import Loss
from cvxpen.terms.losses.coupled import Coupled
from cvxpen.terms.regression import Regression
from cvxpen.terms.separable import Separable


def describe(
    regression: Regression, design: Design, penalty: Separable, intercept: bool
) -> list[str]:
    """A line for the loss, and one for each kind of penalty and bound."""
    shapes = " and ".join(
        f"{m.shape[0]} x {m.shape[1]}" for m in design.matrices if m.shape[1] > intercept
    )
    loss = f"{_named(regression.loss, design.blocks)} on {shapes or f'{design.n} x 1'} data"
    grouped = penalty.weight.any(axis=1)
    counts = {
        "l1 norm on": np.count_nonzero(penalty.l1.any(axis=1)),
        f"l2 norms of {grouped.sum()} groups, with": penalty.sizes()[grouped].sum(),
        "ridge on": np.count_nonzero(penalty.ridge.any(axis=1)),
        "linear term in": np.count_nonzero(penalty.tilt.any(axis=1)),
        "bounds on": np.count_nonzero(np.isfinite(penalty.lower) | np.isfinite(penalty.upper)),
    }
    lines = [
        f"{name} {count} coefficient{'s' * (int(count) > 1)}"
        for name, count in counts.items()
        if count
    ]
    return [loss + (", with an intercept" if intercept else ""), *lines]


def _named(loss: Loss, blocks: int) -> str:
    if isinstance(loss, Coupled):
        return f"{_named(loss.loss, 1)} of a sum of {blocks} parts, and squares of their contrasts,"
    return f"{type(loss).__name__.lower()} loss" + f" of {blocks} responses" * (blocks > 1)
