"""Cross-validation, once for every model."""

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

import numpy as np

from cvxpen.data.labels import read_labels
from cvxpen.errors import warn
from cvxpen.results.path import FitType
from cvxpen.terms.vectors import Array, Indices

if TYPE_CHECKING:
    from cvxpen.results.model import Model


class Rows(NamedTuple):
    """The weight of each row, and the classes that folds should share evenly."""

    weights: Array
    strata: np.ndarray | None = None


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Generic[FitType]):
    """Held-out error along a grid. With fold errors e_k and shares q_k of the weight,

        mean = Σ q_k e_k,    se = sqrt(Σ q_k (e_k - mean)² / (folds - 1)).

    Attributes:
        lams: The grid.
        mean: The mean error at each lam.
        se: Its standard error.
        lam_min: The largest lam with the least mean error.
        lam_1se: The largest lam whose mean error is within one standard error of that.
        folds: The fold of each row, counted from 0; -1 for a row of no weight.
    """

    lams: Array
    mean: Array
    se: Array
    lam_min: float
    lam_1se: float
    folds: Indices
    _fits: dict[str, FitType]

    def fit(self, rule: str = "min") -> FitType:
        """The fit on all rows at `lam_min` (rule "min") or at `lam_1se` (rule "1se")."""
        if rule not in self._fits:
            raise ValueError(f'rule must be "min" or "1se", not {rule!r}.')
        return self._fits[rule]

    def plot(self, ax: Any = None) -> Any:
        """Draw the mean error and its standard error against lam, and return the axes."""
        import matplotlib.pyplot as plt

        ax = ax or plt.subplots()[1]
        ax.errorbar(self.lams, self.mean, self.se, fmt="o", markersize=3, ecolor="lightgray")
        ax.axvline(self.lam_min, color="C1", linestyle="--", label="least error")
        ax.axvline(self.lam_1se, color="C2", linestyle=":", label="one standard error")
        ax.set(xscale="log", xlabel="lam", ylabel="held-out error")
        ax.legend()
        return ax

    def __repr__(self) -> str:
        choices = f"lam_min={self.lam_min:.4g}, lam_1se={self.lam_1se:.4g}"
        return f"CrossValidation({self.folds.max() + 1} folds, {len(self.lams)} lams, {choices})"


def cross_validate(
    model: "Model[FitType]", rows: Rows, lams: Array, folds: Any, seed: int, options: dict[str, Any]
) -> CrossValidation[FitType]:
    """Fit the path with each fold's weight set to zero in turn, which copies no data."""
    names, fold_of = _assign(rows, folds, seed)
    errors, shares = [], []
    for k, name in enumerate(names):
        held = np.flatnonzero(fold_of == k)
        weights = np.where(fold_of == k, 0.0, rows.weights)
        try:
            path = model._training(weights / weights.sum()).path(lams, **options)
        except ValueError as error:
            raise type(error)(f"With fold {name!r} held out: {error}") from None
        errors.append(model._held_out(path, held))
        shares.append(rows.weights[held].sum())
    mean = np.average(errors, axis=0, weights=shares)
    se = np.sqrt(np.average((errors - mean) ** 2, axis=0, weights=shares) / (len(names) - 1))
    best = np.where(mean == mean.min(), lams, -1.0).argmax()
    lam_min, lam_1se = lams[best].item(), lams[mean <= mean[best] + se[best]].max().item()
    if 0 < lam_min == lams.min() < lams.max():
        warn("The least cross-validated error is at the end of the grid. Try smaller lams.")
    fits = [fit.detached() for fit in model.path([lam_min, lam_1se], **options)]
    return CrossValidation(
        lams, mean, se, lam_min, lam_1se, fold_of, dict(zip(("min", "1se"), fits))
    )


def _assign(rows: Rows, folds: Any, seed: int) -> tuple[list[Any], Indices]:
    """The folds' names, and the fold of each row."""
    counted, fold_of = np.flatnonzero(rows.weights), np.full(len(rows.weights), -1)
    if isinstance(folds, Integral):
        if not 2 <= int(folds) <= len(counted):
            raise ValueError(
                f"folds must be from 2 to the number of rows, {len(counted)}, but it is {folds}."
            )
        order = np.random.default_rng(seed).permutation(counted)
        if rows.strata is not None:
            order = order[rows.strata[order].argsort(kind="stable")]
        fold_of[order] = np.arange(len(order)) % folds  # dealt out like cards
        return list(range(folds)), fold_of
    labels, codes = read_labels(folds, "folds", len(fold_of))
    used, fold_of[counted] = np.unique(codes[counted], return_inverse=True)
    if len(used) < 2:
        raise ValueError("folds must have at least two different labels.")
    return labels[used].tolist(), fold_of
