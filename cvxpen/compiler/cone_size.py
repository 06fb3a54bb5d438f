"""What a problem would take as cones, found from its tree before anything is expanded."""

import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import cvxpy as cp
import scipy.sparse as sp

from cvxpen.dsl import private
from cvxpen.dsl.atoms import Product
from cvxpen.dsl.custom import Penalised
from cvxpen.dsl.trees import nodes

_BYTES_PER_ENTRY = 250  # CVXPY's copies of the data, the solver's, and its factorisation
_BYTES_PER_BLOCK_ENTRY = 19
_LARGEST_ORDER = 24  # of a semidefinite cone for which Clarabel is about as quick as SCS


class ConeSize(NamedTuple):
    """The non-zeros of the cone program, and the order of each semidefinite cone."""

    entries: int
    orders: list[int]

    def bytes_for(self, solver: str) -> int:
        """Clarabel holds a dense block for each pair of entries of a semidefinite cone."""
        blocks = sum((m * (m + 1) // 2) ** 2 for m in self.orders) if solver == "Clarabel" else 0
        return _BYTES_PER_ENTRY * self.entries + _BYTES_PER_BLOCK_ENTRY * blocks

    def solvers(self) -> list[str]:
        """The solvers that fit in memory, the likely quicker first."""
        names = ["SCS", "Clarabel"] if self.prefers_scs else ["Clarabel"]
        return [name for name in names if self.bytes_for(name) <= machine_memory()]

    @property
    def prefers_scs(self) -> bool:
        return max(self.orders, default=0) > _LARGEST_ORDER

    @property
    def splitting_budget(self) -> int | None:
        """Iterations of splitting that take a few times as long as Clarabel would."""
        return None if self.prefers_scs else 1000 + self.entries // 20

    def refusal(self) -> MemoryError:
        """The error for a problem that no conic solver has room for."""
        cones = f" and a semidefinite cone of order {max(self.orders):,}" if self.orders else ""
        return MemoryError(
            f"As a cone program this problem has about {self.entries:,} non-zeros{cones}, and "
            f"needs about {self.bytes_for('SCS') / 1e9:,.1f} GB, but this machine has "
            f"{machine_memory() / 1e9:,.1f} GB. The fast solvers need no such copy: use "
            'solver="auto", and if cvxpen.explain names a term in their way, rewrite it or give '
            "its prox with cvxpen.Penalty. Otherwise use fewer rows or columns."
        )


def measure(problem: cp.Problem) -> ConeSize:
    """An estimate that reads only shapes and counts of non-zeros."""
    everything = list(nodes(problem.objective, *problem.constraints))
    for node in [node for node in everything if isinstance(node, Penalised)]:
        everything += nodes(node.formula)
    orders = [order for node in everything if (order := _order(node))]
    return ConeSize(sum(map(_entries, everything)) + 4 * sum(m * m for m in orders), orders)


def machine_memory() -> float:
    """The bytes of physical memory, or of this container's share."""
    limits = [math.inf]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    share = Path("/sys/fs/cgroup/memory.max")
    if os.access(share, os.R_OK) and (text := share.read_text().strip()).isdigit():
        limits.append(int(text))
    return min(limits)


def _entries(node: Any) -> int:
    if isinstance(node, Product):
        return node.matrix.entries * (node.size // node.shape[0])
    if isinstance(node, private.MatMul) and not isinstance(node, private.Multiply):
        left, right = node.args
        data = left if left.is_constant() else right
        return node.size * left.shape[-1] * _stored(data) // max(data.size, 1)
    if isinstance(node, private.QuadForm):
        return _stored(node.args[1])
    if isinstance(node, private.Dotsort):
        return 4 * node.args[0].size * node.args[1].size
    curved = isinstance(node, private.Atom) and not isinstance(node, private.AffAtom)
    return 4 * node.args[0].size if curved or isinstance(node, cp.Constraint) else 0


def _stored(data: cp.Expression) -> int:
    while isinstance(data, private.AffAtom) and len(data.args) == 1 and data.size > 1:
        data = data.args[0]  # a transpose or a change of sign
    value = data.value if isinstance(data, cp.Constant) else None
    return value.nnz if sp.issparse(value) else data.size  # type: ignore[union-attr]


def _order(node: Any) -> int:
    if isinstance(node, cp.Variable):
        return node.shape[-1] if node.attributes["PSD"] or node.attributes["NSD"] else 0
    if not isinstance(node, private.SEMIDEFINITE) or node.args[0].ndim < 2:
        return 0
    bordered = isinstance(node, private.LogDet | private.NormNuc | private.SigmaMax)
    return sum(node.args[0].shape) if bordered else node.args[0].shape[-1]
