"""What every fit holds, whatever was fitted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from cvxpen.certificates.certificate import Certificate
from cvxpen.compiler.program import Solution


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """An immutable snapshot of one solve.

    Attributes:
        lam: The penalty's weight.
        objective: The value of the declared objective.
        certificate: The evidence that the fit is optimal.
        status: "optimal" only if the certificate is ok.
        route: "fast" or "conic".
        solver: The algorithm's name.
        iterations: How many of its iterations were used.
    """

    lam: float
    objective: float
    certificate: Certificate
    status: str
    route: str
    solver: str
    iterations: int

    def detached(self) -> Self:
        """The same fit, with no reference left to its model or the training data."""
        return self

    def _counts(self) -> dict[str, int]:
        """How many of each kind of thing are in the model."""
        return {}


class Deferred:
    """Something to be worked out from the training data on request. Pickling drops the data."""

    __slots__ = ("arguments", "compute")

    def __init__(self, compute: Callable[..., Any] | None, *arguments: Any) -> None:
        self.compute, self.arguments = compute, arguments

    def __reduce__(self) -> tuple[type, tuple[None]]:
        return Deferred, (None,)


def resolved(value: Any) -> Any:
    """A value, worked out if it was deferred; None if its data are gone."""
    return (
        (value.compute and value.compute(*value.arguments))
        if isinstance(value, Deferred)
        else value
    )


def outcome_of(
    solution: Solution, lam: float
) -> tuple[float, float, Certificate, str, str, str, int]:
    """The fields of an `Outcome`, in order."""
    how = solution.status, solution.route, solution.solver, solution.iterations
    return lam, solution.value, solution.certificate, *how
