"""Solve the independent blocks of a graphical lasso, the large ones in parallel."""

import math
from collections.abc import Callable, Iterator
from threading import Event
from typing import NamedTuple

import numpy as np

from cvxpen.certificates.log_det import Evidence
from cvxpen.errors import NoOptimumError
from cvxpen.solvers.graphical.ascent import Ascent, Room
from cvxpen.solvers.graphical.block import Answer, solve_block
from cvxpen.solvers.graphical.coast import FEW_SWEEPS, coast
from cvxpen.solvers.graphical.pace import SHORT, SMALL, goal_of, share_of, stride_of
from cvxpen.solvers.graphical.start import Pair, Warm
from cvxpen.solvers.settings import Settings
from cvxpen.terms.blocks import assemble, entries_at, subgraph, submatrix
from cvxpen.terms.compiled import bare_kernel
from cvxpen.terms.graphical import Graphical, Stack
from cvxpen.terms.packed import Packed
from cvxpen.terms.threads import blas_threads, share_out
from cvxpen.terms.vectors import Array, Indices

_WORTH_A_THREAD = 150
_STRETCH = 32  # lams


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
            _place(np.ascontiguousarray(dual), position[old], W)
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
        share = share_of(last.problem.penalty, problem.penalty) if last else 0.0
        if len(blocks) == 1:
            self._room = self._room or Room(len(problem))
            precision, W, evidence, sweeps = self._block(problem, blocks[0], share, self._room)
            found = GraphicalSolution(precision, evidence, sweeps, blocks, [W], problem)
        else:
            precisions, duals, parts, counts = zip(*self._each(problem, share))
            precision, evidence = assemble(blocks, precisions), Evidence.total(parts)
            found = GraphicalSolution(precision, evidence, max(counts), blocks, [*duals], problem)
        return self._record(found, share)

    def follow(self, along: Callable[[Array], Stack], lams: Array) -> Iterator[GraphicalSolution]:
        """The solution at each lam, where ``along(lams)`` gives the problems."""
        done = 0
        while done < len(lams):
            stop = min(done + _STRETCH, len(lams))
            for found in self._coast(along, lams[done:stop]):
                done += 1
                yield found
            if done < stop:
                yield self.solve(along(lams[done : done + 1]).at(0))
                done += 1

    def _coast(self, along: Callable[[Array], Stack], lams: Array) -> Iterator[GraphicalSolution]:
        """As many of the leading solutions as come easily."""
        last, room, settings = self._last, self._room, self._settings
        if not (last and room and self._earlier and settings.time_left):
            return
        if len(last.problem) >= SMALL or not 0 < last.sweeps <= FEW_SWEEPS // 2:
            return
        problems, blocks = along(lams), last.blocks
        warm = self._warm(last, blocks[0], share_of(last.problem.penalty, problems.penalty[0]))
        for k, (precision, W, evidence, sweeps) in enumerate(coast(problems, warm, room, settings)):
            problem = problems.at(k)
            if evidence.gap <= goal_of(evidence, settings.tol):
                found = GraphicalSolution(precision, evidence, sweeps, blocks, [W], problem)
                last = self._record(found, share_of(last.problem.penalty, problem.penalty))
            else:
                last = self.solve(problem)
            yield last

    def _record(self, found: GraphicalSolution, share: float) -> GraphicalSolution:
        self._earlier = self._last if SHORT <= share < 1 else None
        self._last, self._share = found, share
        return found

    def _block(self, problem: Graphical, block: np.ndarray, share: float, room: Room) -> Answer:
        ascent = Ascent(problem.restrict(block), self._settings, self._abandoned, room)
        return solve_block(ascent, self._warm(self._last, block, share) if self._last else None)

    def _warm(self, last: GraphicalSolution, block: np.ndarray, share: float) -> Warm:
        pair, stride = last.restrict(block), stride_of(share, self._share)
        earlier = self._earlier.restrict(block) if self._earlier and stride else pair
        return Warm(pair, share, earlier, stride)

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
def _place(part: Array, position: Indices, W: Array) -> None:
    """Copy the rows and columns that have a position in W."""
    for i in range(len(position)):
        for j in range(len(position) if position[i] >= 0 else 0):
            if position[j] >= 0:
                W[position[i], position[j]] = part[i, j]


def _refuse_constant_variables(problem: Graphical) -> None:
    if problem.variances[k := problem.variances.argmin()] <= 0:
        fault = "has zero variance" if problem.variances[k] == 0 else "has a negative variance"
        raise NoOptimumError(
            f"There is no optimum: variable {problem.labels.tolist()[k]!r} {fault}, so its "
            "precision grows without bound. Drop it, or penalise the diagonal."
        )
