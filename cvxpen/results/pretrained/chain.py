"""The stages of the pretrained lasso: an overall lasso, what it lends, and each group's lasso."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from types import EllipsisType
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.certificates.certificate import Certificate
from cvxpen.data.labels import read_labels
from cvxpen.data.limits import Limits
from cvxpen.data.row_labels import check_row_order
from cvxpen.dsl.penalties import l1_norm
from cvxpen.errors import ConvergenceWarning, holding_warnings, warn
from cvxpen.families.binomial import Binomial
from cvxpen.families.gaussian import Gaussian
from cvxpen.results.cross_validation import CrossValidation
from cvxpen.results.fit import Fit
from cvxpen.results.folds import Fold, Rows, fold_numbers, read_folds
from cvxpen.results.linear_model import LinearModel, Sample
from cvxpen.terms.matrices import Stored
from cvxpen.terms.side_by_side import SideBySide
from cvxpen.terms.vectors import Array, Indices

_FOLDS = 10


class Part(NamedTuple):
    """One group's data, and where its predictor lies in that of all rows and responses."""

    label: Any
    sample: Sample
    rows: Indices
    column: int | EllipsisType = ...  # all, if the groups split the rows

    def of(self, values: Array) -> Array:
        """This group's share of a predictor."""
        return values[self.rows, self.column]


class Loan(NamedTuple):
    """The overall fit, its prevalidated predictor less any offset, and the folds' certificates."""

    fit: Fit
    predictor: Array
    certificates: list[Certificate]


@dataclass(frozen=True, eq=False)
class Chain:
    """All that does not depend on `pretrain` or lam, so that a grid of those can share it.

    `pooled` is the sample with an unpenalised indicator column for every group but the first.
    `codes` has each row's group, and is None if the groups are classes or responses.
    """

    sample: Sample
    pooled: Sample
    parts: list[Part]
    codes: Indices | None
    lam_overall: float | None
    foldid: Indices | int | None
    seed: int
    loans: dict[Any, Loan] = field(default_factory=dict)  # by weights and options

    @classmethod
    def of(
        cls, sample: Sample, groups: Any, lam_overall: float | None, foldid: Any, seed: int
    ) -> "Chain":
        """Split a sample by the groups of its rows, or if there are none, by its outputs."""
        n, codes = len(sample.weights), None
        check_row_order(sample.index, sample_groups=groups, foldid=foldid)
        if groups is not None:
            labels, codes = read_labels(groups, "sample_groups", n)
            parts = [_of_rows(sample, label, codes == k) for k, label in enumerate(labels.tolist())]
            pooled = _with_indicators(sample, labels.tolist(), codes)
        elif sample.family.shape:
            parts = [_of_output(sample, k) for k in range(*sample.family.shape)]
            pooled = replace(sample, grouped=True)
        else:
            raise ValueError(
                'pretrained_lasso needs sample_groups, or else family="multinomial" or several '
                "responses, whose classes or columns are then the groups."
            )
        bounds = np.array([sample.limits.lower, sample.limits.upper])
        bounded = np.isfinite(bounds[:, bounds.any(axis=0)]).any()  # besides what is excluded
        if bounded and parts[0].sample.family.shape:
            raise ValueError("With sample_groups, lower and upper need a single response.")
        folds = read_folds(2 if foldid is None else foldid, Rows(sample.weights), seed, "foldid")
        if np.iterable(foldid) or hasattr(foldid, "split"):  # a count is dealt in each stage
            foldid = fold_numbers(folds, n)
        chain = cls(sample, pooled, parts, codes, lam_overall, foldid, seed)
        return chain.reweighted(sample.weights)

    def reweighted(self, weights: Array) -> "Chain":
        """The same stages under other row weights."""
        parts = []
        for part in self.parts:
            with naming(part):
                if not (own := weights[part.rows]).any():
                    raise ValueError("no row is left to fit on.")
                part.sample.family.check(part.sample.response, own)
            parts.append(part._replace(sample=replace(part.sample, weights=own / own.sum())))
        sample, pooled = (replace(whole, weights=weights) for whole in (self.sample, self.pooled))
        return replace(self, sample=sample, pooled=pooled, parts=parts)

    def strata(self) -> Array | None:
        """What folds should share evenly: the groups, and the classes or events within them."""
        classes = self.sample.family.strata(self.sample.response)
        if self.codes is None or classes is None:
            return classes if self.codes is None else self.codes
        return self.codes * (int(classes.max()) + 1) + classes

    def loan(self, options: dict[str, Any], progress: bool) -> Loan:
        """Fit the overall lasso, on all rows and without each fold."""
        sample = self.sample
        if (key := (sample.weights.tobytes(), *sorted(options.items()))) not in self.loans:
            lams = None if self.lam_overall is None else [self.lam_overall]
            with _explaining("In the overall lasso"):
                cv = self.validate(OverallModel(self), lams, self.foldid, options, progress)
            assert cv.linear_predictors is not None
            chosen = int((cv.lams == cv.lam_1se).argmax())
            predictor = cv.linear_predictors[chosen] - (
                0 if sample.offset is None else sample.offset
            )
            certificates = cv.certificates[chosen :: len(cv.lams)]
            self.loans[key] = Loan(cv.fit("1se"), np.nan_to_num(predictor), certificates)
        return self.loans[key]

    def validate(
        self, model: LinearModel, lams: Any, folds: Any, options: dict[str, Any], progress: bool
    ) -> CrossValidation[Fit]:
        """Cross-validate a stage. Its grid is not the caller's to change, so draws no advice."""
        if folds is None:
            folds = min(_FOLDS, int(np.count_nonzero(model._rows().weights)))
            if folds < 2:
                raise ValueError("one row is too few to choose lam by cross-validation.")
        with holding_warnings() as warnings:
            cv = model.cv(lams, folds, self.seed, progress=progress, **options)
        for warning in warnings:
            if isinstance(warning, ConvergenceWarning):
                warn(str(warning), ConvergenceWarning)
        return cv

    def group_model(self, part: Part, loan: Loan, pretrain: float) -> LinearModel:
        """One group's lasso, on the offset and the support that it borrows."""
        sample, share = part.sample, 1 - pretrain
        if not share:
            return lasso_of(sample)
        coef, limits = loan.fit.coef[: sample.schema.size], sample.limits
        outside = ~coef.reshape(len(coef), -1).any(axis=1) & (limits.factor > 0)
        lent = 0.0 if sample.family.shape else share * coef[:, part.column]
        factor = limits.factor / np.where(outside, pretrain or 1.0, 1.0)
        limits = Limits(factor, limits.lower - lent, limits.upper - lent)
        limits = limits if pretrain else limits.excluding(outside, sample.schema)
        offset = share * part.of(loan.predictor) + (0.0 if sample.offset is None else sample.offset)
        return lasso_of(replace(sample, offset=offset, limits=limits))


class OverallModel(LinearModel):
    """The lasso on all rows, with an intercept for each group."""

    def __init__(self, chain: Chain, lam: float | None = None) -> None:
        super().__init__("overall lasso", chain.pooled, _penalty(chain.pooled), lam)
        self._chain = chain

    def _rows(self) -> Rows:
        return super()._rows()._replace(strata=self._chain.strata())

    def _training(self, weights: Array) -> "OverallModel":
        return OverallModel(self._chain.reweighted(weights))

    def _training_together(self, folds: list[Fold]) -> list[LinearModel] | None:
        models = super()._training_together(folds)
        for fold in folds if models else ():  # every group must keep some rows
            with _explaining(f"With fold {fold.name!r} held out"):
                self._chain.reweighted(fold.training_weights(self._sample.weights))
        return models

    def _predictors(self, path: Any, rows: Indices) -> Array:
        sample = self._sample
        if sample.family.has_intercept:
            return super()._predictors(path, rows)
        # A Cox predictor has no level of its own, and the folds' must share one to be an offset.
        levels = path.sparse_coefs @ sample.matrix.correlate(sample.weights[None])[0]
        return super()._predictors(path, rows) - levels[:, None]


def lasso_of(sample: Sample) -> LinearModel:
    """The plain lasso of a sample."""
    return LinearModel("lasso", sample, _penalty(sample), None)


def naming(part: Part) -> Any:
    """A context in which errors say which group they arose in."""
    return _explaining(f"In group {part.label!r}")


@contextmanager
def _explaining(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        error.args = (f"{place}: {error}",)
        raise


def _penalty(sample: Sample) -> Any:
    return partial(l1_norm, factors=sample.limits.factor, grouped=sample.selects_rows)


def _of_rows(sample: Sample, label: Any, members: Array) -> Part:
    rows = np.flatnonzero(members)
    offset = None if sample.offset is None else sample.offset[rows]
    matrix = sample.matrix.subset(rows)
    own = replace(sample, matrix=matrix, response=sample.response[rows], offset=offset)
    return Part(label, own, rows)


def _of_output(sample: Sample, k: int) -> Part:
    classes, y = sample.family.classes, sample.response
    own = replace(
        sample,
        family=Gaussian() if classes is None else Binomial(np.array([False, True])),
        response=y[:, k].copy() if classes is None else (y == k) * 1.0,
        offset=None if sample.offset is None else sample.offset[:, k].copy(),
        grouped=False,
    )
    label = sample.family.outputs[k] if classes is None else classes.tolist()[k]
    return Part(label, own, np.arange(len(y)), k)


def _with_indicators(sample: Sample, labels: list[Any], codes: Indices) -> Sample:
    extra, schema, limits = len(labels) - 1, sample.schema, sample.limits
    if not extra or (sample.family.has_intercept and not sample.fit_intercept):
        return sample
    indicators = sp.csc_array(sp.eye_array(len(labels), format="csr")[codes][:, 1:])
    alike = indicators if sample.matrix.sparse else indicators.toarray()
    names = (*(schema.columns or schema.column_names), *(f"(group {g})" for g in labels[1:]))
    free = Limits(
        np.append(limits.factor, np.zeros(extra)),
        np.append(limits.lower, np.full(extra, -np.inf)),
        np.append(limits.upper, np.full(extra, np.inf)),
    )
    schema = replace(schema, width=schema.width + extra, columns=names)
    return replace(
        sample, matrix=SideBySide([sample.matrix, Stored(alike)]), schema=schema, limits=free
    )
