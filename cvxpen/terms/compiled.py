"""Numba kernels that are written once and cached on disk.

Losses, penalties and column stores are NamedTuples with plain methods, which kernels call directly.
"""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from numba import njit, types
from numba.extending import overload_method

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Sums may be reordered so that they vectorise, but infinities and NaNs keep their meaning.
_OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True, "_nrt": False}
_class_names: set[str] = set()
_method_names: set[str] = set()


def _source_digest() -> str:
    """A fingerprint of every file that holds compiled code."""
    package = Path(__file__).parents[1]
    folders = ("terms", "certificates", "solvers")
    sources = (path.read_bytes() for f in folders for path in sorted((package / f).rglob("*.py")))
    return hashlib.sha256(b"".join(s for s in sources if b"terms.compiled" in s)).hexdigest()[:10]


_DIGEST = _source_digest()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    # Numba watches only the kernel's own file, so an edit to what it calls would run stale.
    function.__qualname__ += f"_{_DIGEST}"
    return njit(cache=True, nogil=True, **_OPTIONS)(function)


def routine(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates."""
    return njit(no_cpython_wrapper=True, _nrt=True, **_OPTIONS)(function)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It counts no references, so it cannot allocate."""
    return njit(**_INNER_OPTIONS)(function)


def compiled(cls: Class) -> Class:
    """Let kernels call the methods of a NamedTuple class. Like `inner`, they cannot allocate."""
    if cls.__name__ in _class_names:
        # Numba tells tuple types apart by name and fields, so the two would share one kernel.
        raise TypeError(f"A compiled class is already called {cls.__name__}; choose another name.")
    _class_names.add(cls.__name__)
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_") and name not in _method_names:
            _method_names.add(name)
            _register(name, method)
    return cls


def _register(name: str, method: Callable[..., Any]) -> None:
    def select(self: Any, *arguments: Any) -> Any:
        return getattr(getattr(self, "instance_class", None), name, None)

    select.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    options = {**_INNER_OPTIONS, "forceinline": True}
    # On the parent type, a method never hides a field of the same name in anyone's named tuple.
    overload_method(types.BaseTuple, name, strict=False, jit_options=options)(select)
