"""Models whose answer is a precision matrix."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Integral
from typing import Any, cast

import cvxpy as cp
import numpy as np

from cvxpen.certificates.certificate import Certificate
from cvxpen.compiler.log_det.program import LogDetProgram
from cvxpen.compiler.program import Program, Solution
from cvxpen.data.arrays import read_lams, read_number
from cvxpen.data.covariance import Covariance, read_square
from cvxpen.results.criteria import Evidence
from cvxpen.results.folds import Rows
from cvxpen.results.graphical import selection
from cvxpen.results.graphical.fit import GraphicalFit, GraphicalPath, Variables
from cvxpen.results.model import Model, lam_parameter
from cvxpen.results.outcome import Deferred, outcome_of
from cvxpen.results.path import Path
from cvxpen.results.shortlist import NEAREST
from cvxpen.solvers.settings import Settings
from cvxpen.terms.missing_edges import Shortlist
from cvxpen.terms.packed import Packed
from cvxpen.terms.vectors import Array, Indices

Declare = Callable[[cp.Variable, Covariance, cp.Parameter], cp.Problem]


class GraphicalModel(Model[GraphicalFit]):
    """A graphical lasso. Beside `cv`, it can choose lam by `ebic` and by `stars`.

    Default grids end at 0.01 `lam_max` if there are more rows than variables, and else at 0.1.
    With ten rows for each free entry of Θ, they go on to 0.0001.

    Attributes:
        variable: Θ, the problem's `cvxpy.Variable`.
    """

    method = "graphical_lasso"

    def __init__(self, covariance: Covariance, declare: Declare, lam: float | None) -> None:
        self._covariance, self._declare, self.lam = covariance, declare, lam_parameter(lam)
        self.variable = cp.Variable(covariance.S.shape, "Theta", symmetric=True)
        self.problem = declare(self.variable, covariance, self.lam)

    def certify(self, precision: Any, lam: float | None = None, tol: float = 1e-6) -> Certificate:
        """Judge anyone's precision matrix as an answer to this model at `lam`."""
        lam, settings = self._read_lam(lam), Settings(tol)
        values = {self.variable.id: read_square(precision, "precision", self._covariance.schema)}
        return self._compile("auto").program.certify(values, lam, settings)

    def ebic(
        self, lams: Any = None, gamma: float = 0.5, n_lams: int = 30, **options: Any
    ) -> selection.Selection:
        """Choose lam by the extended BIC (Foygel and Drton, 2010). With E edges, that is

            n (tr(SΘ) - log det Θ) + E log n + 4 gamma E log p.

        ``gamma=0`` gives the ordinary BIC. The grid and the other options are those of `path`.
        """
        gamma, _ = read_number(gamma, "gamma"), self._sample_size()  # Fail before solving.
        return selection.by_ebic(self.path(lams, n_lams, **options), gamma)

    def stars(
        self,
        lams: Any = None,
        threshold: float = 0.05,
        subsamples: int = 20,
        subsample_size: int | None = None,
        seed: int = 0,
        n_lams: int = 30,
        lam_min_ratio: float | None = None,
        **options: Any,
    ) -> selection.StabilitySelection:
        """Choose the densest graph that is stable under subsampling (Liu et al., 2010).

        If a pair is an edge in a share q of the subsamples, the instability is the mean of
        2q(1 - q) over pairs. The choice is the least lam down to which that stays within
        `threshold`. By default a subsample has 10 sqrt(n) rows, but at most 0.8 n. The grid and
        the other options are those of `path`.
        """
        threshold = read_number(threshold, "threshold", high=0.5)
        weightings = self._subsamples(subsamples, subsample_size, seed)
        lams = self._default_lams(n_lams, lam_min_ratio) if lams is None else read_lams(lams)

        def paths() -> Iterator[Path[GraphicalFit]]:
            for k, weights in enumerate(weightings):
                try:
                    yield self._training(weights).path(lams, **options)
                except ValueError as error:
                    raise type(error)(f"In subsample {k}: {error}") from None

        frequencies = selection.edge_frequencies(paths())
        scores, best = selection.most_stable(lams, frequencies, threshold)
        fit = self.path([lams[best]], **options)[0].detached()
        return selection.StabilitySelection(
            "instability", lams, scores, fit.lam, fit, frequencies[best]
        )

    def _subsamples(self, count: Any, size: Any, seed: int) -> list[Array]:
        """The weights of the rows in each subsample."""
        weights, rng = self._rows().weights, np.random.default_rng(seed)
        rows = np.flatnonzero(weights)
        size = int(min(10 * math.sqrt(len(rows)), 0.8 * len(rows))) if size is None else size
        if not (isinstance(count, Integral) and int(count) >= 2):
            raise ValueError(f"subsamples must be an integer of at least 2, but it is {count!r}.")
        if not (isinstance(size, Integral) and 2 <= int(size) < len(rows)):
            raise ValueError(
                f"subsample_size must be an integer of at least 2 and less than the {len(rows)} "
                f"rows, but it is {size!r}."
            )
        draws = (rng.choice(rows, int(size), replace=False) for _ in range(count))
        return [np.bincount(d, weights[d], len(weights)) / weights[d].sum() for d in draws]

    def _fit(self, solution: Solution, lam: float, program: Program) -> GraphicalFit:
        covariance = self._covariance
        precision = Packed.at(*solution.primal[self.variable.id], len(covariance.S))
        variables = Variables(covariance.schema, covariance.mean, covariance.scale)
        conditions = Deferred(partial(self._shortlist, precision, lam, program))
        return GraphicalFit(
            *outcome_of(solution, lam), precision, variables, _conditions=conditions
        )

    def _shortlist(self, precision: Packed, lam: float, program: Program) -> Shortlist:
        fast = program if program.route == "fast" else self._compile("fast").program
        return cast(LogDetProgram, fast).shortlist(precision, lam, NEAREST)

    def _path(self, fits: list[GraphicalFit], options: dict[str, Any]) -> GraphicalPath:
        return GraphicalPath(fits, self, options)

    def _lam_min_ratio(self) -> float:
        n, p = self._covariance.n_samples or 0, len(self._covariance.S)
        return 1e-4 if n >= 5 * p * (p + 1) else 0.01 if n > p else 0.1

    def _sample_size(self) -> float:
        if self._covariance.n_samples is None:
            raise ValueError("Information criteria need the sample size: pass n_samples= with S.")
        return self._covariance.n_samples

    def _evidence(self, path: Path[GraphicalFit]) -> Evidence:
        S, n, edges = self._covariance.S, self._sample_size(), np.array([f.n_edges for f in path])
        losses = [
            S.take(fit._precision.cells) @ fit._precision.values - fit._log_det() for fit in path
        ]
        return Evidence(n * np.array(losses), edges, edges, round(n), len(S) ** 2)

    def _rows(self) -> Rows:
        if self._covariance.weights is None:
            raise ValueError("Resampling needs the rows, so pass data= rather than S.")
        return Rows(self._covariance.weights, index=self._covariance.index)

    def _training(self, weights: Array) -> "GraphicalModel":
        return GraphicalModel(self._covariance.reweighted(weights), self._declare, None)

    def _held_out(self, path: Path[GraphicalFit], rows: Indices) -> Array:
        held = self._covariance.of_part(rows)
        return np.array([fit._deviance(held.S, held.mean) for fit in path])
