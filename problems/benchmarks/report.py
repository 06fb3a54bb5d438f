"""The measurements as Markdown."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_info

from problems.benchmarks.limits import Limit
from problems.benchmarks.race import ACCURACY, Result, Run, fastest
from problems.benchmarks.settings import Settings

BLANK = "–"


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [columns, ["---"] * len(columns), *rows])


def processor() -> str:
    description = Path("/proc/cpuinfo")
    found = description.exists() and re.search(r"model name\s*: (.*)", description.read_text())
    return found[1] if found else platform.processor() or platform.machine()


def heading(results: Sequence[Result], settings: Settings) -> str:
    """The machine, the versions and the options that the figures hold for."""
    versions = [f"Python {platform.python_version()}"]
    versions += [f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "cvxpy")]
    versions += sorted(set().union(*(result.versions for result in results)))
    kernels = {
        f"{pool['internal_api']} {pool['version']} ({pool.get('architecture', 'unknown')} kernel)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    return (
        f"- Machine: {processor()}, {os.cpu_count()} cores, {platform.system()}.\n"
        f"- Versions: {', '.join(versions)}.\n"
        f"- BLAS in Python: {', '.join(sorted(kernels))}.\n"
        f"- Threads: {settings.threads}. Seconds of {settings.clock} time, median of "
        f"{settings.repeats}. Seed {settings.seed}, scale {settings.scale:g}."
    )


def speed_table(results: Sequence[Result]) -> str:
    columns = ["Case", "cvxpen (error)", "Fastest peer at its defaults (error)", "Ratio"]
    columns += ["Fastest peer at equal accuracy", "Ratio", "Target"]
    return table(columns, map(speed_row, results))


def speed_row(result: Result) -> list[str]:
    ours, default, equal = result.ours, fastest(result.defaults), fastest(result.equals)
    return [
        f"{result.case.name}, {' × '.join(f'{size:,}' for size in result.shape)}",
        with_error(ours, result) if ours else BLANK,
        f"{default.name} {with_error(default, result)}" if default else BLANK,
        ratio(default, ours),
        f"{equal.name} {with_tolerance(equal)}" if equal else BLANK,
        ratio(equal, ours),
        verdict(result),
    ]


def with_error(run: Run, result: Result) -> str:
    error = result.error(run)
    return f"{run.seconds:.3g}" + ("" if error is None else f" ({error:.0e})")


def with_tolerance(run: Run) -> str:
    return f"{run.seconds:.3g}" + (f" at tol {run.tolerance:.0e}" if run.tolerance else "")


def ratio(peer: Run | None, ours: Run | None) -> str:
    return f"{peer.seconds / ours.seconds:.1f}×" if peer and ours else BLANK


def verdict(result: Result) -> str:
    """The target, marked if missed. With no peer at equal accuracy, it is held to the defaults."""
    case, ours = result.case, result.ours
    at_defaults = case.target_at_defaults or not result.equals
    rival = fastest(result.defaults if at_defaults else result.equals)
    text = f"{case.target:g}×" if case.target else BLANK
    if case.target and rival and at_defaults:
        text += " at defaults"
    if ours and not (result.error(ours) or 0) <= ACCURACY:
        return f"{text} **missed: objectives differ**"
    if ours and case.claimed and not result.equals:
        text += " (objectives not confirmed by a peer)"
    if case.target and ours and rival and rival.seconds < case.target * ours.seconds:
        return f"{text} **missed**"
    return text


def peer_list(results: Sequence[Result]) -> str:
    """Every peer's figures, and why any is absent."""
    lines = [
        "Each peer at its defaults (error), then at equal accuracy if it was taken that far:\n"
    ]
    for result in results:
        names = [name for name in result.case.peers if name in result.defaults | result.notes]
        if names:
            summaries = "; ".join(peer_summary(name, result) for name in names)
            lines.append(f"- {result.case.name}: {summaries}.")
    return "\n".join(lines) if lines[1:] else "No peer was run."


def peer_summary(name: str, result: Result) -> str:
    default, equal = result.defaults.get(name), result.equals.get(name)
    parts = default and with_error(default, result), equal and with_tolerance(equal)
    return f"{name} {', '.join(filter(None, [*parts, result.notes.get(name)]))}"


def limit_table(measured: Iterable[tuple[Limit, float]]) -> str:
    return table(["Limit", "Measured", "At most"], (limit_row(*pair) for pair in measured))


def limit_row(limit: Limit, value: float) -> list[str]:
    bound = BLANK
    if limit.bound is not None:
        bound = f"{limit.bound:g} {limit.unit}" + (" **missed**" if value > limit.bound else "")
    return [limit.description, f"{value:.3g} {limit.unit}", bound]
