"""What hierNet and glinternet share: their data, their paths and their folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import cvxpy as cp
import numpy as np

from cvxpen.compiler.program import Program, Solution
from cvxpen.data.arrays import read_lams, read_vector, read_weights
from cvxpen.data.row_labels import check_row_order
from cvxpen.data.schema import Schema
from cvxpen.data.standardise import column_moments
from cvxpen.dsl.trees import constant
from cvxpen.errors import warn
from cvxpen.families import Family, read_response
from cvxpen.families.family import counted
from cvxpen.results.folds import Rows
from cvxpen.results.interactions.fit import (
    Conditions,
    InteractionFit,
    InteractionPath,
    Setting,
    predictors,
)
from cvxpen.results.interactions.scaling import Scaling
from cvxpen.results.model import Model, lam_parameter
from cvxpen.results.outcome import Deferred
from cvxpen.results.shortlist import NEAREST
from cvxpen.solvers.settings import Settings
from cvxpen.terms.matrices import Stored
from cvxpen.terms.pairs.numbering import Pairs
from cvxpen.terms.pairs.search import PairFeatures
from cvxpen.terms.pairs.variates import Variates
from cvxpen.terms.vectors import Array, Indices

_FAMILIES = ("gaussian", "binomial", "poisson")
_STRETCH = 4  # lams that are solved between two counts of the interactions


@dataclass(frozen=True, eq=False)
class Observations:
    """The data of an interaction model, checked. Row i stands for ``repeats[i]`` observations."""

    columns: Array
    schema: Schema
    coded: bool
    family: Family
    response: Array
    weights: Array
    repeats: Array
    offset: Array | None
    index: Any  # the rows' labels

    @staticmethod
    def read(
        columns: Array,
        schema: Schema,
        coded: bool,
        index: Any,
        y: Any,
        family: Any,
        weights: Any,
        offset: Any,
    ) -> "Observations":
        """Check the response and the options that go with these columns."""
        n = len(columns)
        check_row_order(index, y=y, sample_weight=weights, offset=offset)
        if not isinstance(family, str) or family not in _FAMILIES:
            listed = ", ".join(map(repr, _FAMILIES))
            raise ValueError(f"With interactions, family must be one of {listed}, not {family!r}.")
        found, response = read_response(family, y, n)
        if found.shape:
            raise ValueError(f"With interactions, y must be one column, not {found.shape[0]}.")
        weights = read_weights(weights, n)
        with np.errstate(all="ignore"):
            multiples = weights / weights[weights > 0].min()
            whole = multiples.max() < 1e9 and np.allclose(multiples, multiples.round(), 1e-14, 0)
        repeats = multiples.round() if whole else np.ones(n)
        offset = None if offset is None else read_vector(offset, "offset", n)
        return Observations(
            columns, schema, coded, found, response, weights, repeats, offset, index
        )

    @property
    def n(self) -> float:
        """The number of observations that have weight."""
        return float(self.repeats[self.weights > 0].sum())

    def standardised(self, divisor: float) -> tuple[Scaling, Variates]:
        """The columns with a mean of zero, and a sum of squares of `divisor`."""
        columns = counted(self.columns, self.weights)
        coded = list(self.schema.levels) if self.coded else []
        means, spreads = column_moments(Stored(columns), self.weights)
        spreads *= np.sqrt(self.n / divisor)
        varying = spreads > 0
        values = (columns - means) * (varying / np.where(varying, spreads, 1.0))
        values -= self.weights @ values  # what a large mean has left to rounding
        values[:, coded], means[coded], spreads[coded] = varying[coded], 0.0, 1.0
        codes = {j: self.columns[:, j].astype(np.intp) for j in coded}
        variates = Variates.of(counted(values, self.weights), self.weights, codes)
        means, spreads = (moments.repeat(variates.levels[:-1]) for moments in (means, spreads))
        return Scaling(self.schema, self.coded, means, spreads), variates


class InteractionModel(Model[InteractionFit]):
    """Minimise F(offset + b0 + effects) + lam · penalty."""

    _terms: int  # how many main effects and products there are

    def __init__(
        self,
        data: Observations,
        scaling: Scaling,
        effects: cp.Expression,
        penalty: cp.Expression,
        lam: float | None,
        again: Callable[[Observations], Self],
    ) -> None:
        data.family.check(data.response, data.weights)
        self._data, self._again, self._b0 = data, again, cp.Variable(name="b0")
        self._setting = Setting(self.method, data.family, scaling, data.offset is not None)
        eta = effects + self._b0
        if data.offset is not None:
            data.family.check_offset(offset := counted(data.offset, data.weights))
            eta = eta + constant(offset, "offset")
        self.lam, loss = lam_parameter(lam), data.family.loss(eta, data.response, data.weights)
        self.problem = cp.Problem(cp.Minimize(loss + self.lam * penalty))

    def path_until(
        self,
        n_interactions: int,
        lams: Any = None,
        n_lams: int = 100,
        lam_min_ratio: float | None = None,
        solver: str = "auto",
        tol: float = 1e-6,
        max_iter: int | None = None,
        max_time: float | None = None,
    ) -> InteractionPath:
        """`path` from the largest lam down, as far as the first fit with this many interactions."""
        if not isinstance(n_interactions, Integral) or n_interactions < 1:
            raise ValueError(f"n_interactions must be a positive integer, not {n_interactions!r}.")
        settings, compiled = Settings(tol, max_iter, max_time), self._compile(solver)
        program, solutions, fits = compiled.program, list[Solution](), list[InteractionFit]()
        lams = (
            self._grid(program, n_lams, lam_min_ratio, settings)
            if lams is None
            else read_lams(lams)
        )
        lams = np.sort(lams)[::-1]
        for k, lam in enumerate(lams.tolist()):
            if k % _STRETCH == 0:
                solutions += compiled.solve(lams[k : k + _STRETCH], settings)
            fits.append(self._fit(self._required(solutions[k], lam), lam, program))
            if len(fits[-1].interactions) >= n_interactions:
                break
        path = self._path(fits, {"solver": solver, "tol": tol, "max_iter": max_iter, "relax": 0.0})
        path._solved = program, solutions[: len(fits)]
        return path

    def _fit(self, solution: Solution, lam: float, program: Program) -> InteractionFit:
        if lam == 0 and self._terms >= np.count_nonzero(self._data.weights):
            warn("At lam = 0 with more coefficients than rows, the coefficients are not unique.")
        fit = self._read(solution, lam, float(solution.primal[self._b0.id].values.sum()))
        return replace(fit, _conditions=Deferred(self._conditions, fit, program))

    def _read(self, solution: Solution, lam: float, b0: float) -> InteractionFit:
        """The fit, but for its KKT table."""
        raise NotImplementedError

    def _single_conditions(self, fit: Any, pulls: Array) -> Conditions:
        """The terms of single columns, given `PairFeatures.single_pulls`."""
        raise NotImplementedError

    def _pairs_in(self, fit: Any, pairs: Pairs) -> tuple[Indices, Array]:
        """The number of each pair that is in, and the size of its coefficients."""
        raise NotImplementedError

    def _conditions(self, fit: InteractionFit, program: Program) -> Conditions:
        fast: Any = program if program.route == "fast" else self._compile("fast").program
        features: PairFeatures = fast.regression.features
        data, residual = self._data, np.zeros(len(self._data.weights))
        rows = np.flatnonzero(data.weights)
        fitted = data.family.mean(self._predictors([fit], rows)[0])
        residual[rows] = data.weights[rows] * (data.response[rows] - fitted)
        residual -= data.weights * residual.sum()
        inside, norms = self._pairs_in(fit, features.pairs)
        pairs = np.append(inside, features.nearest(residual, inside, NEAREST))
        norms, pulls = (
            np.pad(norms, (0, len(pairs) - len(norms))),
            features.pulls_on(pairs, residual),
        )
        paired = *features.pairs.members(pairs), norms, pulls, np.zeros(len(pairs), bool)
        singles = self._single_conditions(fit, features.single_pulls(residual[None])[0])
        return Conditions(*map(np.append, singles, paired))

    def _lam_min_ratio(self) -> float:
        return 1e-4 if np.count_nonzero(self._data.weights) >= 10 * self._terms else 0.01

    def _path(self, fits: list[InteractionFit], options: dict[str, Any]) -> InteractionPath:
        return InteractionPath(fits, self, options)

    def _rows(self) -> Rows:
        data = self._data
        return Rows(
            data.weights, data.family.strata(data.response), data.family, data.response, data.index
        )

    def _training(self, weights: Array) -> Self:
        return self._again(replace(self._data, weights=weights))

    def _predictors(self, path: Sequence[InteractionFit], rows: Indices) -> Array:
        eta, offset = predictors(path, self._data.columns[rows]), self._data.offset
        return eta if offset is None else eta + offset[rows]
