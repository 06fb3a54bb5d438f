"""Several gaussian responses, where each group is one feature for all of them.

If unknowns move columns a and b in the directions d and e across the responses, their entry of the
Hessian is (a'Wb)(d'e). That takes one product of columns, rather than one for each response.
"""

from cvxpen.terms.columns import Columns
from cvxpen.terms.compiled import inner
from cvxpen.terms.losses.squared import Squared
from cvxpen.terms.regression import Restricted
from cvxpen.terms.vectors import Array, Indices, clear, copy


def is_stacked(problem: Restricted) -> bool:
    """Whether the problem is of this kind."""
    loss, offset, columns, penalty = problem
    grouped = len(penalty.weight) < len(penalty.l1)
    if not (isinstance(loss, Squared) and grouped and len(offset) > columns.height):
        return False
    heads = penalty.starts[:-1].repeat(penalty.sizes())
    weights = loss.weights.reshape(-1, columns.height)
    alike = (columns.slot == columns.slot[heads]) & (columns.scale == columns.scale[heads])
    return bool(alike.all() and (weights == weights[0]).all())


@inner
def repeat_column(columns: Columns, j: int, out: Array) -> None:
    """out = column j, in the rows of every response."""
    clear(out)
    columns.add(j, 1.0, out)
    for top in range(0, len(out), columns.height):
        copy(out[columns.first[j] : columns.first[j] + columns.height], out[top:])


@inner
def weigh_by_overlap(
    first: Indices,
    width: Indices,
    direction: Array,
    keys: Indices,
    new: int,
    room: Array,
    out: Array,
) -> None:
    """Multiply each key's entry by d'e, where e is the direction of the `new` one."""
    clear(room)
    for j in range(new, new + width[new]):
        room[first[j]] += direction[j]
    for i, key in enumerate(keys):
        overlap = 0.0
        for j in range(key, key + width[key]):
            overlap += direction[j] * room[first[j]]
        out[i] *= overlap
