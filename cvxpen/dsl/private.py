"""Everything that cvxpen needs of CVXPY and that CVXPY does not promise to keep."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms import EXP_ATOMS, PSD_ATOMS, SOC_ATOMS
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.wraps import Wrap
from cvxpy.atoms.atom import Atom
from cvxpy.constraints import Equality, Inequality, NonNeg
from cvxpy.lin_ops.lin_utils import ID_COUNTER
from cvxpy.problems.problem import SolverStats
from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS
from cvxpy.reductions.dcp2cone.dcp2cone import Dcp2Cone
from cvxpy.reductions.solution import Solution
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import dims_to_solver_cones

from cvxpen.terms.vectors import Array, Indices

__all__ = ["AffAtom", "Atom", "Equality", "Inequality", "NonNeg", "Wrap"]

# Whether a public name is a class or a function changes between versions, so samples are used.
_v, _m = cp.Variable(2), cp.Variable((2, 2))


def _class_of(sample: Any) -> Any:
    return type(sample)


Add, Negate, Divide = _class_of(_v + _v), _class_of(-_v), _class_of(_v / 2)
Multiply, MatMul = _class_of(cp.multiply(2, _v)), _class_of(np.eye(2) @ _v)
Sum, Trace, FancyIndex = _class_of(cp.sum(_v)), _class_of(cp.trace(_m)), _class_of(_v[[0]])
Abs, Norm1, NormInf = _class_of(cp.abs(_v)), _class_of(cp.norm1(_v)), _class_of(cp.norm_inf(_v))
Pnorm, Power = _class_of(cp.pnorm(_v, 2, approx=False)), _class_of(cp.power(_v, 2, approx=False))
QuadOverLin, QuadForm = _class_of(cp.sum_squares(_v)), _class_of(cp.quad_form(_v, np.eye(2)))
Maximum, Minimum = _class_of(cp.maximum(_v, 0)), _class_of(cp.minimum(_v, 0))
Logistic, Broadcast = _class_of(cp.logistic(_v)), _class_of(cp.broadcast_to(_v, (2, 2)))
Exp, Huber = _class_of(cp.exp(_v)), _class_of(cp.huber(_v))
LogSumExp = _class_of(cp.log_sum_exp(_v))
Dotsort, SumLargest = _class_of(cp.dotsort(_v, [1, 2])), _class_of(cp.sum_largest(_v, 1))
NormNuc, SigmaMax = _class_of(cp.normNuc(_m)), _class_of(cp.sigma_max(_m))
Max, LogDet = _class_of(cp.max(_v)), _class_of(cp.log_det(_m))
SEMIDEFINITE: Any = (cp.PSD, *PSD_ATOMS)  # what expands into a semidefinite cone

# Atoms that leave real entries as they are, that pick among them, and that set them in new places.
UNCHANGING = (Wrap, _class_of(cp.conj(_v)), _class_of(cp.real(_v)))
_picking = _v[:1], _v[[0]], _m.T, cp.vec(_m, order="F"), cp.diag(_m), cp.upper_tri(_m)
PICKING: Any = tuple(map(type, (*_picking, cp.promote(_v[0], (2,)), cp.broadcast_to(_v, (2, 2)))))
PLACING: Any = tuple(
    map(type, (cp.hstack([_v]), cp.vstack([_v]), cp.concatenate([_v]), cp.diag(_v)))
)

Expansion = tuple[cp.Expression, list[cp.Constraint]]


def register_atom(
    cls: type,
    expand: Callable[..., Expansion],
    second_order: bool = False,
    exponential: bool = False,
) -> None:
    """Teach CVXPY's conic route an atom: `expand(atom, *args)` gives an affine form and cones."""
    CANON_METHODS[cls] = lambda atom, args, solver_context=None: expand(atom, *args)
    if second_order:
        SOC_ATOMS.append(cls)
    if exponential:
        EXP_ATOMS.append(cls)


def in_cones(expression: cp.Expression) -> Expansion:
    """CVXPY's own expansion of an expression into an affine form and cones."""
    return Dcp2Cone().canonicalize_tree(expression, False)


def apply(atom: Atom, arguments: list[Any]) -> Any:
    """An atom's value at these arguments."""
    if isinstance(atom, FancyIndex):
        # Its key is the caller's own array, which may have been reused since.
        argument = arguments[0].toarray() if sp.issparse(arguments[0]) else arguments[0]
        return np.ravel(argument, order="F")[atom._select_mat]
    return atom.numeric(arguments)


def jacobians(atom: AffAtom, arguments: list[Any]) -> list[sp.csr_array]:
    """The matrix of an affine atom in each argument, between entries flattened in C order."""

    def c_order(shape: tuple[int, ...]) -> Indices:
        return np.arange(int(np.prod(shape))).reshape(shape, order="F").ravel()

    matrices = (
        sp.csr_array(np.atleast_2d(m) if np.isscalar(m) else m.T) for m in atom._grad(arguments)
    )
    return [m[c_order(atom.shape)][:, c_order(a.shape)] for m, a in zip(matrices, atom.args)]


@contextmanager
def holding(values: Mapping[Any, Any]) -> Iterator[None]:
    """Give variables and parameters these values for a while, unchecked. None is no leaf."""
    before = {leaf: leaf._value for leaf in values if leaf is not None}
    try:
        for leaf in before:
            leaf.save_value(np.reshape(values[leaf], leaf.shape))
        yield
    finally:
        for leaf, value in before.items():
            leaf._value = value


def next_id(least: int = 0) -> int:
    """The id that CVXPY's next variable or constraint gets, after raising it to `least`."""
    if ID_COUNTER.count < least:
        ID_COUNTER.count = least
    return ID_COUNTER.count


def write_back(
    problem: cp.Problem,
    status: str,
    value: float,
    primal: Mapping[int, Array],
    duals: Mapping[int, Any],
    statistics: Mapping[str, Any],
) -> None:
    """What `Problem.unpack` does, but with no stale duals and no second look at the objective."""
    for variable in problem.variables():
        variable.save_value(primal.get(variable.id))
    for constraint in problem.constraints:
        if constraint.id in duals:
            constraint.save_dual_value(duals[constraint.id])
        else:
            for multiplier in constraint.dual_variables:
                multiplier.save_value(None)
    problem._status, problem._value = status, value
    problem._solution = Solution(status, value, dict(primal), dict(duals), {})
    problem._solver_stats = SolverStats(**statistics)


class ConeData:
    """A problem as: minimise x'Px/2 + q'x subject to b - Ax in a product of cones."""

    def __init__(self, problem: cp.Problem) -> None:
        # Compiling afresh leaves no copy of the data in the problem's cache.
        problem = cp.Problem(problem.objective, problem.constraints)
        data, self._chain, self._inverse = problem.get_problem_data(
            cp.CLARABEL, ignore_dpp=True, solver_opts={}
        )
        self.A, self.b, self.q, self.dims = data["A"], data["b"], data["c"], data["dims"]
        self.P = data.get("P", sp.csc_array((len(self.q), len(self.q))))

    def clarabel_cones(self) -> list[Any]:
        """The cones as Clarabel takes them."""
        return dims_to_solver_cones(self.dims)

    def invert(self, x: Array, z: Array) -> tuple[dict[int, Array], dict[int, Any]]:
        """The values of the problem's own variables and multipliers, by id."""
        raw = SimpleNamespace(status="Solved", x=x, z=z, obj_val=0.0, solve_time=0.0, iterations=0)
        solution = self._chain.invert(raw, self._inverse)
        return solution.primal_vars, solution.dual_vars
