"""The duality gap of a composite problem, or where there is none, its KKT residuals.

Multipliers are not trusted. One prox step turns a pair (z, y) into a nearby pair with y in ∂f(z),
where f*(y) = y'z - f(z) is known for any f. What then remains is the residual r of stationarity,
and there are two ways to a feasible dual point:

- Curvature. If the smooth part is strongly convex, it takes up r at a cost of r'H⁻¹r / 2.
- Shrinking. If the penalty is a norm, it takes up r, and all multipliers shrink until that fits.
"""

import math
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from cvxpen.certificates.certificate import Certificate
from cvxpen.terms.composite import Point
from cvxpen.terms.maps import Solve
from cvxpen.terms.matrices import dense
from cvxpen.terms.proximal import Function
from cvxpen.terms.vectors import EPS, Array

_LARGEST_GRAM = 3000  # coordinates
_FLOOR = 1e-6  # where the fit is perfect, residuals are measured against this share of the fit


class Audit:
    """A point's multipliers made exact, and the certificate that they give."""

    def __init__(self, point: Point, tol: float) -> None:
        problem, x = point.problem, point.x
        self.point, self.problem, self.tol = point, problem, tol
        self.magnitude = float(np.abs(point.summands).sum())
        self.scale = self.magnitude - abs(point.summands[1]) * bool(problem.smooth)
        self.extents = [
            rows.row_norms.max() * np.abs(x[rows.column_norms > 0]).max(initial=0.0)
            + np.abs(rows.offset).max()
            for _, rows in problem.coupled
        ]
        pairs, blocks = [], zip(problem.coupled, point.arguments, point.duals, self.extents)
        for (f, rows), z, y, extent in blocks:
            force = _length(y) or _length(point.descent) / (rows.row_norms.max() or 1.0)
            pairs.append(_paired(f, z, y, self._step(math.sqrt(len(z)) * extent, force)))
        self.duals, self.slacks = [y for _, y, _ in pairs], [slack for *_, slack in pairs]
        self.pull = point.pull(self.duals)
        self.step = self._step(_length(x), _length(self.pull))
        self.stepped, self.subgradient, self.slack = _paired(
            problem.direct, x, self.pull, self.step
        )
        residual = self.pull - self.subgradient
        error = self._error + 4 * EPS * (np.abs(x) / self.step + np.abs(self.pull))
        self.residual = np.sign(residual) * np.maximum(np.abs(residual) - error, 0.0)

    def _step(self, size: float, force: float) -> float:
        """Any step is valid. This one is long enough that the point's rounding hides no force."""
        scale = self.scale if 0 < self.scale < math.inf else size * force or 1.0
        return max(size**2 / scale, 1e-3 * scale / force**2 if force > 1e-100 else 0.0) or 1.0

    @cached_property
    def _spread(self) -> float:
        """The size of the terms that were summed in the linear predictor."""
        smooth, expansion = self.problem.smooth, self.point.expansion
        if not (smooth and expansion):
            return 0.0
        reach = _length(self._excused(expansion.eta)) + _length(self._excused(smooth.offset))
        # Cancelling terms excuse only so much, or a diverging point would excuse itself.
        return reach + min(_length(self.point.norms * self.point.x), 1e3 * reach)

    def _excused(self, eta: Array) -> Array:
        assert self.problem.smooth
        widest = self.problem.smooth.loss.widest()
        return eta.clip(-widest, widest)

    @cached_property
    def _error(self) -> Array:
        """The rounding error of each entry of the pull."""
        smooth, expansion, x = self.problem.smooth, self.point.expansion, self.point.x
        error = np.abs(self.problem.tilt)
        if smooth and expansion:
            bent = _root_mean_square(expansion.curvature) * self._spread
            error = error + self.point.norms * (_length(expansion.residual) + bent)
        for (_, rows), y in zip(self.problem.coupled, self.duals):
            error = error + rows.column_norms * _length(y)
        for f, rows in self.problem.squares:
            error = error + rows.column_norms * _length(f.weights * rows(x))
        return 8 * EPS * error

    @cached_property
    def kkt_residual(self) -> float:
        """Each coordinate's residual is set against the usual size of the terms summed in it."""
        problem, expansion, x = self.problem, self.point.expansion, self.point.x
        terms, scale = np.abs(problem.tilt) + np.abs(self.subgradient), self.scale
        if problem.smooth and expansion:
            eta = self._excused(expansion.eta)
            fit = _FLOOR * expansion.curvature * eta
            terms = terms + self.point.norms * _root_mean_square(abs(expansion.residual) + fit)
            scale += _FLOOR * float(fit @ eta)
        squares = [2 * f.weights * rows(x) for f, rows in problem.squares]
        for (_, rows), y in zip(problem.squares + problem.coupled, squares + self.duals):
            terms = terms + rows.column_norms * _root_mean_square(y)
        missed = np.abs(self.residual)
        stationarity = (missed / np.maximum(np.maximum(terms, missed), 1e-300)).max()
        loose = self.slack + sum(self.slacks) + abs(self.residual @ x)
        residual = float(np.maximum(stationarity, loose / scale if loose else 0.0))
        return math.inf if math.isnan(residual) else residual

    @cached_property
    def certificate(self) -> Certificate:
        problem, point = self.problem, self.point
        rounding = 16 * EPS * self.magnitude + 2 * self._error @ np.abs(point.x)
        rounding = min(rounding, 1e-9 * self.magnitude + (1e3 * EPS * self._spread) ** 2)
        gap = self._gap_by_shrinking()
        unfinished = gap > self.tol * self.scale + rounding and self.kkt_residual < 1e-3
        if not gap < math.inf or (unfinished and problem.size <= 300):
            gap = min(self._gap_by_curvature(), gap)
        violations = [(problem.direct.violation(point.x), np.abs(point.x).max())]
        for (f, _), z, extent in zip(problem.coupled, point.arguments, self.extents):
            violations.append((f.violation(z), extent))
        worst = max(violations, key=lambda pair: pair[0] / max(pair[1], 1e-300))
        known = float(max(gap, 0.0)) if gap < math.inf else None
        scale = self.scale if self.scale < math.inf else 1.0
        return Certificate(
            known, self.kkt_residual, self.tol, scale, float(rounding), *map(float, worst)
        )

    def _gap_by_curvature(self) -> float:
        problem, residual = self.problem, self.residual
        slack = self.slack + sum(self.slacks)
        if problem.quadratic and problem.smooth:
            if "inverse" not in problem.memo:
                problem.memo["inverse"] = _inverse_hessian(self.point)
            if solve := problem.memo["inverse"]:
                return slack + 0.51 * residual @ solve(residual)  # with room for its rounding
        ridge = np.zeros(problem.size)
        for f, rows in problem.squares:
            if ((rows.matrix != 0).sum(axis=1) <= 1).all():
                ridge += 2 * rows.gram(f.weights).diagonal()
        if not ridge.any() or residual[ridge == 0].any():
            return math.inf
        return slack + (residual[ridge > 0] ** 2 / ridge[ridge > 0]).sum() / 2

    def _gap_by_shrinking(self) -> float:
        """With c <= 1, f*(cy) <= c f*(y) for any f >= 0, so each block's gap is known."""
        problem, point, loose = self.problem, self.point, self.problem.loose
        if loose is None or any(f.floor < 0 for f, _ in problem.coupled):
            return math.inf
        duals, pull = self.duals, self.pull
        if loose.reached.any():
            duals = self._balanced()
            pull = point.pull(duals)
        along = loose.flats @ pull
        if (np.abs(along) > 4 * np.abs(loose.flats) @ self._error).any():
            return math.inf
        pull = pull - along @ loose.flats
        shrink, conjugate = problem.direct.conjugate(pull)
        slacks = list(self.slacks)
        for k, ((f, _), y) in enumerate(zip(problem.coupled, duals)):
            if y is not self.duals[k]:
                shrink = min(shrink, 1 / f.gauge(y, 1.0))
                slacks[k] = abs(point.summands[3 + k] - y @ point.arguments[k])
        if shrink == 0 or (shrink < 1 and (problem.tilt.any() or conjugate)):
            return math.inf  # shrinking the multipliers does not shrink the tilt
        gap = abs(point.summands[2] + conjugate - shrink * pull @ point.x)
        gap += shrink * sum(slacks) + (1 - shrink) * sum(point.summands[3:])
        if point.expansion:
            gap += point.expansion.fenchel_gap(shrink) - (1 - shrink) ** 2 * point.expansion.value
        return gap + (1 - shrink) ** 2 * point.smooth_value

    def _balanced(self) -> list[Array]:
        """Multipliers that leave no pull in the loose directions. Each moves in proportion."""
        loose, blocks = self.problem.loose, self.problem.coupled
        assert loose
        shares = [image * np.abs(y) for image, y in zip(loose.images, self.duals)]
        moved = [k for k, (f, _) in enumerate(blocks) if f.homogeneous and shares[k].any()]
        if not moved:
            return self.duals
        normal = sum(shares[k] @ loose.images[k].T for k in moved)
        change = np.linalg.lstsq(normal, loose.flats @ self.pull)[0]
        return [y + change @ shares[k] if k in moved else y for k, y in enumerate(self.duals)]


def _paired(function: Function, z: Array, y: Array, step: float) -> tuple[Array, Array, float]:
    """A point near z, a true subgradient there near y, and its Fenchel-Young gap with z."""
    near = function.prox(z + step * y, step)
    y = (z + step * y - near) / step
    return near, y, abs(function.value(z) - function.value(near) - y @ (z - near))


def _inverse_hessian(point: Point) -> Solve | None:
    """A solver for the Hessian of least squares, if that is safely positive definite."""
    problem = point.problem
    assert problem.smooth
    design = problem.smooth.design
    height = len(problem.smooth.offset) + sum(rows.height for _, rows in problem.squares)
    entries = sum(matrix.entries for matrix in design.matrices) * design.blocks
    if height < problem.size or _LARGEST_GRAM < problem.size < entries:
        return None
    gram = problem.hessian(point, np.arange(problem.size)).gram
    diagonal = gram.diagonal()
    if not diagonal.all():
        return None
    if sp.issparse(gram) and gram.count_nonzero() == problem.size:
        return lambda residual: residual / diagonal
    if problem.size > _LARGEST_GRAM:
        return None
    unit = np.sqrt(diagonal)
    scaled = dense(gram) / unit / unit[:, None]
    factor, failed = lapack.dpotrf(scaled)
    if failed or lapack.dpocon(factor, np.abs(scaled).sum(axis=0).max())[0] < 1e-12:
        return None
    return lambda residual: lapack.dpotrs(factor, residual / unit)[0] / unit


def _length(vector: Array) -> float:
    return math.sqrt(vector @ vector)


def _root_mean_square(vector: Array) -> float:
    return math.sqrt(vector @ vector / len(vector))
