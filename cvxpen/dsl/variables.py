"""Variables whose entries have names, so that errors can speak of the user's columns."""

from collections.abc import Callable

import cvxpy as cp


def labelled(
    shape: int | tuple[int, ...], name: str, describe: Callable[[int], str]
) -> cp.Variable:
    """A variable whose entry k, counted in C order, is called ``describe(k)``."""
    variable = cp.Variable(shape, name=name)
    variable.describe_entry = describe
    return variable


def entry_name(variable: cp.Variable, index: int) -> str:
    """What to call one entry of a variable, counted in C order."""
    if hasattr(variable, "describe_entry"):
        return variable.describe_entry(index)
    return variable.name() + (f"[{index}]" if variable.size > 1 else "")
