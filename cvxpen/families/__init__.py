"""Response families, one to a file: how y is read, its loss in CVXPY, its mean and its deviance."""

from typing import Any

from cvxpen.families.binomial import Binomial
from cvxpen.families.cox import Cox
from cvxpen.families.family import Family
from cvxpen.families.gaussian import Gaussian
from cvxpen.families.huber import Huber
from cvxpen.families.multinomial import Multinomial
from cvxpen.families.poisson import Poisson
from cvxpen.terms.vectors import Array

__all__ = ["Family", "read_family", "read_response"]

_FAMILIES: dict[str, type[Family]] = {
    family.name: family for family in (Gaussian, Binomial, Poisson, Multinomial, Huber, Cox)
}


def read_family(name: Any) -> type[Family]:
    """The family of this name."""
    if not isinstance(name, str) or name not in _FAMILIES:
        raise ValueError(f"family must be one of {', '.join(map(repr, _FAMILIES))}, not {name!r}.")
    return _FAMILIES[name]


def read_response(name: Any, y: Any, n: int, **options: Any) -> tuple[Family, Array]:
    """`Family.read`, with those options that are not None. Another family's are refused."""
    family = read_family(name)
    given = {option: value for option, value in options.items() if value is not None}
    for option in given.keys() - family.options:
        owner = next(other for other in _FAMILIES.values() if option in other.options)
        raise ValueError(f"{option} applies only to family={owner.name!r}, not to {name!r}.")
    return family.read(y, n, **given)
