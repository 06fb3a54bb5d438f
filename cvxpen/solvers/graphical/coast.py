"""The easy stretches of a path of small problems, many lams to a kernel call.

These are the first steps of `solve_block`, without the turns that it gives to Python. Nothing is
proved until afterwards, and a lam that needs more than a few sweeps ends the stretch.
"""

import math
from typing import Any

import numpy as np

from cvxpen.certificates.log_det import assess_stack
from cvxpen.solvers.graphical.ascent import Room
from cvxpen.solvers.graphical.block import Answer
from cvxpen.solvers.graphical.pace import first_due, first_tolerance, forecast, share_of, stride_of
from cvxpen.solvers.graphical.regressions import symmetrise
from cvxpen.solvers.graphical.start import Warm, resume
from cvxpen.solvers.graphical.sweep import Fields, sweep
from cvxpen.solvers.settings import Settings
from cvxpen.terms.compiled import bare_kernel
from cvxpen.terms.graphical import Stack
from cvxpen.terms.packed import PackedStack
from cvxpen.terms.rows import padded
from cvxpen.terms.vectors import Array, Indices, aligned, copy

FEW_SWEEPS = 8


def coast(problems: Stack, warm: Warm, room: Room, settings: Settings) -> list[Answer]:
    """Answers to the leading problems, given the start of the first. They may not be certified."""
    count, p = problems.variances.shape
    W, sweeps = aligned(count, p, padded(p)), np.zeros(count, np.intp)
    W[..., p:] = 0
    entries = np.empty((count, p * p), np.uint32), np.empty((count, p * p))
    found = PackedStack(np.empty((count, p + 1), np.intp), *entries)
    limits = first_due(settings.tol, p), min(settings.max_iter or FEW_SWEEPS, FEW_SWEEPS)
    starts = np.zeros((count, p + 2), np.intp)
    done = _coast(*problems[:3], tuple(warm), room.fields, *limits, starts, found, W, sweeps)
    evidence = assess_stack(problems, found, W[:done])
    precisions = (found.at(k).copy() for k in range(done))  # A fit must not keep all the room.
    return list(map(Answer, precisions, W, evidence, sweeps.tolist()))


@bare_kernel
def _coast(
    S: Array,
    variances: Array,
    penalty: Array,
    warm: tuple[Any, ...],
    room: Fields,
    due: float,
    most: int,
    starts: Indices,
    found: PackedStack,
    W: Array,
    sweeps: Indices,
) -> int:
    last, share, earlier, stride = warm
    first: Any = np.intp(0)  # A literal would have `sweep` compiled a second time.
    for k in range(len(W)):
        s, limits = S[k % len(S)], penalty[k % len(penalty)]
        if k:
            last_share, share = share, share_of(penalty[(k - 1) % len(penalty)], limits)
            stride = stride_of(share, last_share)
        if not stride:
            return k
        resume(s, limits, variances[k], (last, share, earlier, stride), W[k], room)
        tol, change, likely_gap = first_tolerance(share, stride), math.inf, math.inf
        while not likely_gap <= due:
            column, moved, _ = sweep(s, limits, W[k], room, first, tol)
            sweeps[k] += 1
            if column < len(s) or sweeps[k] > most:
                return k
            tol, likely_gap = forecast(tol, moved / len(s), moved / change)
            change = moved
        symmetrise(room[0], starts[k], found.columns[k], found.values[k])
        copy(starts[k, :-1], found.starts[k])
        last, earlier = (found.starts[k], found.columns[k], found.values[k], W[k]), last
    return len(W)
