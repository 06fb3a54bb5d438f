"""glinternet's model, and its fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cvxpen.certificates.certificate import Certificate
from cvxpen.compiler.interface import candidate_values
from cvxpen.compiler.program import Solution
from cvxpen.data.arrays import read_floats
from cvxpen.data.mixed import read_columns
from cvxpen.dsl.atoms import Product
from cvxpen.dsl.pairs import BlockNorm
from cvxpen.dsl.variables import labelled
from cvxpen.results.interactions.fit import Conditions, InteractionFit, Polynomial
from cvxpen.results.interactions.model import InteractionModel, Observations
from cvxpen.results.interactions.scaling import Scaling
from cvxpen.results.outcome import outcome_of
from cvxpen.solvers.settings import Settings
from cvxpen.terms.pairs.latent import Blocks
from cvxpen.terms.pairs.numbering import Pairs
from cvxpen.terms.pairs.variates import ONES, Variates
from cvxpen.terms.vectors import Array, Indices, ranges


@dataclass(frozen=True, eq=False, repr=False)
class GlinternetFit(InteractionFit):
    """An `InteractionFit` that also has glinternet's own unknowns.

    The effects of a categorical column, main or in an interaction, sum to zero over its levels.
    """

    _members: tuple[Indices, Indices, Indices]  # the two columns and the width of each group
    _groups: Indices
    _w: Array

    @property
    def w(self) -> dict[tuple[int, ...], Array]:
        """The coefficients of each group that is in, by its columns: (j,) or (j, k) with j < k."""
        first, second, widths = self._members
        keys = [(j,) if k == ONES else (j, k) for j, k in zip(first.tolist(), second.tolist())]
        return dict(zip(keys, np.split(self._w.copy(), widths.cumsum()[:-1])))

    def _norms(self) -> Array:
        widths = self._members[2]
        return np.hypot.reduceat(np.abs(self._w), widths.cumsum() - widths)


class GlinternetModel(InteractionModel):
    """The problem that `glinternet` describes."""

    method = "glinternet"

    def __init__(
        self,
        data: Observations,
        candidates: Indices | None,
        pairs: Indices | None,
        lam: float | None = None,
    ) -> None:
        scaling, variates = data.standardised(data.n)
        self._blocks = A = Blocks(variates, _pairs(variates, candidates, pairs), data.n**-0.5)
        self._w = w = labelled(A.shape[1], "w", partial(_describe, A, scaling))
        self._terms = A.count
        again = partial(GlinternetModel, candidates=candidates, pairs=pairs)
        super().__init__(data, scaling, Product(w, A, "A"), BlockNorm(w, A), lam, again)

    def certify(
        self, w: Mapping[Any, Any], b0: Any, lam: float | None = None, tol: float = 1e-6
    ) -> Certificate:
        """Judge anyone's groups, in the form of ``fit.w``, and b0 as an answer at `lam`."""
        if not isinstance(w, Mapping):
            raise ValueError("w must map the columns of each group, (j,) or (j, k), to its values.")
        blocks, full = self._blocks, np.zeros(self._w.size)
        for key, values in w.items():
            members = read_columns(key, "A key of w", self._data.schema).tolist()
            pair = blocks.pairs.number(*members) if len(members) == 2 else None
            if len(members) != 1 and (pair is None or members[0] > members[1]):
                raise ValueError(f"w has the key {key!r}, which is no (j,) or (j, k) of the model.")
            group = members[0] if pair is None else blocks.variates.p + pair
            places, given = ranges(*blocks.spans(np.array([group]))), read_floats(values, "w")
            if given.size != len(places):
                raise ValueError(f"w[{key!r}] needs {len(places)} values, but it has {given.size}.")
            full[places] = given.ravel()
        values = candidate_values(self.problem, {self._w: full, self._b0: b0})
        return self._compile("auto").program.certify(values, self._read_lam(lam), Settings(tol))

    def _single_conditions(self, fit: GlinternetFit, pulls: Array) -> Conditions:
        (first, second, _), columns = fit._members, np.arange(len(pulls))
        norms = np.bincount(first, fit._norms() * (second == ONES), len(pulls))
        carried = (norms == 0) & np.isin(columns, [first, second])
        return Conditions(columns, np.full_like(columns, -1), norms, pulls, carried)

    def _pairs_in(self, fit: GlinternetFit, pairs: Pairs) -> tuple[Indices, Array]:
        numbers = fit._groups - self._blocks.variates.p
        return numbers[numbers >= 0], fit._norms()[numbers >= 0]

    def _read(self, solution: Solution, lam: float, b0: float) -> GlinternetFit:
        blocks, (places, values) = self._blocks, solution.primal[self._w.id]
        places, values = places[values != 0], values[values != 0]
        groups = np.unique(blocks.groups_of(places))
        starts, widths = blocks.spans(groups)
        w = np.zeros(widths.sum())
        w[ranges(starts, widths).searchsorted(places)] = values
        found = self._polynomial(groups, w, b0), self._setting, (*blocks.members(groups), widths)
        return GlinternetFit(*outcome_of(solution, lam), b0, *found, groups, w)

    def _polynomial(self, groups: Indices, w: Array, b0: float) -> Polynomial:
        scaling, levels = self._setting.scaling, self._blocks.variates.levels
        parts = self._blocks.parts(groups)
        cells = levels[parts.first] * levels[parts.second]
        j, k, scale, shift = (field.repeat(cells) for field in parts)
        a, b = np.divmod(ranges(np.zeros_like(cells), cells), levels[k])
        first = np.append(scaling.starts[j] + a, -1)
        second = np.append(np.where(k == ONES, -1, scaling.starts[k] + b), -1)
        values = np.append(scale * w, b0 - (scale * w) @ shift)
        for _ in range(2 if self._data.schema.levels else 0):
            second, first, values = _balanced(scaling, first, second, values)
        return Polynomial.of(first, second, values)


def _balanced(
    scaling: Scaling, first: Indices, second: Indices, values: Array
) -> tuple[Indices, Indices, Array]:
    """The same sum of whole tables, with their means over the levels of `first` as terms apart."""
    coded = np.flatnonzero((first >= 0) & scaling.categorical[first])
    column, size = scaling.column_of[first[coded]], len(scaling.means) + 1
    keys, table = np.unique(column * size + second[coded] + 1, return_inverse=True)
    sums, values = np.bincount(table, values[coded]), values.copy()
    values[coded] -= (sums / np.bincount(table))[table]
    means = sums / np.diff(scaling.starts)[keys // size]
    ones, partners = np.full_like(keys, -1), keys % size - 1
    return np.append(first, ones), np.append(second, partners), np.append(values, means)


def _pairs(variates: Variates, candidates: Indices | None, pairs: Indices | None) -> Pairs:
    """Those with a constant column are left out: they add nothing to the other's main effect."""
    varying = np.count_nonzero(variates.values[:ONES], axis=1) > 0
    if pairs is not None:
        return Pairs.listed(pairs[varying[pairs].all(axis=1)], variates.p)
    columns = np.flatnonzero(varying)
    later = np.zeros(len(columns), bool) if candidates is None else ~np.isin(columns, candidates)
    order = columns[np.lexsort((variates.levels[columns], later))]
    return Pairs.among(order, int(np.count_nonzero(~later)), variates.levels)


def _describe(blocks: Blocks, scaling: Scaling, place: int) -> str:
    members = np.ravel(blocks.members(blocks.groups_of(np.array([place]))))
    return " * ".join(repr(scaling.names[j]) for j in members if j != ONES)
