"""The kinds of problem that have a specialised solver, in order of preference."""

from collections.abc import Callable, Iterator

from cvxpen.compiler.auxiliaries import lower_auxiliaries
from cvxpen.compiler.composite.program import CompositeProgram
from cvxpen.compiler.program import Program
from cvxpen.compiler.reading import Reading
from cvxpen.compiler.separable.program import SeparableProgram
from cvxpen.dsl.convex import Norm
from cvxpen.dsl.private import LogDet


def lowerings(reading: Reading) -> Iterator[Callable[[Reading], Program | None]]:
    """Those worth trying. The rarer ones are imported only for a problem that may be their kind.

    Each gives a program, or None if the problem is not its kind after all, or raises
    UnsupportedError with the term in its way. None of them may change the reading.
    """
    atoms = [term.atom for term in reading.objective.terms if term.kind == "atom"]
    if any(isinstance(atom, LogDet) for atom in atoms):
        from cvxpen.compiler.log_det.program import lower_log_det

        yield lower_log_det
    if any(isinstance(atom, Norm) for atom in atoms):
        from cvxpen.compiler.pairs.hierarchy import lower_hierarchy
        from cvxpen.compiler.pairs.latent import lower_blocks

        yield from (lower_hierarchy, lower_blocks)
    if any(unknown.variable.ndim == 2 for unknown in reading.unknowns):
        from cvxpen.compiler.pairs.typed import lower_typed_hierarchy

        yield lower_typed_hierarchy
    yield from (lower_auxiliaries, SeparableProgram, CompositeProgram)
