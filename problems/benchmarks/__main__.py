"""Time cvxpen beside each installed peer, and print the results as Markdown."""

import argparse
import logging
from collections.abc import Sequence
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

import joblib
from threadpoolctl import threadpool_limits

from problems.benchmarks import (
    dask_limits,
    graphical_limits,
    interaction_limits,
    large_limits,
    report,
    spelling_limits,
)
from problems.benchmarks.case import Case, discover
from problems.benchmarks.limits import LIMITS as SHARED_LIMITS
from problems.benchmarks.limits import Limit
from problems.benchmarks.peer import drivers
from problems.benchmarks.race import race
from problems.benchmarks.scaling import JOBS, Job, growth_table
from problems.benchmarks.settings import Settings
from problems.benchmarks.timing import CLOCKS

LIMITS = [
    *SHARED_LIMITS,
    *graphical_limits.LIMITS,
    *interaction_limits.LIMITS,
    *large_limits.LIMITS,
    *spelling_limits.LIMITS,
    *dask_limits.LIMITS,
]


def count(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def threads(text: str) -> int:
    return joblib.cpu_count() if text == "all" else count(text)


def command_line(names: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m problems.benchmarks", description=__doc__, epilog=f"Names: {', '.join(names)}."
    )
    option = parser.add_argument
    option("patterns", nargs="*", default=["*"], help="names to run, such as 'lasso-*' (all)")
    option("--seed", type=int, help="seed of the generated data (%(default)s)")
    option("--scale", type=float, help="multiplies the rows and columns (%(default)s)")
    option("--threads", type=threads, metavar="1|all", help="for both sides (%(default)s)")
    option("--repeats", type=count, help="runs to take the median of (%(default)s)")
    option("--clock", choices=CLOCKS, help="cpu is steadier on a busy machine (%(default)s)")
    option("--timeout", type=float, help="seconds allowed to one fit of a peer (%(default)s)")
    option("--data", type=Path, metavar="DIR", help="folder of the real data sets")
    option("--plot", type=Path, metavar="FILE", help="where to save a picture of the times")
    option("--adelie-python", metavar="PATH", help="interpreter that has adelie (this one)")
    option("--rscript", metavar="PATH", help="interpreter of the R peers (%(default)s)")
    option("--peers", nargs="*", choices=drivers(), help="only these; none if left empty (all)")
    option("--peers-only", action="store_true", help="leave cvxpen out")
    parser.set_defaults(**asdict(Settings()))
    return parser


def run(
    cases: Sequence[Case], limits: Sequence[Limit], jobs: Sequence[Job], settings: Settings
) -> str:
    skipped = [case.name for case in cases if case.needs_data and settings.data is None]
    with threadpool_limits(settings.threads):
        results = [race(case, settings) for case in cases if case.name not in skipped]
        measured = [(limit, limit.measure(settings)) for limit in limits if not settings.peers_only]
        growth = [growth_table(jobs, settings)] if jobs and not settings.peers_only else []
    sections = [report.heading(results, settings)]
    if results:
        sections += [
            part(results) for part in (report.speed_table, report.overview, report.peer_list)
        ]
    if results and settings.plot:
        report.plot(results, settings.plot)
    if skipped:
        sections.append(f"Skipped for want of `--data`: {', '.join(skipped)}.")
    if measured:
        sections.append(report.limit_table(measured))
    return "\n\n".join(sections + growth)


def main(arguments: Sequence[str] | None = None) -> None:
    cases = discover()
    names = [entry.name for entry in [*cases, *LIMITS, *JOBS]]
    parser = command_line(names)
    options = vars(parser.parse_args(arguments))
    chosen = set()
    for pattern in options.pop("patterns"):
        if not (matches := {name for name in names if fnmatch(name, pattern)}):
            parser.error(f"no name matches {pattern!r}; --help lists them")
        chosen |= matches
    if options["data"] and not options["data"].is_dir():
        parser.error(f"--data: {options['data']} is not a folder")
    kinds = ([entry for entry in kind if entry.name in chosen] for kind in (cases, LIMITS, JOBS))
    print(run(*kinds, Settings(**options)))


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")  # progress goes to stderr, the Markdown to stdout
    logging.getLogger(__package__).setLevel(logging.INFO)
    main()
