"""uniLasso: a non-negative lasso on the columns' own fits, read back as a fit on the columns."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np

from cvxpen.certificates.certificate import Certificate
from cvxpen.compiler.program import Entries, Program, Solution
from cvxpen.compiler.reading import read
from cvxpen.compiler.separable.losses import find_loss
from cvxpen.data.arrays import refuse_dask
from cvxpen.data.limits import Limits
from cvxpen.dsl.atoms import Product
from cvxpen.dsl.penalties import l1_norm
from cvxpen.results.fit import Deferred, Fit
from cvxpen.results.linear_model import LinearModel, Sample
from cvxpen.terms.distributed import Distributed
from cvxpen.terms.matrices import Stored
from cvxpen.terms.univariate import Lines, Task, fit_columns
from cvxpen.terms.vectors import Array

_FAMILIES = ("gaussian", "binomial", "poisson", "cox")


@dataclass(frozen=True, eq=False, repr=False)
class UniLassoFit(Fit):
    """A `Fit` on the columns as given. Its objective and certificate are those of stage two."""

    _lines: Lines

    @property
    def univariate_coef(self) -> Array:
        """b_j, the slope of each column alone."""
        return self._lines.slopes.copy()

    @property
    def univariate_intercept(self) -> Array:
        """a_j, the intercept of each column alone."""
        return self._lines.intercepts.copy()

    @property
    def theta(self) -> Array:
        """θ_j = coef_j / b_j, the non-negative weight of each column's own fit."""
        return _ratio(self.coef, self._lines.slopes)


class UniLassoModel(LinearModel):
    """`problem` is stage two, in θ. Fits, paths and `certify` speak of the columns as given."""

    def __init__(self, sample: Sample, loo: bool, lam: float | None) -> None:
        family = sample.family
        if family.name not in _FAMILIES or (family.name != "cox" and sample.response.ndim > 1):
            raise ValueError(
                f"unilasso needs one response, of the family {' or '.join(map(repr, _FAMILIES))}."
            )
        if isinstance(sample.matrix, Distributed):
            refuse_dask(sample.matrix.array, "X")
        family.check(sample.response, sample.weights)
        lines, features = fit_columns(sample.matrix, _task(sample, loo))
        if family.name == "cox":
            lines = Lines(np.zeros(len(lines.slopes)), lines.slopes, 0.0)
        limits = _limits_of_theta(sample, lines.slopes)
        second = replace(sample, matrix=features, limits=limits, standardize=False)
        super().__init__("unilasso", second, partial(l1_norm, factors=limits.factor), lam)
        self._sample, self._lines, self._loo = sample, lines, loo

    def polish(self, lam: float | None = None, **options: Any) -> Fit:
        """Add an ordinary lasso, of any sign, on what the fit at `lam` leaves unexplained.

        That lasso is standardised, has the fit's linear predictor as its offset, and takes its own
        lam from `cv`, whose options these are. Without any lam, the first fit's is also from `cv`.
        The result has the summed coefficients, and the lam and certificate of the added lasso.
        """
        sample, unset = self._sample, lam is None and self.lam.value is None
        if hasattr(options.get("folds"), "__next__"):
            options["folds"] = list(options["folds"])  # they are used twice
        first = self.cv(**options).fit() if unset else self.path([self._read_lam(lam)])[0]
        coef, limits = first.coef, sample.limits
        offset = sample.matrix.times(coef) + first.intercept
        rest = replace(
            sample,
            offset=offset if sample.offset is None else offset + sample.offset,
            limits=Limits(limits.factor, limits.lower - coef, limits.upper - coef),
            standardize=True,
        )
        penalty = partial(l1_norm, factors=limits.factor)
        added = LinearModel("polished unilasso", rest, penalty, None).cv(**options).fit()
        return replace(
            added,
            intercept=first.intercept + added.intercept,
            _parts=Entries.of(coef + added.coef),
            _layout=replace(added._layout, has_offset=sample.offset is not None),
        )

    def certify(
        self, coef: Any, intercept: Any = 0.0, lam: float | None = None, tol: float = 1e-6
    ) -> Certificate:
        """Judge anyone's coefficients and intercept, on the columns as given, at `lam`."""
        coef, intercept = self._read_coef(coef), self._read_intercept(intercept)
        slopes = self._lines.slopes
        theta = np.where(slopes == 0, coef, _ratio(coef, slopes))
        return super().certify(theta, intercept - self._shift(Entries.of(theta)), lam, tol)

    def _fit(self, solution: Solution, lam: float, program: Program) -> UniLassoFit:
        variable = self._coefficients.variable
        theta = solution.primal[variable.id]
        coef = Entries(theta.positions, theta.values * self._lines.slopes[theta.positions])
        read_back = replace(solution, primal={**solution.primal, variable.id: coef})
        fields = vars(super()._fit(read_back, lam, program)).copy()
        fields["intercept"] += self._shift(theta)
        fields["_balance"] = Deferred(program.balance, solution, variable, lam)
        return UniLassoFit(**fields, _lines=self._lines)

    def _shift(self, theta: Entries) -> float:
        """What the columns' own intercepts add. Their common level was left out of Φ."""
        return float(theta.values @ (self._lines.intercepts[theta.positions] - self._lines.level))

    def _training(self, weights: Array) -> "UniLassoModel":
        return UniLassoModel(replace(self._sample, weights=weights), self._loo, None)

    def _training_together(self, folds: Any) -> None:
        """Stage one needs the rows themselves."""


def _task(sample: Sample, loo: bool) -> Task:
    """Stage one minimises the family's own loss, as the compiler reads it."""
    n = len(sample.weights)
    eta = Product(cp.Variable(1), Stored(np.ones((n, 1))))
    loss = sample.family.loss(eta, sample.response, sample.weights)
    found, _ = find_loss(read(cp.Problem(cp.Minimize(loss)), None).objective)
    offset = np.zeros(n) if sample.offset is None else sample.offset
    # Cox's loss ignores an intercept, and fitting one makes the leverages ignore a column's mean.
    intercept = sample.fit_intercept or sample.family.name == "cox"
    return Task(found.loss, sample.weights, offset, intercept, loo)


def _limits_of_theta(sample: Sample, slopes: Array) -> Limits:
    """θ >= 0, within the bounds on θ_j b_j. A column with no slope stays out."""
    limits = sample.limits
    ends = _ratio(np.array([limits.lower, limits.upper]), slopes)
    lower, upper = np.maximum(ends.min(axis=0), 0.0), ends.max(axis=0)
    flat = (slopes == 0) & ((limits.lower > 0) | (limits.upper < 0))
    if len(clash := np.flatnonzero((upper < 0) | flat)):
        raise ValueError(
            f"The bounds on {sample.schema.describe(clash[0])} rule out both zero and the sign of "
            f"its own slope, {slopes[clash[0]]:.3g}."
        )
    return Limits(limits.factor, lower, upper)


def _ratio(values: Array, slopes: Array) -> Array:
    return np.divide(values, slopes, out=np.zeros(values.shape), where=slopes != 0) + 0.0
