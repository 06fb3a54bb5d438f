"""Fits with coefficients for each group."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import cvxpy as cp
import numpy as np
from scipy.special import log_expit

from cvxpen.certificates.certificate import Certificate
from cvxpen.data.labels import read_labels
from cvxpen.data.row_labels import check_row_order, row_labels
from cvxpen.families import Family
from cvxpen.families.multinomial import Multinomial
from cvxpen.results.fit import Fit, Layout
from cvxpen.results.outcome import Outcome
from cvxpen.results.path import Path
from cvxpen.results.plots import plot_bars, plot_curves
from cvxpen.results.table import Table
from cvxpen.terms.vectors import Array, Indices


class AgainstTheRest(Multinomial):
    """Each column is a class's logit against the rest. The probabilities are scaled to sum to 1."""

    def mean(self, eta: Array) -> Array:
        return super().mean(log_expit(eta))

    def deviance(self, y: Array, eta: Array) -> Array:
        return super().deviance(y, log_expit(eta))


class Grouping(NamedTuple):
    """The groups' labels, whether they split the rows or the outputs, and what was fitted."""

    labels: list[Any]
    by_row: bool
    layout: Layout

    @property
    def family(self) -> Family:
        """How the groups' own predictors become a mean."""
        family = self.layout.family
        if self.by_row or family.classes is None:
            return family
        return AgainstTheRest(family.classes, family.outputs)

    @property
    def headings(self) -> list[str]:
        """A name for each coefficient of a feature: its group, and any output within that."""
        ends = [f" {output}" for output in self.layout.family.outputs * self.by_row] or [""]
        return [f"{label}{end}" for label in self.labels for end in ends]

    def read(self, sample_groups: Any, n: int) -> Indices | None:
        """The group of each new row."""
        if not self.by_row:
            if sample_groups is not None:
                raise ValueError("This model was fitted without sample_groups, so it takes none.")
            return None
        if sample_groups is None:
            raise ValueError("Pass sample_groups=, with the group of each new row.")
        labels, codes = read_labels(sample_groups, "sample_groups", n)
        if unseen := [label for label in labels.tolist() if label not in self.labels]:
            raise ValueError(f"sample_groups has {unseen[0]!r}, which the model was not fitted on.")
        return np.array([self.labels.index(label) for label in labels.tolist()])[codes]


@dataclass(frozen=True, eq=False, repr=False)
class GroupedFit(Outcome):
    """1 - `pretrain` times an overall fit, plus a fit for each group. See also `Outcome`."""

    _grouping: Grouping
    _overall: Fit
    pretrain: float
    _own: tuple[Fit, ...]

    @property
    def groups(self) -> list[Any]:
        """The groups' labels, in sorted order."""
        return list(self._grouping.labels)

    @property
    def feature_names(self) -> list[str]:
        """The name of each feature."""
        return list(self._grouping.layout.schema.names)

    @property
    def classes(self) -> np.ndarray | None:
        """The response's labels in sorted order, if it has classes."""
        return self._grouping.layout.family.classes

    @property
    def coef(self) -> Array:
        """The coefficients, with a row for each group."""
        coef = self._overall.coef[: self._grouping.layout.schema.size]
        shared = np.array([coef] * len(self.groups)) if self._grouping.by_row else coef.T
        return (1 - self.pretrain) * shared + np.array([fit.coef for fit in self._own] or 0.0)

    @property
    def intercept(self) -> Array:
        """The intercept of each group."""
        shared = np.asarray(self._overall.intercept)
        if self._grouping.by_row:
            steps = self._overall.coef[self._grouping.layout.schema.size :]
            shared = np.array([shared] * len(self.groups))
            shared[1 : 1 + len(steps)] += steps
        return (1 - self.pretrain) * shared + np.array([fit.intercept for fit in self._own] or 0.0)

    @property
    def selected(self) -> list[str]:
        """The names of the features that are in for any group."""
        return [self._grouping.layout.schema.names[j] for j in self._support(self.coef)]

    def linear_predictor(self, X: Any, sample_groups: Any = None, offset: Any = None) -> Array:
        """That of each row's group; or a column for each group, if they are the outputs."""
        layout, coef, intercept = self._grouping.layout, self.coef, self.intercept
        check_row_order(row_labels(X), sample_groups=sample_groups, offset=offset)
        matrix = layout.schema.read_lazily(X)
        n = matrix.shape[0]
        if (codes := self._grouping.read(sample_groups, n)) is None:
            eta = matrix.times(coef.T) + intercept
        else:
            eta, used = np.empty((n, *layout.family.shape)), self._support(coef)
            for k in np.unique(codes):
                rows = np.flatnonzero(codes == k)
                eta[rows] = matrix.combine(used, coef[k, used], rows) + intercept[k]
        return eta + layout.read_offset(offset, n)

    def predict(self, X: Any, sample_groups: Any = None, offset: Any = None) -> Array:
        """The mean response, as for `Fit`."""
        family = self._grouping.family if self._own else self._grouping.layout.family
        return family.mean(self.linear_predictor(X, sample_groups, offset))

    def predict_class(self, X: Any, sample_groups: Any = None, offset: Any = None) -> np.ndarray:
        """The most likely class, as the labels were given."""
        return self._grouping.family.classify(self.linear_predictor(X, sample_groups, offset))

    def summary(self) -> Table:
        """The intercepts and the features that are in, with a column for each group."""
        coef = self.coef
        rows = np.concatenate([self.intercept[None], coef.swapaxes(0, 1)[self._support(coef)]])
        headings = [f"coef {heading}" for heading in self._grouping.headings]
        numbers = dict(zip(headings, rows.reshape(len(rows), -1).T))
        names = ["(intercept)", *self.selected]
        return Table({"feature": names, **numbers}, f"{self!r}\n{self.certificate!r}")

    def plot(self, ax: Any = None, max_rows: int = 30) -> Any:
        """Draw the largest coefficients as named bars, a colour to a group. Return the axes."""
        series = dict(zip(self._grouping.headings, self._by_feature()[self._support(self.coef)].T))
        return plot_bars(self.selected, series, "coefficient", ax, max_rows)

    def _by_feature(self) -> Array:
        """The coefficients, with a row for each feature and a column for each heading."""
        return self.coef.swapaxes(0, 1).reshape(self._grouping.layout.schema.size, -1)

    def _counts(self) -> dict[str, int]:
        return {"features": len(self.selected)}

    @staticmethod
    def _support(coef: Array) -> Indices:
        return np.flatnonzero(np.atleast_3d(coef).any(axis=(0, 2)))

    def __repr__(self) -> str:
        layout, count = self._grouping.layout, len(self.groups)
        groups = f"{count} group{'s' * (count > 1)}"
        size = f"{groups}, {len(self.selected)} of {layout.schema.size} features"
        return f"Fit({layout.family.name} {layout.method}, {size}, {self.status})"


@dataclass(frozen=True, eq=False, repr=False)
class PretrainedFit(GroupedFit):
    """The pretrained fit. Its objective is the sum of the groups', given what they borrowed.

    Its certificate is ok only if every stage's is, and those of the prevalidation too. `lam` is NaN
    if the groups chose different ones; see `lams`.
    """

    _separate: tuple[Fit, ...]

    @property
    def lam_overall(self) -> float:
        """The lam of the overall lasso."""
        return self._overall.lam

    @property
    def lams(self) -> Array:
        """The lam of each group."""
        return np.array([fit.lam for fit in self._own])

    @property
    def stages(self) -> list[Fit]:
        """The overall fit, and then what each group adds to it. They match ``model.stages``."""
        return [self._overall, *self._own]

    @property
    def certificates(self) -> list[Certificate]:
        """The certificate of each stage."""
        return [fit.certificate for fit in self.stages]

    @property
    def overall(self) -> GroupedFit:
        """The overall lasso alone."""
        return GroupedFit(*joint_outcome([self._overall]), self._grouping, self._overall, 0.0, ())

    @property
    def individual(self) -> GroupedFit:
        """A separate lasso for each group, at the same lam or at its own cross-validated one."""
        fits = self._separate
        return GroupedFit(*joint_outcome(fits), self._grouping, self._overall, 1.0, fits)

    def detached(self) -> Self:
        own, separate = ([fit.detached() for fit in fits] for fits in (self._own, self._separate))
        return replace(self, _own=tuple(own), _separate=tuple(separate))


class PretrainedPath(Path[PretrainedFit]):
    """A pretrained fit for each lam, which all groups share."""

    def linear_predictor(self, X: Any, sample_groups: Any = None, offset: Any = None) -> Array:
        """The linear predictor, with a row for each lam."""
        return np.array([fit.linear_predictor(X, sample_groups, offset) for fit in self])

    def predict(self, X: Any, sample_groups: Any = None, offset: Any = None) -> Array:
        """The mean response, with a row for each lam."""
        return self[0]._grouping.family.mean(self.linear_predictor(X, sample_groups, offset))

    @property
    def coefs(self) -> Array:
        """The coefficients, by lam and then by group."""
        return np.array([fit.coef for fit in self])

    @property
    def intercepts(self) -> Array:
        """The intercepts, by lam and then by group."""
        return np.array([fit.intercept for fit in self])

    def plot(self, ax: Any = None, max_curves: int = 300) -> Any:
        """Draw each group's coefficients against lam, and return the axes."""
        features, headings = self[0].feature_names, self[0]._grouping.headings
        names = [f"{feature} ({heading})" for feature in features for heading in headings]
        coefs = np.array([fit._by_feature().ravel() for fit in self])
        return plot_curves(self.lams, coefs, names.__getitem__, "coefficient", ax, max_curves)


def joint_outcome(
    fits: Sequence[Fit], doubts: Sequence[Certificate] = ()
) -> tuple[float, float, Certificate, str, str, str, int]:
    """The fields of an `Outcome` for the sum of some problems, unless what they rest on failed."""
    proofs = [fit.certificate for fit in fits]
    if failed := [proof for proof in (*proofs, *doubts) if not proof.ok]:
        certificate = failed[0]
    else:
        certificate = max(proofs, key=lambda proof: (proof.gap is None, proof.kkt_residual))
    if not failed and certificate.gap is not None:
        gap, scale, rounding = map(sum, zip(*((p.gap, p.scale, p.rounding) for p in proofs)))
        certificate = replace(certificate, gap=gap, scale=scale, rounding=rounding)
    worst = max(fits, key=lambda fit: (fit.status != cp.OPTIMAL, fit.route == "conic"))
    status = cp.OPTIMAL_INACCURATE if failed and worst.status == cp.OPTIMAL else worst.status
    lam = worst.lam if all(fit.lam == worst.lam for fit in fits) else math.nan
    objective, iterations = sum(f.objective for f in fits), sum(f.iterations for f in fits)
    return lam, objective, certificate, status, worst.route, worst.solver, iterations
