"""The measurements as Markdown."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from threadpoolctl import threadpool_info

from problems.benchmarks.limits import Limit
from problems.benchmarks.race import ACCURACY, Result, Run, fastest
from problems.benchmarks.settings import Settings

BLANK = "–"
NOTICEABLE = 0.01  # seconds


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
    ordered = sorted(results, key=lambda result: np.nan_to_num(result.speedup))
    return table(columns, map(speed_row, ordered))


def overview(results: Sequence[Result]) -> str:
    """The geometric mean of the grid's ratios, and the rows in which a peer wins by a margin."""
    raced = [result for result in results if result.speedup > 0]
    cells = [result.speedup for result in raced if result.case.name.startswith("grid-")]
    lost = [r.case.name for r in raced if r.speedup < 1 and r.rival.seconds > NOTICEABLE]
    mean = f"Geometric mean of {len(cells)} grid cells: {geometric_mean(cells or [1]):.1f}×. "
    losses = f"Slower than a peer that takes over {NOTICEABLE:g} s: {', '.join(lost) or 'none'}."
    return mean * bool(cells) + losses


def plot(results: Sequence[Result], file: Path) -> None:
    """Draw each row's time against its rival's."""
    from matplotlib.figure import Figure

    ax = Figure((7, 5.5), layout="constrained").subplots()
    for at_defaults, label, marker in (False, "equal accuracy", "o"), (True, "its defaults", "^"):
        chosen = [r for r in results if r.speedup > 0 and r.at_defaults == at_defaults]
        times = [r.rival.seconds for r in chosen], [r.ours.seconds for r in chosen]
        ax.scatter(*times, s=22, marker=marker, alpha=0.75, label=f"peer at {label}")
    ax.set(xscale="log", yscale="log", xlabel="fastest peer, seconds", ylabel="cvxpen, seconds")
    span = np.array(ax.set_xlim(ax.get_xlim()))
    ax.set_ylim(ax.get_ylim())
    for factor, style in (1, "-"), (3, "--"), (30, ":"):
        label = f"cvxpen {factor}× as fast" if factor > 1 else "equal time"
        ax.plot(span, span / factor, style, color="grey", linewidth=1, label=label)
    ax.legend(loc="upper left")
    ax.figure.savefig(file, dpi=110)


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
    text = f"{case.target:g}×" if case.target else BLANK
    if case.target and result.rival and result.at_defaults:
        text += " at defaults"
    if ours and not (result.error(ours) or 0) <= ACCURACY:
        return f"{text} **missed: objectives differ**"
    if ours and case.claimed and not result.equals:
        text += " (objectives not confirmed by a peer)"
    if case.target and result.speedup < case.target:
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
