"""A model for each column alone, and what it predicts for a row that it has not seen."""

from typing import NamedTuple

import numpy as np

from cvxpen.terms.compiled import inner, kernel
from cvxpen.terms.losses import CURVATURE, LOCAL_ROWS, RESIDUAL, Loss
from cvxpen.terms.matrices import Matrix, Stored, dense
from cvxpen.terms.vectors import Array, Indices, clear, dot

# A column's line is LEVEL + SLOPE (x - CENTRE) / REACH, measured from the fit with no column.
CENTRE, REACH, LEVEL, SLOPE, RIDGE = range(5)

_STEPS = 25  # Newton's method takes longer only if the slope is on its way to infinity
_CONVERGED = 1e-9
_PRIOR_SPREAD = 5.0  # of the change in η over a column's reach, where it would be infinite
_ALONE = 1e-9  # a row whose leverage is this close to one is all that varies in its column
_TILE = 2**18  # entries
_LARGEST_STORED = 2**24  # entries, if the data are sparse or mapped
_WIDE = 4096  # with fewer columns, a working set may come to hold most of them anyway


class Task(NamedTuple):
    """What the fits share. The weights sum to one."""

    loss: Loss
    weights: Array
    offset: Array
    intercept: bool
    leave_out: bool


class Lines(NamedTuple):
    """The fits a_j + b_j x_j, and the intercept of the fit with no column."""

    intercepts: Array
    slopes: Array
    level: float


def fit_columns(matrix: Matrix, task: Task) -> tuple[Lines, Matrix]:
    """A line for each column, and the matrix of their fitted values less the common level."""
    (n, p), level = matrix.shape, 0.0
    if task.intercept:
        null = np.zeros((1, 5))
        _fitted_values(task, np.zeros((1, n)), null, True, True)
        level = float(null[0, LEVEL])
    lazy = _FittedValues(matrix, task._replace(offset=task.offset + level))
    sparse = matrix.entries < n * p and p > _WIDE
    too_large = n * p > _LARGEST_STORED and (sparse or matrix.out_of_core)
    stored = np.empty((0 if too_large else p, n))
    for tile in lazy.tiles():
        values = lazy.compute(tile, fit=True)
        if not too_large:
            stored[tile[0] : tile[-1] + 1] = values
    centre, reach, levels, slopes, _ = lazy.lines.T
    slopes = slopes / np.where(reach > 0, reach, 1.0)
    lines = Lines(level + levels - slopes * centre, slopes, level)
    return lines, lazy if too_large else Stored(stored.T)


class _FittedValues(Matrix):
    """They are dense float64 whatever the data are, so here they are worked out when needed."""

    has_rows = False

    def __init__(self, data: Matrix, task: Task) -> None:
        self.data, self.task, self.shape = data, task, data.shape
        self.lines = np.zeros((data.shape[1], 5))

    def tiles(self) -> list[Indices]:
        n, p = self.shape
        return np.array_split(np.arange(p), -(-p // max(_TILE // n, 16)))

    def compute(self, columns: Indices, fit: bool) -> Array:
        values, lines = np.ascontiguousarray(dense(self.data.take(columns))), self.lines[columns]
        _fitted_values(self.task, values, lines, fit, False)
        self.lines[columns] = lines
        return values

    def take(self, columns: Indices) -> Array:
        return self.compute(columns, fit=False)

    def correlate(self, rows: Array) -> Array:
        return np.hstack([rows @ self.take(tile).T for tile in self.tiles()])

    def times(self, coefs: Array) -> Array:
        products = np.zeros((self.shape[0], *coefs.shape[1:]))
        for tile in self.tiles():
            if len(used := tile[coefs[tile].reshape(len(tile), -1).any(axis=1)]):
                products += self.combine(used, coefs[used])
        return products


class _Room(NamedTuple):
    """The loss's expansion at the offset and at the current line, and vectors to work in."""

    start: Array
    local: Array
    eta: Array
    centred: Array
    curved: Array


@kernel
def _fitted_values(task: Task, values: Array, lines: Array, fit: bool, null: bool) -> None:
    """Overwrite each row of values, a column of the data, with its line's fitted values."""
    n = len(task.weights)
    expansions, vectors = np.empty((2, LOCAL_ROWS, n)), np.empty((3, n))
    room = _Room(expansions[0], expansions[1], vectors[0], vectors[1], vectors[2])
    start = task.loss.expand(task.offset, room.start)
    heaviest = 0
    for i in range(n):
        heaviest = i if task.weights[i] > task.weights[heaviest] else heaviest
    for j in range(len(values)):
        x, line = values[j], lines[j]
        _normalise(task, x, heaviest, line)
        if line[REACH] == 0 and not null:
            continue
        if not fit:
            _expand(task, x, line[LEVEL], line[SLOPE], room)
        elif not _newton(task, x, line, start, room):
            line[RIDGE] = dot(task.weights, task.weights) / _PRIOR_SPREAD**2
            _newton(task, x, line, start, room)
        _predict(task, x, line, room)


@inner
def _normalise(task: Task, x: Array, heaviest: int, line: Array) -> None:
    """Centre x and scale it to at most one. Measuring from one row leaves a constant at zero."""
    origin, mean, reach, weights = x[heaviest] * task.intercept, 0.0, 0.0, task.weights
    for i in range(len(x) * task.intercept):
        mean += weights[i] * (x[i] - origin)
    for i in range(len(x)):
        x[i] = (x[i] - origin - mean) * (weights[i] > 0)
    # The bits are ordered as the sizes are, and a maximum of them vectorises.
    bits, largest = x.view(np.int64), 0
    for i in range(len(x)):
        largest = max(largest, bits[i] & 0x7FFFFFFFFFFFFFFF)
    reach = np.int64(largest).view(np.float64)
    line[CENTRE], line[REACH] = origin + mean, reach
    factor = 1 / reach if reach > 0 else 0.0
    for i in range(len(x)):
        x[i] *= factor


@inner
def _expand(task: Task, x: Array, level: float, slope: float, room: _Room) -> float:
    for i in range(len(x)):
        room.eta[i] = task.offset[i] + (level + slope * x[i])
    return task.loss.expand(room.eta, room.local)


@inner
def _centre(task: Task, x: Array, local: Array, out: Array) -> tuple[float, float]:
    """Centre x under the curvature. Return its mean, and one over the intercept's curvature."""
    total = moment = 0.0
    curvature = local[CURVATURE]
    for i in range(len(x) * task.intercept):
        total += curvature[i]
        moment += curvature[i] * x[i]
    inverse = 1 / total if total > 0 else 0.0
    for i in range(len(x)):
        out[i] = x[i] - moment * inverse
    return moment * inverse, inverse


@inner
def _newton(task: Task, x: Array, line: Array, value: float, room: _Room) -> bool:
    """Fit the line from zero, leave the loss expanded there, and say whether it converged."""
    level, slope, ridge = 0.0, 0.0, line[RIDGE]
    for step in range(_STEPS):
        local = room.local if step else room.start
        mean, inverse = _centre(task, x, local, room.centred)
        task.loss.curve(local, room.centred, room.curved)
        curvature, residual, total = dot(room.centred, room.curved) + ridge, local[RESIDUAL], 0.0
        for i in range(len(x)):
            total += residual[i]
        turn = (dot(residual, room.centred) - ridge * slope) / curvature if curvature > 0 else 0.0
        lift = total * inverse - mean * turn
        if step and max(abs(turn), abs(lift)) < _CONVERGED:
            return True
        for _ in range(60):
            trial = _expand(task, x, level + lift, slope + turn, room)
            trial += ridge * (slope + turn) ** 2 / 2
            if trial <= value + 1e-10 * abs(value) or task.loss.quadratic():
                break
            lift, turn = lift / 2, turn / 2
        level, slope, value = level + lift, slope + turn, trial
        line[LEVEL], line[SLOPE] = level, slope
        if task.loss.quadratic():
            return True
    return False


@inner
def _predict(task: Task, x: Array, line: Array, room: _Room) -> None:
    """Overwrite x with the fitted values, less any Newton step that leaves each row out."""
    level, slope, centred, shift = line[LEVEL], line[SLOPE], room.centred, room.curved
    clear(shift)
    if task.leave_out:
        residual, curvature = room.local[RESIDUAL], room.local[CURVATURE]
        inverse, spread, alone = _centre(task, x, room.local, centred)[1], line[RIDGE], 0
        for i in range(len(x)):
            spread += curvature[i] * centred[i] * centred[i]
        precision = 1 / spread if spread > 0 else 0.0
        for i in range(len(x)):
            influence = inverse + precision * centred[i] * centred[i]
            rest = 1 - influence * curvature[i]
            shift[i] = influence * residual[i] / rest
            alone += rest < _ALONE
        for i in range(len(x) if alone else 0):
            if 1 - (inverse + precision * centred[i] * centred[i]) * curvature[i] < _ALONE:
                # The other rows share one x, so they have no slope: predict as they are fitted.
                shift[i] = slope * (x[i] - _another(task.weights, x, i))
    for i in range(len(x)):
        x[i] = level + slope * x[i] - shift[i]


@inner
def _another(weights: Array, x: Array, row: int) -> float:
    for i in range(len(x)):
        if i != row and weights[i] > 0:
            return x[i]
    return 0.0
