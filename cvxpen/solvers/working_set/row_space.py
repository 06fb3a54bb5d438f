"""A ridge on wide data, solved in the span of the rows, which has at most n dimensions.

With ridge weights r and K = A diag(1/r) A' = U S² U', the columns US under a plain ridge give the
same objectives, and their coefficients θ stand for x = diag(1/r) A'U θ / S. Forming K can lose
digits, so every answer is judged on the problem as given, and solved there again if it fails.
"""

from dataclasses import replace

import numpy as np

from cvxpen.certificates.gap import certify_points
from cvxpen.solvers.settings import Settings
from cvxpen.solvers.working_set.path import Start, solve_path
from cvxpen.solvers.working_set.schedule import Solved
from cvxpen.terms.columns import Columns
from cvxpen.terms.design import Design
from cvxpen.terms.matrices import Stored
from cvxpen.terms.points import evaluate
from cvxpen.terms.regression import ListedFeatures, Regression, Restricted
from cvxpen.terms.separable import Separable, no_penalty
from cvxpen.terms.vectors import EPS, Array

_PANEL = 2048  # columns that are weighted at a time
_RUN = 32  # lams that are judged at a time


def suits_row_space(design: Design, penalty: Separable, lams: Array) -> bool:
    """Whether the penalty is a ridge, the same for each response, and so many lams pay for K."""
    n, p = design.n, design.edges[-1]
    if not (p > 2 * n and n * n <= 10 * (len(lams) - 1) * p and design.density == 1):
        return False
    fixed, moving = (column.any() for column in penalty.ridge.T)
    if fixed == moving or not lams.all() or penalty.kinked(1.0).any() or penalty.tilt.any():
        return False
    bounded = np.isfinite(penalty.lower).any() or np.isfinite(penalty.upper).any()
    reach = np.bincount(design.position, design.scale**2 * _freedom(penalty), design.blocks * p)
    alike = (reach.reshape(-1, p) == reach[:p]).all() and reach.any()
    return bool(alike and not bounded and np.count_nonzero(penalty.unpenalised(1.0)) < n)


def solve_in_row_space(problem: Regression, lams: Array, settings: Settings) -> list[Solved]:
    """`solve_path`, for a problem that `suits_row_space`."""
    groups = np.arange(problem.features.count)
    coordinates, whole = problem.restrict(groups)
    space, solved = _RowSpace(whole), list[Solved]()
    if not len(space.lengths):
        return solve_path(problem, lams, settings)
    narrow = solve_path(replace(problem, features=space.features()), lams, settings)
    for first in range(0, len(lams), _RUN):
        run, own = narrow[first : first + _RUN], lams[first : first + _RUN]
        points = space.widened(np.array([point.values for point in run]))
        judged = certify_points(whole, evaluate(whole, points), own, 0 * own, settings.tol)
        for point, x, value, proof in zip(run, points, *judged):
            solved.append(Solved(groups, coordinates, x, float(value), proof, point.iterations))
    spent = [settings.limited and not point.certificate.ok for point in narrow]
    if failed := [k for k, point in enumerate(solved) if not (point.certificate.ok or spent[k])]:
        start, used = Start(groups, solved[failed[0]].values), [s.iterations for s in solved]
        left = settings.max_iter and max(settings.max_iter - max(used[k] for k in failed), 1)
        again = solve_path(
            problem, lams[failed], replace(settings, max_iter=left, progress=None), start
        )
        for k, point in zip(failed, again):
            solved[k] = point._replace(iterations=used[k] + point.iterations)
    return solved


@np.errstate(over="ignore", invalid="ignore")
def _kernel(columns: Columns, freedom: Array) -> Array:
    """K, or zeros if a tiny ridge makes it overflow."""
    n, shares = columns.height, columns.scale**2 * freedom * (columns.first == 0)
    roots, kernel = np.sqrt(np.bincount(columns.slot, shares)), np.zeros((n, n))
    for top in range(0, len(roots), _PANEL):
        own = roots[top : top + _PANEL, None]
        panel = own * columns.dense[top : top + len(own), :n]
        kernel += panel.T @ panel
    return kernel if kernel.trace() < np.inf else np.zeros((n, n))


@np.errstate(over="ignore")
def _freedom(penalty: Separable) -> Array:
    """1 / r, or zero for a coordinate with no ridge."""
    ridge = penalty.ridge[:, 0] + penalty.ridge[:, 1]
    return np.divide(1.0, ridge, out=np.zeros(len(ridge)), where=ridge > 0)


class _RowSpace:
    """The narrow problem's coordinates are θ for each response, and then the unpenalised ones."""

    def __init__(self, whole: Restricted) -> None:
        self.columns, self.ridge = whole.columns, whole.penalty.ridge.any(axis=0)
        slot, first, n = whole.columns.slot, whole.columns.first, whole.columns.height
        self.pool, self.freedom = whole.columns.dense[: slot.max() + 1, :n], _freedom(whole.penalty)
        self.block, self.blocks, self.free = first // n, len(whole.offset) // n, self.freedom == 0
        squares, vectors = np.linalg.eigh(_kernel(self.columns, self.freedom))
        kept = squares > n * EPS * squares[-1]
        self.vectors, self.lengths = vectors[:, kept], np.sqrt(squares[kept])

    def features(self) -> ListedFeatures:
        rank, extra = len(self.lengths), np.count_nonzero(self.free)
        ridged, size = rank * self.blocks, rank * self.blocks + extra
        unpenalised = self.pool[self.columns.slot[self.free]].T
        design = Design(
            [Stored(np.hstack([self.vectors * self.lengths, unpenalised]))],
            np.append(np.tile(np.arange(rank), self.blocks), rank + np.arange(extra)),
            np.append(np.ones(ridged), self.columns.scale[self.free]),
            np.append(np.arange(self.blocks).repeat(rank), self.block[self.free]),
            self.blocks,
        )
        penalty = no_penalty(np.arange(size + 1))
        penalty.ridge[:ridged] = self.ridge
        return ListedFeatures(design, penalty)

    def widened(self, narrow: Array) -> Array:
        """The points that those of the narrow problem stand for, one to a row."""
        (count, _), rank = narrow.shape, len(self.lengths)
        theta, rest = np.hsplit(narrow, [rank * self.blocks])
        duals = theta.reshape(count * self.blocks, rank) / self.lengths @ self.vectors.T
        products = (duals @ self.pool.T).reshape(count, -1)
        points = products.take(self.block * len(self.pool) + self.columns.slot, axis=1)
        points *= self.columns.scale * self.freedom
        points[:, self.free] = rest
        return points
