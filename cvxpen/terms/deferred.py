"""Everything that cvxpen needs of Numba and that Numba does not promise to keep.

All of it serves to shorten the first compilation, and the start of every later process.
"""

from typing import Any

from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags
from numba.core.runtime import rtsys

from cvxpen.terms.garbage import uncollected


class _Unoptimised(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()  # what callers link in
        for module, linkage in (
            (self._shared_module, "linkonce_odr"),
            (self._final_module, "available_externally"),
        ):
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = linkage


class _QuickFlags(Flags):
    """Typing compares the flags at each overload that it tries, which Numba does slowly."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _QuickFlags) and self._values == other._values

    def __hash__(self) -> int:
        return len(self._values)


class Quick(Compiler):
    """A pipeline that does not stop to collect garbage, of which compiling makes little."""

    def compile_extra(self, function: Any) -> Any:
        self.state.flags = _QuickFlags(self.state.flags)
        with uncollected():
            return super().compile_extra(function)


class Deferring(Quick):
    """A pipeline for functions that are only ever linked into their callers.

    Numba would optimise each again for every level above it, and make machine code that never runs.
    """

    def __init__(self, typing: Any, target: Any, library: Any, *arguments: Any) -> None:
        super().__init__(typing, target, _Unoptimised(target.codegen(), "inner"), *arguments)


class _LoadOnly(FunctionCache):
    def load_overload(self, signature: Any, target: Any) -> Any:
        # Numba would first import all that it can compile, but machine code needs only the runtime.
        rtsys.initialize(target)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target)


def cache_on_disk(dispatcher: Any) -> None:
    """What ``cache=True`` does. It raises RuntimeError if no folder can be written."""
    dispatcher._cache = _LoadOnly(dispatcher.py_func)
