"""What every family provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import cvxpy as cp
import numpy as np

from cvxpen.terms.vectors import Array


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """A family, with what it has learnt of the response's coding. It holds no rows of data."""

    name: ClassVar[str]
    classes: np.ndarray | None = None

    @classmethod
    @abstractmethod
    def read(cls, y: Any, n: int) -> tuple[Self, Array]:
        """The family for this response, and the response as numbers."""

    def check(self, y: Array, weights: Array) -> None:  # noqa: B027
        """Raise if the rows that have weight cannot be fitted."""

    @abstractmethod
    def loss(self, eta: cp.Expression, y: Array, weights: Array) -> cp.Expression:
        """The weighted mean negative log-likelihood."""

    @abstractmethod
    def mean(self, eta: Array) -> Array:
        """The expected response."""

    @abstractmethod
    def deviance(self, y: Array, eta: Array) -> Array:
        """Each row's deviance. `eta` may have a leading axis, with an entry for each lam."""
