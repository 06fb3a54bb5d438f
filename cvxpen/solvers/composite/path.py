"""Proximal Newton steps on a growing working set, until the certificate is satisfied."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from cvxpen.certificates.certificate import Certificate
from cvxpen.certificates.composite import Audit
from cvxpen.solvers.composite.interior import InteriorPoint, is_piecewise_linear
from cvxpen.solvers.composite.model import Goal, Model, Step
from cvxpen.solvers.composite.pivoting import Pivoting, is_sorted_norm
from cvxpen.solvers.composite.proximal_gradient import ProximalGradient
from cvxpen.solvers.composite.splitting import Splitting
from cvxpen.solvers.settings import Settings
from cvxpen.terms.composite import Block, Composite, Point
from cvxpen.terms.proximal import Mask
from cvxpen.terms.vectors import EPS, Array

_WHOLE = 250  # coordinates: up to this many, a working set saves nothing
_PATIENCE = 2000  # iterations between two looks at the certificate
_PUSH = 1e3  # a factor on the coefficients of wild columns
_MOST_ROUNDS = 200
_MOST_FAILURES = 4  # rounds in a row without progress; one that runs out of patience counts twice


class Algorithm(Protocol):
    """A solver of the quadratic model."""

    name: str

    def __call__(self, model: Model, goal: Goal) -> Step: ...


class Solved(NamedTuple):
    """A point, and the evidence for it."""

    audit: Audit
    algorithm: str
    iterations: int
    working: Mask | None = None  # the last working set, which may serve the next lam too


def algorithms(problem: Composite) -> list[Algorithm]:
    """What to try, in order. Each takes over from where the one before it stalled."""
    chosen: list[Algorithm] = [ProximalGradient()] if problem.smooth and not problem.coupled else []
    if chosen and is_sorted_norm(problem.direct):
        chosen.insert(0, Pivoting())
    if (problem.coupled or problem.direct.stages) and is_piecewise_linear(
        problem.direct, problem.coupled
    ):
        chosen.append(InteriorPoint())
    return [*chosen, Splitting()]


def solve_path(
    problem: Composite, lams: Array, settings: Settings, budget: int | None = None
) -> Iterator[Solved]:
    """Solve at each lam, starting from the last answer, and give up after `budget` iterations."""
    chosen, point, working = algorithms(problem), None, None
    limits = replace(settings, max_iter=settings.max_iter or budget)
    for lam in lams.tolist():
        fixed = problem.at(lam)
        start = point.on(fixed) if point else settled(fixed.origin())
        solved = solve(start, chosen, limits, working)
        point = solved.audit.point if solved.audit.certificate.ok or settings.limited else None
        working = solved.working if point else None
        yield solved


def solve(
    start: Point, chosen: list[Algorithm], settings: Settings, working: Mask | None = None
) -> Solved:
    """The first certified point, or else the best that was seen."""
    with np.errstate(all="ignore"):
        best = Solved(Audit(start, settings.tol), chosen[0].name, 0, working)
        for algorithm in chosen:
            if best.audit.certificate.ok:
                break
            best = _descend(best, algorithm, settings)
    return best


def _descend(solved: Solved, algorithm: Algorithm, settings: Settings) -> Solved:
    best = audit = solved.audit
    problem, count, name = audit.problem, solved.iterations, solved.algorithm
    working, last, failures = np.zeros(problem.size, bool), solved.working, 0
    damping = 1e-2 if last is None else 1e-6  # a warm start is near enough for Newton's method
    pushed = False
    for _ in range(_MOST_ROUNDS):
        if failures >= _MOST_FAILURES and not pushed and (past := _past_outliers(audit.point)):
            audit, failures, pushed = Audit(past, settings.tol), 0, True
        allowed = min(_PATIENCE, (settings.max_iter or math.inf) - count)
        if (
            audit.certificate.ok
            or failures >= _MOST_FAILURES
            or not (allowed and settings.time_left)
        ):
            break
        point, error = audit.point, _error(audit.certificate)
        working, grown, complete = _widened(audit, working, last)
        complete, last = complete or last is not None, None
        # Precision is wasted while columns are still missing, or the model is still far off.
        reduction = min(max(0.1 * settings.tol / error, 1e-8), 0.05) if complete else 0.1
        reduction = reduction if problem.quadratic else max(reduction, min(0.1 * error, 0.05))
        model = _model(point, working, 0.0 if problem.quadratic else damping)
        step = algorithm(model, Goal(reduction / 20**failures, int(allowed), settings))
        count += step.iterations
        if not np.isfinite(step.x).all():
            break
        moved, length = _searched(point, working, model, step)
        damping = max(damping / 10, 1e-12) if length == 1 else min(damping * 100 / length, 1.0)
        audit = Audit(settled(moved), settings.tol)
        closer = _error(audit.certificate) < _error(best.certificate) / 2
        lower = step.reached and moved.objective < point.objective - 1e-9 * audit.magnitude
        failures = 0 if closer or grown or lower or length < 1 else failures + 2 - step.reached
        if _error(audit.certificate) <= _error(best.certificate) or audit.certificate.ok:
            best, name = audit, algorithm.name
    return Solved(best, name, count, working)


def _past_outliers(point: Point) -> Point | None:
    """The point with its rows of wild entries pushed right out of the loss's reach, if it has any.

    Newton's steps move such a row by about one each, and until it is gone it holds its columns.
    """
    smooth = point.problem.smooth
    if not (smooth and (wild := point.norms < smooth.norms).any()):
        return None
    return settled(point.problem.near(point.x * np.where(wild, _PUSH, 1.0)))


def _error(certificate: Certificate) -> float:
    """How far a point is from certified, as one number that compares with the tolerance."""
    gap = certificate.relative_gap
    infeasibility = certificate.infeasibility / max(certificate.extent, 1e-300)
    return min(max(certificate.kkt_residual if gap is None else gap, infeasibility, EPS), 1.0)


def _widened(audit: Audit, working: Mask, last: Mask | None) -> tuple[Mask, bool, bool]:
    """The next working set, whether it has grown, and whether it holds all that want to enter."""
    problem, x = audit.problem, audit.point.x
    everything = np.ones(problem.size, bool)
    # A constraint that zero breaks may be out of reach of a working set.
    if (
        problem.size <= _WHOLE
        or working.all()
        or any(f.violation(r.offset) for f, r in problem.coupled)
    ):
        return everything, False, True
    kept = working | (x != 0) | (problem.direct.flat_labels >= 0)
    wanted = np.abs(audit.stepped) * ~kept
    room = max(int(np.count_nonzero(x != 0)), 100)
    complete = np.count_nonzero(wanted > 0) <= room
    if last is not None and last.sum() <= 3 * room and not ((kept | (wanted > 0)) & ~last).any():
        return last, False, True  # so that the Hessian is the same too
    if complete and wanted.any():  # those that nearly want to are likely to be next
        eager = problem.direct.prox(x + 1.2 * audit.step * audit.pull, audit.step)
        wanted = np.abs(eager) * ~kept + (wanted > 0) * np.abs(eager).max() + wanted
    keen = np.flatnonzero(wanted > 0)
    kept[keen[wanted[keen] >= np.sort(wanted[keen])[-room:].min(initial=np.inf)]] = True
    if not 0 < 2 * kept.sum() < problem.size or problem.direct.restricted(kept) is None:
        return everything, True, True
    return kept, bool((kept != working).any()), bool(complete)


def _model(point: Point, working: Mask, damping: float) -> Model:
    problem, chosen = point.problem, np.flatnonzero(working)
    direct = problem.direct if working.all() else problem.direct.restricted(working)
    assert direct
    coupled = [Block(f, rows.restricted(chosen)) for f, rows in problem.coupled]
    smooth = problem.hessian(point, chosen, damping), point.descent[chosen], point.smooth_value
    return Model(*smooth, point.x[chosen], direct, coupled, point.duals)


def _searched(point: Point, working: Mask, model: Model, step: Step) -> tuple[Point, float]:
    """The step, shortened until the loss is not much more curved along it than the model."""
    problem, before, x, length = point.problem, point.expansion, np.zeros(len(working)), 1.0
    x[working] = step.x
    if problem.smooth and before and not problem.quadratic:
        d, change = step.x - model.start, problem.smooth.times(x - point.x)
        allowed = 0.9 * d @ model.hessian.times(d) - before.residual @ change
        for f, rows in problem.squares:
            allowed -= f.value(rows.matrix @ (x - point.x))
        while length > 1e-60:  # a saturated row of wild entries can be a wall very near by
            value = problem.smooth.expand(before.eta + length * change).value
            if value <= before.value * (1 + 1e-13) + length * allowed:
                break
            length /= 2
    return Point(
        problem, x if length == 1 else point.x + length * (x - point.x), step.duals
    ), length


def settled(point: Point) -> Point:
    """The point, with the loss minimised to rounding in the directions that nothing else sees.

    A dual point has to be orthogonal to those, and no shrinking can make it so.
    """
    problem, expansion = point.problem, point.expansion
    smooth, loose = problem.smooth, problem.loose
    if not (smooth and expansion and loose) or loose.reached.all():
        return point
    flats, columns = loose.flats[~loose.reached], loose.columns[~loose.reached]
    tilt, moved, spread = flats @ problem.tilt, np.zeros(len(flats)), np.abs(columns)
    for _ in range(30):
        pull = columns @ expansion.residual - tilt
        noise = spread @ (np.abs(expansion.residual) + np.abs(expansion.curvature * expansion.eta))
        if not (np.abs(pull) > 2 * EPS * noise).any():
            break
        curvature = expansion.curve(columns) @ columns.T
        unit = np.sqrt(np.abs(curvature.diagonal())) + (curvature.diagonal() == 0)
        change = np.linalg.lstsq(curvature / unit / unit[:, None], pull / unit, 1e-13)[0] / unit
        for length in 0.25 ** np.arange(12):
            trial = smooth.expand(expansion.eta + length * change @ columns)
            if trial.value + length * tilt @ change <= expansion.value * (1 + 1e-13):
                break
        else:
            break
        expansion, moved = trial, moved + length * change
        if problem.quadratic:
            break
    return Point(problem, point.x + moved @ flats, point.duals) if moved.any() else point
