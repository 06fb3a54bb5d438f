"""Solve the independent blocks of a graphical lasso, the large ones in parallel."""

import math
from threading import Event
from typing import NamedTuple

import numpy as np

from cvxpen.certificates.log_det import Evidence
from cvxpen.errors import NoOptimumError
from cvxpen.solvers.graphical.ascent import Ascent, Room
from cvxpen.solvers.graphical.block import Answer, solve_block
from cvxpen.solvers.graphical.start import Pair, Warm
from cvxpen.solvers.settings import Settings
from cvxpen.terms.blocks import assemble, entries_at, subgraph, submatrix
from cvxpen.terms.compiled import bare_kernel
from cvxpen.terms.graphical import Graphical
from cvxpen.terms.packed import Packed
from cvxpen.terms.threads import blas_threads, share_out

_WORTH_A_THREAD = 150
_SHORT = 0.7  # A path is extrapolated over steps that keep at least this share of Λ.


class GraphicalSolution(NamedTuple):
    """Θ, which is exactly symmetric and positive definite, with the dual point of each block."""

    precision: Packed
    evidence: Evidence
    sweeps: int
    blocks: list[np.ndarray]
    duals: list[np.ndarray]
    problem: Graphical

    def carried(self, problem: Graphical) -> "GraphicalSolution":
        """The same Θ as an unproved answer to another problem. This takes no factorisation."""
        change = problem.cost(self.precision)[0] - self.problem.cost(self.precision)[0]
        evidence = Evidence(self.evidence.objective + change, math.inf, 0, math.inf, len(problem))
        return self._replace(evidence=evidence, sweeps=0, problem=problem)

    def dual_at(self, cells: np.ndarray) -> np.ndarray:
        """The entries of W at these flat positions."""
        return entries_at(cells, self.precision.p, zip(self.blocks, self.duals))

    def restrict(self, block: np.ndarray) -> Pair:
        """Θ and W on a block of another problem, which may join or cut the blocks of this one."""
        precision = subgraph(self.precision, block)
        if len(self.blocks) == 1:
            return *precision, submatrix(self.duals[0], block)
        W = np.zeros((len(block), len(block)))
        position = np.full(self.precision.p, -1)
        position[block] = np.arange(len(block))
        for old, dual in zip(self.blocks, self.duals):
            kept = np.flatnonzero(position[old] >= 0)
            if len(kept):
                W[np.ix_(position[old[kept]], position[old[kept]])] = submatrix(
                    dual[:, : len(old)], kept
                )
        return *precision, W


class GraphicalSolver:
    """Solves one problem after another, starting each from the solutions of the last two."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._abandoned = settings, Event()
        self._last: GraphicalSolution | None = None
        self._earlier: GraphicalSolution | None = None  # kept only after a short step
        self._share = 0.0  # of the last step
        self._room: Room | None = None  # for problems that do not split

    def solve(self, problem: Graphical) -> GraphicalSolution:
        """The solution, which must be of a problem of the same size as any before."""
        _refuse_constant_variables(problem)
        last, blocks = self._last, problem.blocks
        if last and not self._settings.time_left:
            return last.carried(problem)
        share = _share(last.problem.penalty, problem.penalty) if last else 0.0
        if len(blocks) == 1:
            self._room = self._room or Room(len(problem))
            precision, W, evidence, sweeps = self._block(problem, blocks[0], share, self._room)
            found = GraphicalSolution(precision, evidence, sweeps, blocks, [W], problem)
        else:
            precisions, duals, parts, counts = zip(*self._each(problem, share))
            precision, evidence = assemble(blocks, precisions), Evidence.total(parts)
            found = GraphicalSolution(precision, evidence, max(counts), blocks, [*duals], problem)
        self._last, self._earlier, self._share = found, last if _SHORT <= share < 1 else None, share
        return found

    def _block(self, problem: Graphical, block: np.ndarray, share: float, room: Room) -> Answer:
        ascent = Ascent(problem.restrict(block), self._settings, self._abandoned, room)
        return solve_block(ascent, self._warm(block, share))

    def _warm(self, block: np.ndarray, share: float) -> Warm | None:
        if not self._last:
            return None
        last = self._last.restrict(block)
        if self._earlier and share >= max(_SHORT, self._share**3):
            stride = (1 - share) * self._share / (1 - self._share)
            return Warm(last, share, self._earlier.restrict(block), stride)
        return Warm(last, share, last, 0.0)

    def _each(self, problem: Graphical, share: float) -> list[Answer]:
        """Use as many threads as the BLAS may, so that one setting governs both."""
        waiting, answers = iter(list(enumerate(problem.blocks))), {}

        def work(_: int) -> None:
            for k, block in waiting:
                if not self._abandoned.is_set():
                    answers[k] = self._block(problem, block, share, Room(len(block)))

        large = sum(len(block) >= _WORTH_A_THREAD for block in problem.blocks)
        share_out(work, min(large, blas_threads()) if large > 1 else 1, self._abandoned)
        return [answers[k] for k in range(len(answers))]


@bare_kernel
def _share(old: np.ndarray, new: np.ndarray) -> float:
    """The largest t ≤ 1 for which t times the old Λ lies within the new."""
    least = 1.0
    for i in range(max(len(old), len(new))):
        before, after = old[i % len(old)], new[i % len(new)]
        for j in range(len(before)):
            if after[j] < least * before[j]:
                least = after[j] / before[j]
    return least


def _refuse_constant_variables(problem: Graphical) -> None:
    if problem.variances[k := problem.variances.argmin()] <= 0:
        fault = "has zero variance" if problem.variances[k] == 0 else "has a negative variance"
        raise NoOptimumError(
            f"There is no optimum: variable {problem.labels.tolist()[k]!r} {fault}, so its "
            "precision grows without bound. Drop it, or penalise the diagonal."
        )
