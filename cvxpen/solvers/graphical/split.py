"""Solve the independent blocks of a graphical lasso, the large ones in parallel."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from threading import Event

import numpy as np

from cvxpen.certificates.log_det import Evidence
from cvxpen.errors import NoOptimumError
from cvxpen.solvers.graphical.block import Answer, solve_block
from cvxpen.solvers.graphical.start import Warm
from cvxpen.solvers.settings import Settings
from cvxpen.terms.blocks import assemble, entries_at, subgraph, submatrix
from cvxpen.terms.graphical import Graphical
from cvxpen.terms.packed import Packed
from cvxpen.terms.threads import blas_threads, one_blas_thread

_WORTH_A_THREAD = 150


@dataclass(frozen=True, eq=False)
class GraphicalSolution:
    """Θ, which is exactly symmetric and positive definite, with the dual point of each block."""

    precision: Packed
    evidence: Evidence
    sweeps: int
    blocks: list[np.ndarray]
    duals: list[np.ndarray]
    problem: Graphical

    def carried(self, problem: Graphical) -> "GraphicalSolution":
        """The same Θ as an unproved answer to another problem. This takes no factorisation."""
        change = problem.costs(self.precision).sum() - self.problem.costs(self.precision).sum()
        evidence = Evidence(self.evidence.objective + change, math.inf, 0, math.inf, len(problem))
        return replace(self, evidence=evidence, sweeps=0, problem=problem)

    def dual_at(self, cells: np.ndarray) -> np.ndarray:
        """The entries of W at these flat positions."""
        return entries_at(cells, self.precision.p, zip(self.blocks, self.duals))

    def share(self, penalty: np.ndarray) -> float:
        """The largest t ≤ 1 for which t times this solution's Λ lies within another."""
        own = self.problem.penalty
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.min(penalty / own, where=penalty < own, initial=1))

    def warm_start(self, block: np.ndarray, share: float) -> Warm:
        """Θ and W on a block of another problem, which may join or cut the blocks of this one."""
        precision = subgraph(self.precision, block)
        if len(self.blocks) == 1:
            return Warm(precision, submatrix(self.duals[0], block), share)
        W = np.zeros((len(block), len(block)))
        position = np.full(self.precision.p, -1)
        position[block] = np.arange(len(block))
        for old, dual in zip(self.blocks, self.duals):
            kept = np.flatnonzero(position[old] >= 0)
            if len(kept):
                W[np.ix_(position[old[kept]], position[old[kept]])] = submatrix(dual, kept)
        return Warm(precision, W, share)


def solve_graphical(
    problem: Graphical, settings: Settings, previous: GraphicalSolution | None = None
) -> GraphicalSolution:
    """Solve, starting from the solution of a nearby problem if there is one."""
    _refuse_constant_variables(problem)
    if previous and not settings.time_left:
        return previous.carried(problem)
    abandoned, share = Event(), previous.share(problem.penalty) if previous else 0.0

    def solve(block: np.ndarray) -> Answer:
        warm = previous.warm_start(block, share) if previous else None
        return solve_block(problem.restrict(block), settings, abandoned, warm)

    precisions, duals, evidence, sweeps = zip(*_each(solve, problem.blocks, abandoned))
    precision = assemble(problem.blocks, precisions)
    return GraphicalSolution(
        precision,
        Evidence.total(evidence),
        max(sweeps),
        problem.blocks,
        list(duals),
        problem,
    )


def _each(
    solve: Callable[[np.ndarray], Answer], blocks: list[np.ndarray], abandoned: Event
) -> list[Answer]:
    """Use as many threads as the BLAS may, so that one setting governs both."""
    large = sum(len(block) >= _WORTH_A_THREAD for block in blocks)
    threads = min(large, blas_threads()) if large > 1 else 1
    if threads == 1:
        return [solve(block) for block in blocks]
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        try:
            return list(pool.map(solve, blocks))
        finally:
            abandoned.set()  # After an error or Ctrl-C, the other threads stop at their next turn.


def _refuse_constant_variables(problem: Graphical) -> None:
    for k in np.flatnonzero(problem.variances <= 0)[:1]:
        fault = "has zero variance" if problem.variances[k] == 0 else "has a negative variance"
        raise NoOptimumError(
            f"There is no optimum: variable {problem.labels.tolist()[k]!r} {fault}, so its "
            "precision grows without bound. Drop it, or penalise the diagonal."
        )
