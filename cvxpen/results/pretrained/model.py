"""The pretrained lasso as one model, though it is a chain of problems."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import cvxpy as cp
import numpy as np

from cvxpen.data.arrays import read_lams, read_number
from cvxpen.families.cox import STRATUM, Cox
from cvxpen.results.fit import CoefficientPath, Fit, Layout
from cvxpen.results.folds import Rows
from cvxpen.results.linear_model import LinearModel
from cvxpen.results.model import Model, lam_parameter
from cvxpen.results.pretrained.chain import Chain, Loan, OverallModel, lasso_of, naming
from cvxpen.results.pretrained.fit import Grouping, PretrainedFit, PretrainedPath, joint_outcome
from cvxpen.solvers.settings import Settings
from cvxpen.terms.vectors import Array, Indices


class PretrainedModel(Model[PretrainedFit]):
    """The groups' problems follow from the overall fit, which is made when it is first needed.

    `path` and `cv` give all groups the same lam, and `cv` repeats the whole chain in each fold.
    `max_iter` and `max_time` apply to each stage.
    """

    method = "pretrained_lasso"

    def __init__(
        self, chain: Chain, pretrain: float, lam: float | None, individual: bool = True
    ) -> None:
        self._chain, self._pretrain, self._individual = chain, pretrain, individual
        self.lam, sample = lam_parameter(lam), chain.sample
        layout = Layout(
            self.method, sample.schema, sample.family, None, None, sample.offset is not None
        )
        labels = [part.label for part in chain.parts]
        self._grouping = Grouping(labels, chain.codes is not None, layout)
        self._latest: tuple[Loan, list[LinearModel]] | None = None

    @property
    def stages(self) -> list[LinearModel]:
        """The overall model, and then each group's, as they were last solved."""
        loan, models = self._latest or self._borrow(_options(), False)
        for model in models if self.lam.value is not None else ():
            model.lam.value = self.lam.value
        return [OverallModel(self._chain, loan.fit.lam), *models]

    @property
    def problem(self) -> cp.Problem:  # type: ignore[override]
        """The sum of the groups' problems, which share no variable."""
        first, *others = (model.problem for model in self.stages[1:])
        return sum(others, first)

    @property
    def lam_max(self) -> float:  # type: ignore[override]
        """The least lam at which no group adds anything penalised to what it borrows."""
        return max(model.lam_max for model in self.stages[1:])

    def solve(
        self,
        lam: float | None = None,
        solver: str = "auto",
        tol: float = 1e-6,
        max_iter: int | None = None,
        max_time: float | None = None,
    ) -> PretrainedFit:
        """Fit every stage. Without a lam, each group takes its own from cross-validation."""
        options = _options(solver, tol, max_iter, max_time)
        if lam is not None:
            self.lam.value = read_number(lam, "lam")
        loan, models = self._borrow(options, True)

        def solved(model: LinearModel) -> list[Fit]:
            if self.lam.value is not None:
                return [model.solve(self.lam.value, **options)]
            fit = self._chain.validate(model, None, None, options, True).fit()
            model.lam.value = fit.lam
            return [fit]

        return self._fits(loan, models, solved)[0]

    def path(
        self,
        lams: Any = None,
        n_lams: int = 100,
        lam_min_ratio: float | None = None,
        solver: str = "auto",
        tol: float = 1e-6,
        max_iter: int | None = None,
        max_time: float | None = None,
        relax: float = 0.0,
        progress: bool = True,
    ) -> PretrainedPath:
        """Fit the groups at every one of `lams`, from one overall fit. See `Model.path`."""
        options = _options(solver, tol, max_iter, max_time)
        loan, models = self._borrow(options, progress)
        lams = self._default_lams(n_lams, lam_min_ratio) if lams is None else read_lams(lams)
        options["relax"] = read_number(relax, "relax", high=1)
        fits = self._fits(loan, models, lambda m: m.path(lams, progress=progress, **options))
        return PretrainedPath(fits, self, options)

    def explain(self) -> str:
        """What the compiler reads of each stage, and the solver that it chooses."""
        titles = ["Overall", *(f"Group {label!r}" for label in self._grouping.labels)]
        return "\n\n".join(f"{title}:\n{m.explain()}" for title, m in zip(titles, self.stages))

    def _borrow(self, options: dict[str, Any], progress: bool) -> tuple[Loan, list[LinearModel]]:
        chain = self._chain
        loan = chain.loan(options, progress)
        if self._latest is None or self._latest[0] is not loan:
            models = [chain.group_model(part, loan, self._pretrain) for part in chain.parts]
            self._latest = loan, models
        return self._latest

    def _fits(
        self, loan: Loan, models: list[LinearModel], solved: Callable[[LinearModel], Sequence[Fit]]
    ) -> list[PretrainedFit]:
        """A fit for each lam, given a function that makes one group's."""
        own: list[Sequence[Fit]] = []
        separate: list[Sequence[Fit]] = []
        for part, model in zip(self._chain.parts, models):
            with naming(part):
                own.append(solved(model))
                differs = self._individual and self._pretrain < 1
                separate.append(solved(lasso_of(part.sample)) if differs else own[-1])
        doubts = [proof for proof in (loan.fit.certificate, *loan.certificates) if not proof.ok]
        shared = self._grouping, loan.fit, self._pretrain
        return [
            PretrainedFit(*joint_outcome(fits, doubts), *shared, fits, others)
            for fits, others in zip(zip(*own), zip(*separate))
        ]

    def _default_lams(self, count: int, ratio: float | None) -> Array:
        models = self.stages[1:]
        ratio = max(model._lam_min_ratio() for model in models) if ratio is None else ratio
        return max(models, key=lambda model: model.lam_max)._default_lams(count, ratio)

    def _rows(self) -> Rows:
        sample, codes = self._chain.sample, self._chain.codes
        response = sample.response
        if isinstance(sample.family, Cox):  # each group has a baseline hazard of its own
            response = response.copy()
            response[:, STRATUM] = response[:, STRATUM] * len(self._chain.parts) + codes
        return Rows(
            sample.weights, self._chain.strata(), self._grouping.family, response, sample.index
        )

    def _training(self, weights: Array) -> Self:
        return type(self)(self._chain.reweighted(weights), self._pretrain, None, individual=False)

    def _varied(self, changes: dict[str, Any]) -> Self:
        if changes.keys() != {"pretrain"}:
            if "sample_groups" in changes:
                raise ValueError("grid cannot vary sample_groups, by which the folds are drawn.")
            return super()._varied(changes)
        return type(self)(self._chain, read_number(changes["pretrain"], "pretrain", high=1), None)

    def _predictors(self, path: Any, rows: Indices) -> Array:
        chain, overall = self._chain, path[0]._overall
        eta = np.empty((len(path), len(chain.sample.weights), *chain.sample.family.shape))
        for k, part in enumerate(chain.parts):
            own = CoefficientPath([fit._own[k] for fit in path], None, {})
            eta[:, part.rows, part.column] = own.apply(part.sample.matrix)
        eta += (1 - self._pretrain) * (chain.pooled.matrix.times(overall.coef) + overall.intercept)
        return (eta if chain.sample.offset is None else eta + chain.sample.offset)[:, rows]

    def _size(self) -> int:
        return self._chain.sample.matrix.entries


def _options(
    solver: str = "auto",
    tol: float = 1e-6,
    max_iter: int | None = None,
    max_time: float | None = None,
) -> dict[str, Any]:
    Settings(tol, max_iter, max_time)  # a bad limit is no fault of the first stage
    return {"solver": solver, "tol": tol, "max_iter": max_iter, "max_time": max_time}
