"""One setting governs all parallel work: the number of threads that the BLAS may use."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Event, Lock

from threadpoolctl import ThreadpoolController

_WORTH_THREADS = 2**20  # entries
_lock, _limits, _users = Lock(), ExitStack(), 0


def blas_threads() -> int:
    """How many threads the BLAS may use now. SCS brings a copy that only ever has one."""
    return max((pool["num_threads"] for pool in _thread_pools().info()), default=1)


def threads_for(entries: int) -> int:
    """How many threads should share a pass over so many entries."""
    return blas_threads() if entries >= _WORTH_THREADS else 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the first in sets it and the last out lifts it."""
    global _users
    with _lock:
        if not _users:
            _limits.enter_context(_thread_pools().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limits.close()


def share_out(work: Callable[[int], object], parts: int, abandoned: Event | None = None) -> None:
    """Do the parts of a job at once. They must release the interpreter's lock.

    After an error or Ctrl-C, `abandoned` is set, so that parts which watch it can stop early.
    """
    if parts == 1:
        work(0)
        return
    with one_blas_thread(), ThreadPoolExecutor(parts - 1) as pool:
        try:
            others = pool.map(work, range(1, parts))
            work(0)
            list(others)
        except BaseException:
            if abandoned:
                abandoned.set()
            raise


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
