"""Response families, one to a file: how y is read, its loss in CVXPY, its mean and its deviance."""

from typing import Any

from cvxpen.families.binomial import Binomial
from cvxpen.families.family import Family
from cvxpen.families.gaussian import Gaussian

__all__ = ["Family", "read_family"]

_FAMILIES: dict[str, type[Family]] = {"gaussian": Gaussian, "binomial": Binomial}


def read_family(name: Any) -> type[Family]:
    """The family of this name."""
    if not isinstance(name, str) or name not in _FAMILIES:
        raise ValueError(f"family must be one of {', '.join(map(repr, _FAMILIES))}, not {name!r}.")
    return _FAMILIES[name]
