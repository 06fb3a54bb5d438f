"""Running independent tasks through joblib, with one BLAS thread for each."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from numbers import Integral
from typing import Any, TypeVar

from cvxpen.errors import holding_warnings
from cvxpen.terms.threads import blas_threads, one_blas_thread

Result = TypeVar("Result")

_WORTH_A_THREAD = 2**18  # numbers; a smaller task mostly waits for the interpreter's lock
_HELD_AT_ONCE = 2**27  # numbers, in all the tasks that run by default


def run_tasks(
    function: Callable[[Any], Result], tasks: Sequence[Any], n_jobs: int | None, size: int
) -> Iterator[tuple[Result, list[Warning]]]:
    """The result and warnings of each task, in order. Workers are threads, unless configured.

    Each task holds about `size` numbers. By default, those too large to run side by side take
    turns, and keep the BLAS's threads.
    """
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.parallel import get_active_backend

    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
        raise ValueError(f"n_jobs must be a count of workers, or -1 for all cores, not {n_jobs!r}.")
    (backend, configured), workers = get_active_backend(), effective_n_jobs(n_jobs)
    limit: Callable[[], Any] = one_blas_thread
    if n_jobs is None and configured is None and workers == 1 and size >= _WORTH_A_THREAD:
        workers = max(min(blas_threads(), _HELD_AT_ONCE // size), 1)
        limit = limit if workers > 1 else nullcontext
    parallel = Parallel(
        workers,
        prefer="threads",
        mmap_mode="c",  # kernels are compiled for writable arrays
        return_as="generator" if backend.supports_return_generator else "list",
    )
    with limit():
        yield from parallel(delayed(_run)(function, task, limit) for task in tasks)


def _run(
    function: Callable[[Any], Result], task: Any, limit: Callable[[], Any]
) -> tuple[Result, list[Warning]]:
    with limit(), holding_warnings() as warnings:
        return function(task), warnings
