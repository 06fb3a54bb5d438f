"""Penalty factors and bounds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvxpen.data.schema import Schema
from cvxpen.terms.vectors import Array


@dataclass(frozen=True, eq=False)
class Limits:
    """For each feature. An infinite factor is held as bounds of zero, so factors are finite."""

    factor: Array
    lower: Array
    upper: Array

    def excluding(self, out: NDArray[np.bool_], schema: Schema) -> "Limits":
        """The same, with some features fixed at zero."""
        if not out.any():
            return self
        if len(clash := np.flatnonzero(out & ((self.lower > 0) | (self.upper < 0)))):
            raise ValueError(
                f"An infinite penalty holds {schema.describe(clash[0])} at 0, out of its bounds."
            )
        return Limits(
            np.where(out, 1.0, self.factor), *np.where(out, 0.0, [self.lower, self.upper])
        )


def read_limits(schema: Schema, penalty_factor: Any, lower: Any, upper: Any) -> Limits:
    """Each may be one number, a list with one for each column, or a mapping by name."""
    factor = schema.read_per_feature(penalty_factor, "penalty_factor", 1.0)
    low = schema.read_per_feature(lower, "lower", -np.inf)
    high = schema.read_per_feature(upper, "upper", np.inf)
    if factor.min() < 0:
        j = factor.argmin()
        raise ValueError(
            f"penalty_factor must not be negative, but {schema.describe(j)} has {factor[j]:g}."
        )
    if len(empty := np.flatnonzero((low > high) | (low == np.inf) | (high == -np.inf))):
        j = empty[0]
        raise ValueError(
            f"Nothing fits between lower ({low[j]:g}) and upper ({high[j]:g}) "
            f"for {schema.describe(j)}."
        )
    return Limits(factor, low, high).excluding(factor == np.inf, schema)
