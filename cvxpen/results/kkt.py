"""Tables of the optimality conditions: each residual association against its threshold."""

import numpy as np

from cvxpen.compiler.program import Balance
from cvxpen.data.groups import Groups
from cvxpen.results.table import Table, labels
from cvxpen.terms.vectors import Array


def feature_table(
    names: np.ndarray,
    coef: Array,
    balance: Balance,
    groups: Groups | None,
    outputs: tuple[str, ...] = (),
) -> Table:
    """A row for each feature and output. Inside a group, the threshold is that of the l1 part."""
    columns = {"feature": names.repeat(len(outputs) or 1)}
    if outputs:
        columns["output"] = np.tile(outputs, len(names))
    if groups is not None:
        columns["group"] = groups.by_member(labels(groups.names))
    numbers = {"coef": coef, "association": balance.association, "threshold": balance.l1}
    return Table({**columns, **numbers, "status": np.where(coef != 0, "in", "out")})


def group_table(groups: Groups, coef: Array, balance: Balance) -> Table:
    """A row for each group. One that no group norm acts on shows its l1 thresholds instead."""
    weight = np.maximum.reduceat(balance.weight[groups.members], groups.starts[:-1])
    pull = np.abs(balance.association)
    excess = groups.norms(np.maximum(pull - balance.l1, 0.0) * (balance.weight > 0))
    lengths = groups.norms(coef)
    columns = {
        "group": labels(groups.names),
        "norm": lengths,
        "association": np.where(weight > 0, excess, groups.norms(pull)),
        "threshold": np.where(weight > 0, weight, groups.norms(balance.l1)),
    }
    return Table({**columns, "status": np.where(lengths > 0, "in", "out")})


def row_table(names: np.ndarray, coef: Array, balance: Balance) -> Table:
    """A row for each feature, whose coefficients for all outputs are one group."""
    starts, ones = np.arange(0, len(coef) + 1, len(coef) // len(names)), np.ones(len(names))
    rows = Groups(list(names), np.arange(len(coef)), starts, ones, ones == 0)
    columns = group_table(rows, coef, balance).columns
    return Table({"feature": columns.pop("group"), **columns})
