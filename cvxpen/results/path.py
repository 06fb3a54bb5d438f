"""Fits along a grid of lams."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np

from cvxpen.certificates.certificate import Certificate
from cvxpen.compiler.program import Program, Solution
from cvxpen.data.arrays import read_number
from cvxpen.results.criteria import Evidence
from cvxpen.results.outcome import Outcome
from cvxpen.results.table import Table
from cvxpen.terms.vectors import Array

if TYPE_CHECKING:
    from cvxpen.results.model import Model

FitType = TypeVar("FitType", bound=Outcome)


class Path(Sequence[FitType]):
    """A fit for each lam: ``path[i]`` is the one at ``path.lams[i]``."""

    def __init__(
        self, fits: list[FitType], model: "Model[FitType] | None", options: dict[str, Any]
    ) -> None:
        self._fits, self._options = fits, options
        self._model = model
        self._solved: tuple[Program, list[Solution]] | None = None  # set by the model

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
        return self._model_for("solve at a new lam").path([lam], **self._options)[0].detached()

    def summary(self) -> Table:
        """At each lam, the size of the model, its objective and its status."""
        counts = [fit._counts() for fit in self]
        sizes = {name: [count[name] for count in counts] for name in counts[0]}
        ends = {"objective": self.objectives, "status": [fit.status for fit in self]}
        return Table({"lam": self.lams, **sizes, **ends}, repr(self))

    def criteria(self, gamma: float = 1.0) -> Table:
        """The degrees of freedom and three information criteria at each lam. Less is better.

            aic = D + 2 df,    bic = D + df log n,    ebic = bic + 2 gamma k log p

        D is -2 log-likelihood up to a constant: n log(RSS / n) for a gaussian response. k of the
        p penalised features or groups are in. For Cox, BIC's n is the number of events.
        """
        evidence = self._evidence
        return Table({"lam": self.lams, "df": evidence.df.copy(), **evidence.criteria(gamma)})

    def select(self, criterion: str = "bic", gamma: float = 1.0) -> FitType:
        """The fit with the least "aic", "bic" or "ebic". See `criteria`.

        If the terms outnumber the rows, only fits with df <= n / 2 are considered, since the
        criteria fall without limit as a fit comes to interpolate the data.
        """
        if criterion not in ("aic", "bic", "ebic"):
            raise ValueError(f'criterion must be "aic", "bic" or "ebic", not {criterion!r}.')
        evidence = self._evidence
        values = evidence.criteria(gamma)[criterion]
        if evidence.saturable:
            limit = max(evidence.rows / 2, evidence.df.min())
            values = np.where(evidence.df <= limit, values, np.inf)
        return self[int(np.where(values == values.min(), self.lams, -1.0).argmax())].detached()

    @cached_property
    def _evidence(self) -> Evidence:
        return self._model_for("work out information criteria")._evidence(self)

    def _model_for(self, purpose: str) -> "Model[FitType]":
        if self._model is None:
            raise ValueError(f"A stored path has no data, so it cannot {purpose}; use its model.")
        return self._model

    @overload
    def __getitem__(self, index: int) -> FitType: ...
    @overload
    def __getitem__(self, index: slice) -> list[FitType]: ...
    def __getitem__(self, index: int | slice) -> FitType | list[FitType]:
        return self._fits[index]

    def __iter__(self) -> Iterator[FitType]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_model": None, "_solved": None}

    def __repr__(self) -> str:
        certified = sum(certificate.ok for certificate in self.certificates)
        ends = f"from {self[0].lam:.4g} to {self[-1].lam:.4g}"
        return f"Path({len(self)} lams {ends}, {certified} certified)"
