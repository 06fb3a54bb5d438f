"""One setting governs all parallel work: the number of threads that the BLAS may use."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock, _limits, _users = Lock(), ExitStack(), 0


def blas_threads() -> int:
    """How many threads the BLAS may use now."""
    return min((pool["num_threads"] for pool in _thread_pools().info()), default=1)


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


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
