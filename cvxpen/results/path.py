"""Fits along a grid of lams."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np

from cvxpen.certificates.certificate import Certificate
from cvxpen.data.arrays import read_number
from cvxpen.results.outcome import Outcome
from cvxpen.terms.vectors import Array

if TYPE_CHECKING:
    from cvxpen.results.model import Model

FitType = TypeVar("FitType", bound=Outcome)


class Path(Sequence[FitType]):
    """A fit for each lam: ``path[i]`` is the one at ``path.lams[i]``."""

    def __init__(
        self, fits: list[FitType], model: "Model[FitType]", options: dict[str, Any]
    ) -> None:
        self._fits, self._options = fits, options
        self._model: Model[FitType] | None = model

    @property
    def lams(self) -> Array:
        """The grid."""
        return np.array([fit.lam for fit in self])

    @property
    def objectives(self) -> Array:
        """The objective at each lam."""
        return np.array([fit.objective for fit in self])

    @property
    def certificates(self) -> list[Certificate]:
        """The certificate at each lam."""
        return [fit.certificate for fit in self]

    def at(self, lam: float) -> FitType:
        """The fit at any lam. Between grid points it is solved for, never interpolated."""
        lam = read_number(lam, "lam")
        for fit in self:
            if fit.lam == lam:
                return fit
        if self._model is None:
            raise ValueError(
                "A stored path has no data, so it cannot solve at a new lam; use its model."
            )
        return self._model.path([lam], **self._options)[0].detached()

    @overload
    def __getitem__(self, index: int) -> FitType: ...
    @overload
    def __getitem__(self, index: slice) -> list[FitType]: ...
    def __getitem__(self, index: int | slice) -> FitType | list[FitType]:
        return self._fits[index]

    def __len__(self) -> int:
        return len(self._fits)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_model": None}

    def __repr__(self) -> str:
        certified = sum(certificate.ok for certificate in self.certificates)
        ends = f"from {self[0].lam:.4g} to {self[-1].lam:.4g}"
        return f"Path({len(self)} lams {ends}, {certified} certified)"
