"""Numba kernels that are written once and cached on disk.

Losses, penalties and column stores are NamedTuples with plain methods, which kernels call directly.
"""

import hashlib
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from numba import njit, types
from numba.extending import overload_method

from cvxpen.terms.deferred import Deferring, Quick, cache_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Sums may be reordered so that they vectorise, but infinities and NaNs keep their meaning.
_OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_OPTIONS = {
    **_OPTIONS,
    "no_cpython_wrapper": True,
    "_nrt": False,
    "pipeline_class": Deferring,
}
_ROOT = Path(__file__).parents[2]
_class_names: set[str] = set()
_method_names: set[str] = set()


@cache
def _source(module: str) -> str:
    path = _ROOT.joinpath(*module.split("."))
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text("utf-8")


@cache
def _imports(module: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\nfrom (cvxpen\S+)", _source(module))))


@cache
def _with_classes() -> list[str]:
    """The modules that have a `compiled` class."""
    files = sorted((_ROOT / "cvxpen" / "terms").rglob("*.py"))
    terms = [".".join(path.relative_to(_ROOT).with_suffix("").parts) for path in files]
    return [name for name in terms if "\n@compiled" in _source(name)]


@cache
def _digest(module: str) -> str:
    """A fingerprint of a module, all that it imports of ours, and the classes it may be given."""
    modules = [module, *_with_classes()]
    for name in modules:  # the list grows as imports are found
        modules += [found for found in _imports(name) if found not in modules]
    return hashlib.sha256("".join(map(_source, modules)).encode()).hexdigest()[:10]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    return _cached(function)


def bare_kernel(function: Function) -> Function:
    """A `kernel` that, like `inner`, cannot allocate. It compiles several times faster."""
    return _cached(function, _nrt=False)


def _cached(function: Function, **options: bool) -> Function:
    # Numba watches only the kernel's own file, so an edit to what it calls would run stale.
    function.__qualname__ += f"_{_digest(function.__module__)}"
    dispatcher = njit(nogil=True, pipeline_class=Quick, **_OPTIONS, **options)(function)
    if dispatcher is not function:  # as it is under NUMBA_DISABLE_JIT
        with suppress(RuntimeError):  # no folder can be written, so each process compiles anew
            cache_on_disk(dispatcher)
    return dispatcher


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It counts no references, so it cannot allocate."""
    return njit(**_INNER_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """An `inner` function that is written out in its callers, so that their loops can vectorise."""
    return njit(**_INNER_OPTIONS, forceinline=True)(function)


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
