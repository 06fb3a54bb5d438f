"""A declared problem with a lam, and the three ways to solve it."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial, wraps
from inspect import signature
from numbers import Integral
from typing import Any, Generic, ParamSpec, Self, TypeVar

import cvxpy as cp
import numpy as np

from cvxpen.compiler.choose import Compiled, compile_problem
from cvxpen.compiler.freedom import freedom
from cvxpen.compiler.interface import explain, solve_compiled
from cvxpen.compiler.program import Program, Solution
from cvxpen.data.arrays import read_lams, read_number
from cvxpen.dsl.private import next_id
from cvxpen.errors import NoOptimumError
from cvxpen.results.criteria import Evidence, total_deviance
from cvxpen.results.cross_validation import Candidate, CrossValidation, cross_validate, read_grid
from cvxpen.results.folds import Fold, Rows, read_folds
from cvxpen.results.measures import read_measure
from cvxpen.results.path import FitType, Path
from cvxpen.results.progress import progress_bar
from cvxpen.results.relaxation import relaxed
from cvxpen.solvers.settings import Settings
from cvxpen.terms.vectors import Array, Indices

Arguments = ParamSpec("Arguments")
Declared = TypeVar("Declared", bound="Model[Any]")


class Model(Generic[FitType]):
    """A CVXPY problem in which the parameter `lam` weights a penalty. Nothing is solved yet.

    A model refers to the caller's data and owns CVXPY variables, so it serves one thread.

    Attributes:
        method: The name of the function that declared it.
        problem: The `cvxpy.Problem`.
        lam: Its `cvxpy.Parameter`.
    """

    method: str
    problem: cp.Problem
    lam: cp.Parameter
    _call: "partial[Self] | None" = None  # set by `redeclarable`

    @cached_property
    def lam_max(self) -> float:
        """The least lam at which nothing penalised is in the model; infinite if there is none."""
        lam_max = self._compile("auto").program.lam_max()
        if lam_max is None:
            raise ValueError("lam_max is not known for this penalty.")
        return float(lam_max)

    def solve(
        self,
        lam: float | None = None,
        solver: str = "auto",
        tol: float = 1e-6,
        max_iter: int | None = None,
        max_time: float | None = None,
    ) -> FitType:
        """Fit at `lam`, which becomes the model's own. The other options are `cvxpen.solve`'s."""
        settings, lam = Settings(tol, max_iter, max_time), self._read_lam(lam)
        compiled = self._compile(solver)
        solution = self._required(solve_compiled(compiled, lam, settings), lam)
        return self._fit(solution, lam, compiled.program).detached()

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
    ) -> Path[FitType]:
        """Fit at every one of `lams`, in the order given, each with its certificate.

        By default there are `n_lams`, evenly spaced in logarithm from `lam_max` down to
        `lam_min_ratio` of it: 0.01 if there are more features than rows, and 0.0001 if not.
        `max_iter` applies to each lam, and `max_time` to the whole path.

        With `relax`, what each fit selected is refitted at (1 - relax) · lam, so 1 refits it with
        no penalty. A long path shows a bar in a terminal or a notebook, unless `progress` is False.
        """
        settings, relax = Settings(tol, max_iter, max_time), read_number(relax, "relax", high=1)
        compiled = self._compile(solver)
        if lams is None:
            lams = self._grid(compiled.program, n_lams, lam_min_ratio, settings)
        lams = read_lams(lams)
        with progress_bar(progress, len(lams) * (2 if relax else 1), "lam") as advance:
            settings = replace(settings, progress=advance)
            solutions = list(map(self._required, compiled.solve(lams, settings), lams.tolist()))
            if relax:
                refits = relaxed(compiled, solutions, lams, relax, settings)
                solutions = list(map(self._required, refits, lams))
        fits = [self._fit(s, lam, compiled.program) for s, lam in zip(solutions, lams.tolist())]
        options = {"solver": solver, "tol": tol, "max_iter": max_iter, "relax": relax}
        path = self._path(fits, options)
        path._solved = compiled.program, solutions
        return path

    def cv(
        self,
        lams: Any = None,
        folds: Any = 10,
        seed: int = 0,
        n_lams: int = 100,
        lam_min_ratio: float | None = None,
        *,
        measure: str = "deviance",
        grid: Mapping[str, Iterable[Any]] | None = None,
        n_jobs: int | None = None,
        progress: bool = True,
        **options: Any,
    ) -> CrossValidation[FitType]:
        """Choose lam by held-out score. All that is learnt from data is learnt again in each fold.

        Args:
            lams: With `n_lams` and `lam_min_ratio`, as for `path`. All folds use the same lams.
            folds: A count, a label for each row, a scikit-learn splitter, or (train, test) pairs.
                Counted folds are stratified by class or event.
            seed: Shuffles counted folds, and any splitter that has no seed of its own.
            measure: "deviance", "mse", "mae", "misclassification", "auc" or "concordance".
            grid: Values to try for other arguments of the method, or for `relax`, such as
                ``{"l1_ratio": [0.2, 0.5, 1]}``. Every combination is scored on the same folds.
            n_jobs: How many folds run at once; -1 for all cores. By default they share the threads
                that the BLAS may use, unless `joblib.parallel_config` says otherwise.
            progress: Whether a long run shows a bar in a terminal or a notebook.
            **options: Those of `path`, for every fold and for the final fits.
        """
        rows = self._rows()
        scored, splits = read_measure(measure, rows), read_folds(folds, rows, seed)
        if unknown := sorted(options.keys() - signature(self.path).parameters.keys()):
            raise TypeError(
                f"cv() has no option {unknown[0]!r}. To vary an argument of the method, pass "
                f"grid={{{unknown[0]!r}: [...]}}."
            )
        # A bad limit is no fault of the first fold.
        Settings(
            **{name: options[name] for name in options.keys() & {"tol", "max_iter", "max_time"}}
        )
        candidates = []
        for setting in read_grid(grid):
            changes = {name: value for name, value in setting.items() if name != "relax"}
            model, own = self._varied(changes) if changes else self, options | {"progress": False}
            own |= {name: setting[name] for name in setting.keys() - changes.keys()}
            tried = model._default_lams(n_lams, lam_min_ratio) if lams is None else read_lams(lams)
            candidates.append(Candidate(setting, model, tried, own, lams is None))
        return cross_validate(candidates, rows, splits, scored, n_jobs, progress)

    def explain(self) -> str:
        """The terms that the compiler reads, and the solver that it chooses."""
        return explain(self.problem)

    def __repr__(self) -> str:
        lam = "" if self.lam.value is None else f", lam={float(self.lam.value):g}"
        return f"Model({self.method}{lam})"

    def __copy__(self) -> Self:
        """A copy is independent: one that shared the variables would move this model's lam."""
        return deepcopy(self)

    def __getstate__(self) -> tuple[dict[str, Any], int]:
        return vars(self), next_id()

    def __setstate__(self, state: tuple[dict[str, Any], int]) -> None:
        # CVXPY tells variables apart by a count, which another process would start again.
        vars(self).update(state[0])
        next_id(least=state[1])

    # What a kind of model supplies.

    def _fit(self, solution: Solution, lam: float, program: Program) -> FitType:
        """Read the answer off a solution. It runs for every lam of a path, so must be quick."""
        raise NotImplementedError

    def _path(self, fits: list[FitType], options: dict[str, Any]) -> Path[FitType]:
        return Path(fits, self, options)

    def _lam_min_ratio(self) -> float:
        return 0.01

    def _rows(self) -> Rows:
        """The rows that cross-validation splits."""
        raise ValueError(
            f"This {self.method} has no rows of data to cross-validate on or to score."
        )

    def _training(self, weights: Array) -> Self:
        """The same method, with all that it learns from data learnt again under these weights."""
        raise NotImplementedError

    def _training_together(self, folds: list[Fold]) -> "list[Any] | None":
        """`_training` for each fold and then for all rows, if that is quicker than one by one."""
        return None

    def _predictors(self, path: Path[FitType], rows: Indices) -> Array:
        """The linear predictors of these rows, by lam. Needed if `_rows` gives a family."""
        raise NotImplementedError

    def _held_out(self, path: Path[FitType], rows: Indices) -> Array:
        """For each lam of a path from `_training`, the weighted mean deviance on these rows."""
        weights, _, family, response, _ = self._rows()
        assert family is not None and response is not None
        eta = self._predictors(path, np.arange(len(weights)))
        return family.held_out_deviance(response, eta, weights, rows)

    def _size(self) -> int:
        """About how many numbers a fold holds in memory."""
        return 8 * sum(variable.size for variable in self.problem.variables())

    def _evidence(self, path: Path[FitType]) -> Evidence:
        """What information criteria need to know of this model's own path."""
        rows = self._rows()
        if rows.family is None or path._solved is None:
            raise ValueError(f"Information criteria are not defined for this {self.method}.")
        (program, solutions), variables = path._solved, self.problem.variables()
        lams = path.lams * (1 - path._options["relax"])
        values = ({v.id: solution[v] for v in variables} for solution in solutions)
        df, selected, groups = np.array(list(map(partial(freedom, program), values, lams))).T
        deviance, n = total_deviance(rows, self._held_out(path, np.flatnonzero(rows.weights)))
        return Evidence(deviance, df, selected, n, int(groups[0]), groups[0] >= n - 1)

    def _varied(self, changes: dict[str, Any]) -> Self:
        """The same method on the same data, with some of its arguments changed."""
        if self._call is None:
            raise ValueError(f'For {self.method}, grid can vary only "relax".')
        try:
            return self._call(**changes)
        except TypeError as error:
            if "unexpected keyword" not in str(error):
                raise
            name = str(error).split("argument ")[1]
            raise ValueError(f"{self.method} has no argument {name} for grid to vary.") from None

    def _default_lams(self, count: int, ratio: float | None) -> Array:
        return self._grid(self._compile("auto").program, count, ratio, Settings())

    def _compile(self, solver: str) -> Compiled:
        return compile_problem(self.problem, self.lam, solver)

    def _read_lam(self, lam: Any) -> float:
        if lam is None and self.lam.value is None:
            raise ValueError("lam is not set. Pass lam=..., or choose it with path() or cv().")
        return read_number(self.lam.value if lam is None else lam, "lam")

    def _grid(self, program: Program, count: int, ratio: float | None, settings: Settings) -> Array:
        if not isinstance(count, Integral) or count < 1:
            raise ValueError(f"n_lams must be a positive integer, but it is {count!r}.")
        ratio = (
            self._lam_min_ratio()
            if ratio is None
            else read_number(ratio, "lam_min_ratio", 1e-300, 1)
        )
        start = program.grid_start(settings)
        if start is None:
            raise ValueError("lam_max is not known for this penalty, so pass the lams yourself.")
        # Where nothing can enter, every lam gives the same fit, and any grid will do.
        return (start or 1.0) * ratio ** np.linspace(0, 1, count)

    @staticmethod
    def _required(solution: Solution, lam: float) -> Solution:
        if solution.status == cp.INFEASIBLE:
            raise NoOptimumError(
                "No optimum exists: the constraints contradict each other (infeasible)."
            )
        if solution.status == cp.UNBOUNDED:
            raise NoOptimumError(
                f"No optimum exists: the objective is unbounded below at lam = {lam:g}."
            )
        return solution


def redeclarable(method: Callable[Arguments, Declared]) -> Callable[Arguments, Declared]:
    """Let a method's models remember their call, so that `cv` can vary its arguments."""

    @wraps(method)
    def declare(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Declared:
        model = method(*args, **kwargs)
        model._call = partial(declare, *args, **kwargs)
        return model

    return declare


def lam_parameter(lam: Any) -> cp.Parameter:
    """A model's lam, checked."""
    parameter = cp.Parameter(nonneg=True, name="lam")
    parameter.save_value(None if lam is None else np.float64(read_number(lam, "lam")))
    return parameter
