"""The degrees of freedom of a fit: how closely its fitted values follow the response."""

import numpy as np
import scipy.sparse as sp

from cvxpen.compiler.program import Program, Values
from cvxpen.compiler.working_set import WorkingSetProgram
from cvxpen.terms.columns import accumulate
from cvxpen.terms.compiled import kernel
from cvxpen.terms.losses import LOCAL_ROWS
from cvxpen.terms.regression import Restricted
from cvxpen.terms.vectors import Array, Indices

_FLAT = 1e-9  # stands in for a penalty's curvature of zero, relative to the loss's


def freedom(program: Program, values: Values, lam: float) -> tuple[float, int, int]:
    """The degrees of freedom, the number of penalised groups that are in, and of all groups.

    The first is tr[(H + P)⁻¹ H], with H and P the Hessians of the loss and the penalty in the
    coefficients that are free to move. For the lasso P is zero, and it is their number.
    """
    program = getattr(program, "structure", program)
    if not isinstance(program, WorkingSetProgram):
        raise ValueError("The degrees of freedom are not known for this penalty, so use cv().")
    start, features = program.encode(values, lam)[0], program.regression.features
    x, problem = start.values, program.regression.restrict(start.groups)[1]
    penalty, mix = problem.penalty, np.array([1.0, lam])
    group = np.arange(len(penalty.weight)).repeat(penalty.sizes())
    inside = (penalty.lower < x) & (x < penalty.upper)
    free = np.flatnonzero(inside & ((x != 0) | ~penalty.kinked(1.0)))
    unpenalised = np.unique(group[penalty.unpenalised(1.0)])
    counts = len(np.setdiff1d(group[x != 0], unpenalised)), features.count - len(unpenalised)

    # A group's norm has the Hessian bend · (I - uu'), where u is the group's direction.
    lengths = np.sqrt(np.bincount(group, x * x))
    lengths[lengths == 0] = np.inf
    bends, ridge = penalty.weight @ mix / lengths * (penalty.sizes() > 1), penalty.ridge[free] @ mix
    if bends.any() or ridge.any():
        return _trace(problem, x, free, ridge, bends, x / lengths[group], group), *counts
    # A lasso selects independent columns, but intercepts and the like may depend on each other.
    loose = free[~penalty.kinked(1.0)[free]]
    rank = int(np.count_nonzero(problem.columns.norm[loose]))
    if rank > 1:
        rank = round(_trace(problem, x, loose, np.zeros(len(loose)), bends, x, group))
    return float(min(len(free) - len(loose) + rank, len(problem.offset))), *counts


def _trace(
    problem: Restricted,
    x: Array,
    free: Indices,
    ridge: Array,
    bends: Array,
    direction: Array,
    group: Indices,
) -> float:
    """tr[(H + P)⁻¹ H], through a matrix of the columns or of the rows, whichever is smaller."""
    rows = len(problem.offset)
    columns, curved = np.zeros((2, len(free), rows))
    room = problem.offset.copy(), np.empty((LOCAL_ROWS, rows))
    _curve_columns(problem, x, free, *room, columns, curved)
    ridge = ridge + _FLAT * np.vecdot(columns, curved) + 1e-300
    root = _inverse_root(ridge, bends, direction[free], group[free])
    columns, curved = root @ columns, root @ curved
    ratio = columns @ curved.T if len(columns) < rows else columns.T @ curved
    return float(np.linalg.solve(ratio + np.eye(len(ratio)), ratio).trace())


def _inverse_root(ridge: Array, bends: Array, direction: Array, group: Indices) -> sp.csr_array:
    """R with R'R = P⁻¹, by Sherman and Morrison's formula in each group."""
    diagonal = ridge + bends[group]
    slack = np.bincount(group, direction**2 * ridge / diagonal, len(bends))
    entries = direction / diagonal * np.sqrt(bends / np.where(slack, slack, 1.0))[group]
    along = sp.csr_array((entries, (group, np.arange(len(group)))), (len(bends), len(group)))
    return sp.vstack([sp.diags_array(diagonal**-0.5), along[bends > 0]], format="csr")


@kernel
def _curve_columns(
    problem: Restricted, x: Array, free: Indices, eta: Array, local: Array, A: Array, HA: Array
) -> None:
    accumulate(problem.columns, x, eta)
    problem.loss.expand(eta, local)
    for k in range(len(free)):
        problem.columns.add(free[k], 1.0, A[k])
        problem.loss.curve(local, A[k], HA[k])
