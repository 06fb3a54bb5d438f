"""Clarabel, judged by our own certificate and tried again in other units if it falls short."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.certificates.certificate import Certificate
from cvxpen.certificates.cones import (
    ConeProgram,
    certify_cones,
    proves_infeasible,
    proves_unbounded,
)
from cvxpen.solvers.settings import Settings
from cvxpen.terms.vectors import Array

Clarabel = Callable[[sp.sparray, Array, Array, dict[str, Any]], Any]


class ConeSolution(NamedTuple):
    """A primal and a dual point, or a proof that there is none: "infeasible" or "unbounded"."""

    x: Array
    z: Array
    certificate: Certificate
    iterations: int
    proof: str | None = None


def solve_cones(program: ConeProgram, clarabel: Clarabel, settings: Settings) -> ConeSolution:
    """The first certified attempt, or else the best."""
    attempts: list[ConeSolution] = []
    for size, value, options in _attempts(program, settings):
        raw = clarabel(
            program.P * (size**2 / value), program.q * (size / value), program.b / size, options
        )
        x, s, z = size * np.array(raw.x), size * np.array(raw.s), value / size * np.array(raw.z)
        with np.errstate(all="ignore"):
            found = ConeSolution(
                x, z, certify_cones(program, x, s, z, settings.tol), raw.iterations
            )
        if "PrimalInfeasible" in str(raw.status) and proves_infeasible(program, z):
            return found._replace(proof="infeasible")
        if "DualInfeasible" in str(raw.status) and proves_unbounded(program, x, s):
            return found._replace(proof="unbounded")
        attempts.append(found)
        if found.certificate.kkt_residual <= max(settings.tol, 1e-9) or settings.limited:
            break
    return min(attempts, key=lambda attempt: attempt.certificate.kkt_residual)


def _attempts(
    program: ConeProgram, settings: Settings
) -> Iterator[tuple[float, float, dict[str, Any]]]:
    """Units for x and for the objective, and Clarabel's options."""
    size, value = program.units()
    ordinary = 1e-2 <= size <= 1e3 and 1e-4 <= value <= 1e6
    accuracy = max(1e-4 * settings.tol, 1e-13)
    options: dict[str, Any] = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), accuracy)
    options["max_iter"] = settings.max_iter or 200
    units = [(1.0, 1.0), (size, value)] if ordinary else [(size, value), (1.0, 1.0)]
    cautious = {"max_step_fraction": 0.8, "static_regularization_constant": 1e-11}
    for unit, extra in (units[0], {}), (units[1], {}), (units[0], cautious):
        yield *unit, {**options, **extra, "time_limit": settings.time_left}
