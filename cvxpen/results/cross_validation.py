"""Cross-validation, once for every model. Held-out rows get no weight, so nothing is copied."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

import numpy as np

from cvxpen.certificates.certificate import Certificate
from cvxpen.errors import warn
from cvxpen.results.folds import Fold, Rows, fold_numbers
from cvxpen.results.measures import Measure
from cvxpen.results.path import FitType
from cvxpen.results.plots import lam_axis
from cvxpen.results.progress import progress_bar
from cvxpen.results.table import Table
from cvxpen.results.workers import run_tasks
from cvxpen.terms.vectors import Array, Indices

if TYPE_CHECKING:
    from cvxpen.results.model import Model

__all__ = ["Candidate", "CrossValidation", "Curve", "Rows", "cross_validate", "read_grid"]


class Curve(NamedTuple):
    """The held-out score along the lams of one setting of the grid. See `CrossValidation`."""

    setting: dict[str, Any]
    lams: Array
    mean: Array
    se: Array
    lam_min: float
    lam_1se: float
    scores: Array

    @property
    def best(self) -> int:
        """The position of `lam_min`."""
        return int((self.lams == self.lam_min).argmax())


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Generic[FitType]):
    """Held-out scores along a grid. With fold scores e_k and shares q_k of the weight,

        mean = Σ q_k e_k,    se = sqrt(Σ q_k (e_k - mean)² / (folds - 1)).

    Attributes:
        setting: The best values of the arguments in `grid`. The next six are at this setting.
        lams: The lams.
        mean: The mean score at each lam.
        se: Its standard error.
        lam_min: The largest lam with the best mean score.
        lam_1se: The largest lam whose mean score is within one standard error of that.
        scores: The score of each fold, with a column for each lam.
        curves: Those seven for every setting of the grid.
        measure: The name of the score. Higher is better only for "auc" and "concordance".
        folds: The fold that held out each row, counted from 0; -1 if none did.
        linear_predictors: For each lam and row, that of the fit which held the row out: their mean
            if several did, and NaN if none did. None for a model that has no response.
        predictions: The same on the scale of the response.
        certificates: Those of every fit in every fold.
    """

    setting: dict[str, Any]
    lams: Array
    mean: Array
    se: Array
    lam_min: float
    lam_1se: float
    scores: Array
    curves: list[Curve]
    measure: str
    folds: Indices
    linear_predictors: Array | None
    predictions: Array | None
    certificates: list[Certificate]
    _fits: dict[str, FitType]

    def fit(self, rule: str = "min") -> FitType:
        """The fit on all rows at `lam_min` (rule "min") or at `lam_1se` (rule "1se")."""
        if rule not in ("min", "1se"):
            raise ValueError(f'rule must be "min" or "1se", not {rule!r}.')
        return self._fits[rule]

    def summary(self) -> Table:
        """For each setting, the lams that the two rules choose, and the score at `lam_min`."""
        curves = self.curves
        columns = {name: [_shown(c.setting[name]) for c in curves] for name in self.setting}
        columns |= {
            "lam_min": [c.lam_min for c in curves],
            "lam_1se": [c.lam_1se for c in curves],
            self.measure: [c.mean[c.best] for c in curves],
            "se": [c.se[c.best] for c in curves],
        }
        return Table(columns, repr(self))

    def plot(self, ax: Any = None) -> Any:
        """Draw the mean score against lam, with a line for each setting, and return the axes."""
        import matplotlib.pyplot as plt

        ax = ax or plt.subplots()[1]
        for curve in self.curves:
            lams, mean, se = np.array([curve.lams, curve.mean, curve.se])[:, curve.lams.argsort()]
            (line,) = ax.plot(lams, mean, label=_label(curve.setting) or "mean")
            if curve.setting is self.setting:
                ax.fill_between(lams, mean - se, mean + se, color=line.get_color(), alpha=0.15)
        ax.axvline(self.lam_min, color="black", linestyle="--", linewidth=1, label="lam_min")
        ax.axvline(self.lam_1se, color="black", linestyle=":", linewidth=1, label="lam_1se")
        lam_axis(ax, self.lams)
        ax.set_ylabel(f"held-out {self.measure}")
        for text in ax.legend().get_texts():
            text.set_parse_math(False)  # a setting may hold the names of columns
        return ax

    def __repr__(self) -> str:
        sizes = f"{len(self.scores)} folds, {len(self.lams)} lams"
        choices = f"lam_min={self.lam_min:.4g}, lam_1se={self.lam_1se:.4g}"
        return f"CrossValidation({', '.join(filter(None, [sizes, _label(self.setting), choices]))})"


def _shown(value: Any) -> Any:
    return value if np.isscalar(value) else str(value)


def _label(setting: dict[str, Any]) -> str:
    shown = (f"{v:g}" if isinstance(v, float) else v for v in setting.values())
    return ", ".join(map("{}={}".format, setting, shown))


def read_grid(grid: Any) -> list[dict[str, Any]]:
    """Every combination of the values listed for each argument."""
    if grid is None:
        return [{}]
    if not isinstance(grid, Mapping):
        raise ValueError(f'grid must be a mapping such as {{"l1_ratio": [0.5, 1]}}, not {grid!r}.')
    lists = []
    for name, values in grid.items():
        if name in ("lam", "lams", "family", "sample_weight"):
            reason = "pass lams=" if "lam" in name else "the scores would not be comparable"
            raise ValueError(f"grid cannot vary {name}: {reason}.")
        listed = isinstance(values, Iterable) and not isinstance(values, str)
        lists.append(list(values) if listed else [])
        if not lists[-1]:
            raise ValueError(f"grid[{name!r}] must list one or more values, but it is {values!r}.")
    return [dict(zip(grid, values)) for values in product(*lists)]


class Candidate(NamedTuple):
    """One setting of the grid: its model, its lams, and the options of its paths."""

    setting: dict[str, Any]
    model: "Model[Any]"
    lams: Array
    options: dict[str, Any]
    automatic: bool  # whether the lams are ours rather than the caller's


class _Trial(NamedTuple):
    """One candidate on one fold."""

    scores: Array
    predictors: Array | None
    certificates: list[Certificate]


def cross_validate(
    candidates: list[Candidate],
    rows: Rows,
    folds: list[Fold],
    measure: Measure,
    n_jobs: int | None,
    progress: bool,
) -> CrossValidation[Any]:
    """Score every candidate on the same folds, and refit the best on all rows."""
    by_fold, warned = [], dict[type[Warning], list[tuple[Fold, Warning]]]()
    trained = [c.model._training_together(folds) or [None] * (len(folds) + 1) for c in candidates]
    tasks = list(zip(folds, zip(*trained)))
    with progress_bar(progress, len(folds), "fold") as advance:
        size = candidates[0].model._size()
        results = run_tasks(partial(_try_fold, candidates, rows, measure), tasks, n_jobs, size)
        for k, (trials, warnings) in enumerate(results):
            by_fold.append(trials)
            for warning in warnings:
                warned.setdefault(type(warning), []).append((folds[k], warning))
            advance(1)
    for category, ((fold, warning), *others) in warned.items():
        more = f" The folds gave {len(others)} more warnings of this kind." * bool(others)
        warn(f"With fold {fold.name!r} held out: {warning}{more}", category)

    shares = np.array([rows.weights[fold.held].sum() for fold in folds])
    curves = [
        _pooled(candidate, np.array([trial.scores for trial in trials]), shares, measure)
        for candidate, trials in zip(candidates, zip(*by_fold))
    ]
    winner = int(np.argmin([measure.sign * curve.mean[curve.best] for curve in curves]))
    curve, (_, model, _, options, automatic) = curves[winner], candidates[winner]
    if not (automatic and _has_levelled_off(curve)):
        _warn_at_ends(curve, model)
    refits = (trained[winner][-1] or model).path([curve.lam_min, curve.lam_1se], **options)
    predictors = predictions = None
    if rows.family is not None:
        predictors = _out_of_fold([trials[winner].predictors for trials in by_fold], folds, rows)
        with np.errstate(all="ignore"):
            predictions = rows.family.mean(predictors)
    return CrossValidation(
        *curve,
        curves,
        measure.name,
        fold_numbers(folds, len(rows.weights)),
        predictors,
        predictions,
        [proof for trials in by_fold for trial in trials for proof in trial.certificates],
        {"min": refits[0].detached(), "1se": refits[1].detached()},
    )


def _try_fold(
    candidates: list[Candidate], rows: Rows, measure: Measure, task: tuple[Fold, Any]
) -> list[_Trial]:
    fold, trained = task
    weights, held, trials = fold.training_weights(rows.weights), fold.held, []
    try:
        for (_, model, lams, options, _), ready in zip(candidates, trained):
            path = (ready or model._training(weights)).path(lams, **options)
            eta = None if rows.family is None else model._predictors(path, held)
            with np.errstate(over="ignore"):
                if measure.score is None:
                    scores = model._held_out(path, held)
                else:
                    assert not (rows.family is None or rows.response is None or eta is None)
                    scores = measure.score(
                        rows.family, rows.response[held], eta, rows.weights[held]
                    )
            trials.append(_Trial(scores, eta, path.certificates))
    except ValueError as error:
        error.args = (f"With fold {fold.name!r} held out: {error}",)
        raise
    return trials


def _pooled(candidate: Candidate, scores: Array, shares: Array, measure: Measure) -> Curve:
    lams, mean = candidate.lams, np.average(scores, axis=0, weights=shares)
    errors = np.where(np.isfinite(mean), measure.sign * mean, np.inf)
    if errors.min() == np.inf:
        raise ValueError(f"The held-out {measure.name} overflows at every lam. Try larger lams.")
    with np.errstate(all="ignore"):
        se = np.sqrt(np.average((scores - mean) ** 2, axis=0, weights=shares) / (len(shares) - 1))
    tied = errors <= errors.min() + 1e-13 * abs(errors.min())  # equal scores, but for rounding
    best = np.where(tied, lams, -1.0).argmax()
    lam_1se = lams[errors <= errors[best] + se[best]].max()
    return Curve(candidate.setting, lams, mean, se, lams[best].item(), lam_1se.item(), scores)


def _has_levelled_off(curve: Curve) -> bool:
    """Whether a score that is best at the last of falling lams has next to nothing left to gain.

    Near lam = 0 it is linear in lam, so its last step says what all smaller lams would add.
    """
    if not 0 < curve.best == len(curve.lams) - 1:
        return False
    (previous, last), step = curve.lams[-2:], abs(curve.mean[-2] - curve.mean[-1])
    return bool(step * last / (previous - last) <= 0.01 * curve.se[-1])


def _warn_at_ends(curve: Curve, model: "Model[Any]") -> None:
    lam, lams, ended = curve.lam_min, curve.lams, "The best cross-validated score is at the end"
    if 0 < lam == lams.min() < lams.max():
        warn(f"{ended} of the grid, lam = {lam:.4g}. Try smaller lams.")
    elif lams.min() < lam == lams.max():
        try:
            room = lam < 0.999 * model.lam_max
        except ValueError:  # lam_max is not known
            room = True
        if room:
            warn(f"{ended} of the grid, lam = {lam:.4g}. Try larger lams.")


def _out_of_fold(parts: list[Any], folds: list[Fold], rows: Rows) -> Array:
    lams, _, *responses = parts[0].shape
    total, counts = np.zeros((len(rows.weights), lams, *responses)), np.zeros(len(rows.weights))
    for part, fold in zip(parts, folds):
        total[fold.held] += part.swapaxes(0, 1)
        counts[fold.held] += 1
    total /= np.where(counts, counts, np.nan).reshape(-1, 1, *(1 for _ in responses))
    return total.swapaxes(0, 1)
