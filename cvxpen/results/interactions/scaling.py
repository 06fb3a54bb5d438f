"""How the columns of an interaction model are read and standardised."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.data.mixed import recode
from cvxpen.data.schema import Schema
from cvxpen.terms.matrices import dense
from cvxpen.terms.vectors import Array, Indices


class Effects(NamedTuple):
    """The predictor ``intercept + x @ coef + x @ interaction_coef @ x`` of a row of features x.

    `interaction_coef` is sparse and upper triangular. Its diagonal is for squares.
    """

    intercept: float
    coef: Array
    interaction_coef: sp.csr_array


@dataclass(frozen=True, eq=False)
class Scaling:
    """A standardised feature is ``(x - mean) / spread``; a constant one has a spread of zero.

    Pairs are formed of *columns*. If the data are `coded`, a categorical column is one column, and
    its features are indicators that stay as they are. If not, every feature is a column.
    """

    schema: Schema
    coded: bool
    means: Array
    spreads: Array

    @property
    def names(self) -> list[str]:
        """The name of each column."""
        return self.schema.column_names if self.coded else self.schema.names

    @cached_property
    def starts(self) -> Indices:
        """The first feature of each column, and then the number of features."""
        return self.schema.starts if self.coded else np.arange(self.schema.size + 1)

    @cached_property
    def column_of(self) -> Indices:
        """The column of each feature."""
        return np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))

    @cached_property
    def categorical(self) -> np.ndarray:
        """Which features are the indicators of a coded column."""
        return np.isin(self.column_of, list(self.schema.levels) if self.coded else [])

    @cached_property
    def factors(self) -> Array:
        """1 / spread, or zero for a constant feature."""
        return (self.spreads > 0) / np.where(self.spreads > 0, self.spreads, 1.0)

    def read(self, X: Any) -> Array:
        """New data as columns."""
        return recode(X, self.schema) if self.coded else dense(self.schema.read(X))

    def standardised(self, columns: Array, features: Indices) -> Array:
        """Some of the standardised features of these rows."""
        column = self.column_of[features]
        values = columns[:, column]
        indicators = values == features - self.starts[column]
        numbers = (values - self.means[features]) * self.factors[features]
        return np.where(self.categorical[features], indicators, numbers)

    def original(self, standardised: Effects) -> Effects:
        """The same predictor, for the features as they were given."""
        scale, means = sp.diags_array(self.factors), self.means
        slopes, pairs = standardised.coef * self.factors, scale @ standardised[2] @ scale
        intercept = standardised.intercept - means @ slopes + means @ (pairs @ means)
        return Effects(float(intercept), slopes - (pairs + pairs.T) @ means, sp.csr_array(pairs))
