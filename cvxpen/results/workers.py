"""Running independent tasks through joblib, with one BLAS thread for each."""

from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import Any, TypeVar

from cvxpen.errors import holding_warnings
from cvxpen.terms.threads import one_blas_thread

Result = TypeVar("Result")


def run_tasks(
    function: Callable[[Any], Result], tasks: Sequence[Any], n_jobs: int | None
) -> Iterator[tuple[Result, list[Warning]]]:
    """Each task's result and warnings, in order. Workers are threads, unless configured."""
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.parallel import get_active_backend

    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
        raise ValueError(f"n_jobs must be a count of workers, or -1 for all cores, not {n_jobs!r}.")
    streams = get_active_backend()[0].supports_return_generator
    parallel = Parallel(
        effective_n_jobs(n_jobs),
        prefer="threads",
        mmap_mode="c",  # kernels are compiled for writable arrays
        return_as="generator" if streams else "list",
    )
    with one_blas_thread():
        yield from parallel(delayed(_run)(function, task) for task in tasks)


def _run(function: Callable[[Any], Result], task: Any) -> tuple[Result, list[Warning]]:
    with one_blas_thread(), holding_warnings() as warnings:
        return function(task), warnings
