"""Clarabel and SCS, judged by our own certificate and tried again in other units if need be."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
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
from cvxpen.solvers.cone_centring import centred
from cvxpen.solvers.settings import Settings
from cvxpen.terms.vectors import Array

_CAUTIOUS = {"max_step_fraction": 0.8, "static_regularization_constant": 1e-11}
_SCS_STEPS = 10_000


class ConeSolution(NamedTuple):
    """A primal and a dual point, or a proof that there is none: "infeasible" or "unbounded"."""

    x: Array
    z: Array
    certificate: Certificate
    solver: str
    iterations: int
    proof: str | None = None


class _Raw(NamedTuple):
    """A solver's own word."""

    x: Array
    s: Array
    z: Array
    iterations: int
    infeasible: bool
    unbounded: bool


def solve_cones(
    program: ConeProgram, cones: list[Any], solvers: list[str], settings: Settings
) -> ConeSolution:
    """The first certified attempt, or else the best. `cones` are Clarabel's own objects."""
    attempts: list[ConeSolution] = []
    program, change = centred(program)
    for solver, size, value, cautious in _attempts(program, solvers):
        P, q, A, b, dims = program
        scaled = ConeProgram(P * (size**2 / value), q * (size / value), A, b / size, dims)
        if solver == "SCS":
            raw = _scs(scaled, settings, cautious)
        else:
            raw = _clarabel(scaled, cones, settings, cautious)
        x, s, z = size * raw.x, size * raw.s, value / size * raw.z
        with np.errstate(all="ignore"):
            certificate = certify_cones(program, x, s, z, settings.tol)
        found = ConeSolution(change @ x, z, certificate, solver, raw.iterations)
        if raw.infeasible and proves_infeasible(program, z):
            return found._replace(proof="infeasible")
        if raw.unbounded and proves_unbounded(program, x, s):
            return found._replace(proof="unbounded")
        attempts.append(found)
        if found.certificate.kkt_residual <= max(settings.tol, 1e-9) or settings.limited:
            break
    return min(attempts, key=lambda attempt: attempt.certificate.kkt_residual)


def _attempts(program: ConeProgram, solvers: list[str]) -> Iterator[tuple[str, float, float, bool]]:
    """A solver, units for x and for the objective, and whether to take more care."""
    size, value = program.units()
    ordinary = 1e-2 <= size <= 1e3 and 1e-4 <= value <= 1e6
    units = [(1.0, 1.0), (size, value)] if ordinary else [(size, value), (1.0, 1.0)]
    if "SCS" in solvers and not program.dims.pnd:
        yield "SCS", *units[0], False
        if "Clarabel" not in solvers:
            yield "SCS", *units[0], True
            return
    for unit, cautious in (units[0], False), (units[1], False), (units[0], True):
        yield "Clarabel", *unit, cautious


def _clarabel(program: ConeProgram, cones: list[Any], settings: Settings, cautious: bool) -> _Raw:
    import clarabel

    options = clarabel.DefaultSettings()
    options.tol_gap_abs = options.tol_gap_rel = options.tol_feas = max(1e-4 * settings.tol, 1e-13)
    options.verbose, options.time_limit = False, settings.time_left
    options.max_iter = min(settings.max_iter or 200, 2**31)
    for name, setting in _CAUTIOUS.items() if cautious else ():
        setattr(options, name, setting)
    P, q, A, b, _ = program
    solver = clarabel.DefaultSolver(sp.triu(P).tocsc(), q, A, b, cones, options)
    with _deferred_interrupt() as pressed:
        solver.set_termination_callback(lambda info: bool(pressed))
        raw = solver.solve()
    verdicts = (f"{side}Infeasible" in str(raw.status) for side in ("Primal", "Dual"))
    return _Raw(np.array(raw.x), np.array(raw.s), np.array(raw.z), raw.iterations, *verdicts)


@contextmanager
def _deferred_interrupt() -> Iterator[list[bool]]:
    """Note Ctrl-C in a list, and raise it afterwards: Clarabel swallows a callback's errors."""
    pressed: list[bool] = []
    in_main = threading.current_thread() is threading.main_thread()
    if not (in_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler):
        yield pressed
        return
    signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if pressed:
        raise KeyboardInterrupt


def _scs(program: ConeProgram, settings: Settings, cautious: bool) -> _Raw:
    import scs

    P, q, A, b, dims = program
    # The two solvers list a triangle's entries in different orders.
    order, first = np.arange(len(b)), dims.zero + dims.nonneg + sum(dims.soc)
    for m in dims.psd:
        rows, columns = np.triu_indices(m)
        order[first : first + len(rows)] = first + columns * (columns + 1) // 2 + rows
        first += len(rows)
    order = order[np.isfinite(b[order])]  # an infinite bound constrains nothing
    nonneg = dims.nonneg - (len(b) - len(order))
    cones = {
        "z": dims.zero,
        "l": nonneg,
        "q": dims.soc,
        "s": dims.psd,
        "ep": dims.exp,
        "p": dims.p3d,
    }
    data = {"P": sp.triu(P).tocsc(), "A": sp.csr_array(A)[order].tocsc(), "b": b[order], "c": q}
    accuracy = max(settings.tol * (1e-6 if cautious else 1e-4), 1e-13)
    raw = scs.solve(
        data,
        cones,
        verbose=False,
        eps_abs=accuracy,
        eps_rel=accuracy,
        max_iters=settings.max_iter or _SCS_STEPS * (5 if cautious else 1),
        time_limit_secs=0.0 if settings.time_left == math.inf else max(settings.time_left, 1e-3),
    )
    status = raw["info"]["status_val"]
    if status == scs.SIGINT:
        raise KeyboardInterrupt
    s, z = np.zeros((2, len(b)))
    s[order], z[order] = raw["s"], raw["y"]
    return _Raw(
        raw["x"], s, z, raw["info"]["iter"], status == scs.INFEASIBLE, status == scs.UNBOUNDED
    )
