"""Centring the columns that are nearly constant, where an intercept can take up the difference.

Otherwise their products would lose the digits in which they vary. Other columns are not copied.
"""

from dataclasses import replace

import numpy as np

from cvxpen.compiler.separable.intercept import constant_columns
from cvxpen.terms.composite import Block, Composite
from cvxpen.terms.design import Design
from cvxpen.terms.losses.cox import Cox
from cvxpen.terms.maps import Map
from cvxpen.terms.matrices import Stored, dense
from cvxpen.terms.smooth import Smooth
from cvxpen.terms.vectors import Array

Shifts = dict[int, Array]  # centring has added shifts[j] @ x to coordinate j

_NEARLY = 0.9999  # of a column's length lies along the intercept's: a mean of 70 deviations


def centred(problem: Composite) -> tuple[Composite, Shifts]:
    """The same problem, in coordinates of which only the intercepts have changed."""
    seen = (problem.tilt != 0).any(axis=0).astype(int)  # by how many terms, apart from the loss
    for _, index in problem.direct.stages:
        seen[index] += 1
    for _, rows in problem.squares + problem.coupled:
        seen += rows.column_norms > 0
    if problem.smooth:
        smooth, shifts = _centred_loss(problem.smooth, seen == 0)
        return replace(problem, smooth=smooth), shifts
    for k, (f, rows) in enumerate(problem.coupled):  # a loss that is not smooth is among these
        if rows.dense and len(own := np.flatnonzero((seen == 1) & (rows.column_norms > 0))):
            rows, shifts = _centred_map(rows, own)
            if shifts:
                coupled = [*problem.coupled[:k], Block(f, rows), *problem.coupled[k + 1 :]]
                return replace(problem, coupled=coupled), shifts
    return problem, {}


def _centred_loss(smooth: Smooth, free: Array) -> tuple[Smooth, Shifts]:
    design, n = smooth.design, smooth.design.n
    found = constant_columns(design, free)
    if not (found or (isinstance(smooth.loss, Cox) and design.blocks == 1)):
        return smooth, {}
    means = smooth.correlate(np.full(len(smooth.offset), 1 / n))
    level = np.abs(means) * np.sqrt(n) > _NEARLY * smooth.norms
    intercepts, units = found or ([], [])
    level[intercepts] = False
    if not level.any():
        return smooth, {}
    sources, position = np.unique(design.source[level], return_inverse=True)
    columns = np.vstack([dense(design.fetch(source)) for source in sources.tolist()])
    middles = np.median(columns, axis=1)
    source, taken = design.source.copy(), np.zeros(len(level))
    source[level], taken[level] = design.edges[-1] + position, middles[position]
    matrices = [*design.matrices, Stored((columns - middles[:, None]).T)]
    shifts = {
        int(j): taken * design.scale * (design.block == block) / unit
        for block, (j, unit) in enumerate(zip(intercepts, units))
    }
    design = Design(matrices, source, design.scale, design.block, design.blocks)
    return replace(smooth, design=design), shifts


def _centred_map(rows: Map, own: Array) -> tuple[Map, Shifts]:
    """Here the rows may be weighted, so the intercept's column is any that nothing else sees."""
    for j in dict.fromkeys(own[[-1, 0]].tolist()):
        column, length = rows.matrix[:, j], rows.column_norms[j]
        along = column @ rows.matrix / length
        along[j] = 0.0
        shift = along / length * (np.abs(along) > _NEARLY * rows.column_norms)
        if shift.any():
            return Map(rows.matrix - np.outer(column, shift), rows.offset), {j: shift}
    return rows, {}
