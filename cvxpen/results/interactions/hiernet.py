"""hierNet's model, and its fit."""

from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxpen.certificates.certificate import Certificate
from cvxpen.compiler.interface import candidate_values
from cvxpen.compiler.program import Entries, Solution
from cvxpen.dsl.atoms import Product
from cvxpen.dsl.pairs import FlatProduct, HierarchyNorm
from cvxpen.errors import warn
from cvxpen.results.criteria import Evidence
from cvxpen.results.interactions.fit import Conditions, InteractionFit, Polynomial
from cvxpen.results.interactions.model import InteractionModel, Observations
from cvxpen.results.outcome import outcome_of
from cvxpen.results.path import Path
from cvxpen.solvers.settings import Settings
from cvxpen.terms.pairs.hierarchy import HierarchyFeatures, Products, row_norms
from cvxpen.terms.pairs.numbering import Pairs
from cvxpen.terms.vectors import Array, Indices

_NEGLIGIBLE = 1e-6  # a main effect this small beside its row of Θ is zero but for the tolerance


@dataclass(frozen=True, eq=False, repr=False)
class HiernetFit(InteractionFit):
    """An `InteractionFit` that also has hierNet's own unknowns, and checks its hierarchy."""

    _theta: Entries
    _strong: bool

    @property
    def beta(self) -> Array:
        """β, the standardised main effects."""
        return self.standardized.coef

    @property
    def theta(self) -> sp.csr_array:
        """Θ. The standardised coefficient of a pair is (Θ_jk + Θ_kj) / 2."""
        (places, values), p = self._theta, len(self._setting.scaling.means)
        return sp.csr_array((values, np.divmod(places, p)), (p, p))

    @property
    def hierarchy_violations(self) -> list[tuple[str, str]]:
        """The products that lack a main effect (strong), or that lack both (weak)."""
        (first, second, values), names = self._polynomial, self._setting.scaling.names
        paired, (places, entries) = first >= 0, self._theta
        beta = np.bincount(second[~paired] + 1, values[~paired], len(names) + 1)[1:]
        rows = np.bincount(places // len(names), np.abs(entries), len(names))
        absent, j, k = np.abs(beta) <= _NEGLIGIBLE * rows, first[paired], second[paired]
        broken = absent[j] | absent[k] if self._strong else absent[j] & absent[k]
        return [(names[a], names[b]) for a, b in zip(j[broken], k[broken])]

    @property
    def hierarchy_holds(self) -> bool:
        """Whether every product has the main effects that it should. Designed data can break it."""
        return not self.hierarchy_violations


class HiernetModel(InteractionModel):
    """The problem that `hiernet` describes."""

    method = "hiernet"

    def __init__(
        self, data: Observations, strong: bool, diagonal: bool, lam: float | None = None
    ) -> None:
        scaling, self._variates = data.standardised(max(data.n - 1, 1))
        p, Z = self._variates.p, Products(self._variates, diagonal)
        self._beta = beta = cp.Variable(p, name="beta")
        self._theta = theta = cp.Variable((p, p), name="Theta", symmetric=strong)
        effects = Product(beta, Z.mains, "S") + FlatProduct(theta, Z, "(W * Z)")
        self._terms = p * (p + 1) // 2 + p * diagonal
        self._form, again = (
            Z.hierarchy(strong),
            partial(HiernetModel, strong=strong, diagonal=diagonal),
        )
        super().__init__(data, scaling, effects, HierarchyNorm(beta, theta), lam, again)

    def certify(
        self, beta: Any, theta: Any, b0: Any, lam: float | None = None, tol: float = 1e-6
    ) -> Certificate:
        """Judge anyone's β, Θ and b0, on the standardised scale, as an answer at `lam`."""
        values = candidate_values(
            self.problem, {self._beta: beta, self._theta: theta, self._b0: b0}
        )
        return self._compile("auto").program.certify(values, self._read_lam(lam), Settings(tol))

    def _evidence(self, path: Path[InteractionFit]) -> Evidence:
        # The lasso's columns are dependent, so it is their rank that counts and not their number.
        evidence, fits = super()._evidence(path), cast(Path[HiernetFit], path)
        features = HierarchyFeatures(self._variates, self._form, np.ones(2), intercept=True)
        ranks = [1 + features.rank(fit.beta, fit.theta.tocoo()) for fit in fits]
        terms = [len(fit.selected) + fit.standardized.interaction_coef.nnz for fit in fits]
        df, n, count = np.array(ranks, float), evidence.rows, self._terms
        return Evidence(evidence.deviance, df, np.array(terms), n, count, count >= n - 1)

    def _single_conditions(self, fit: HiernetFit, pulls: Array) -> Conditions:
        p, beta, theta = self._variates.p, np.abs(fit.beta), fit.theta
        # Up to the size of its row of Θ, a main effect costs nothing more.
        carried = (beta > 0) & (beta <= (1 + _NEGLIGIBLE) * row_norms(theta.tocoo()))
        mains = Conditions(np.arange(p), np.full(p, -1), beta, pulls[:p], carried)
        if not self._form.square_share:
            return mains
        sizes, pulls = np.abs(theta.diagonal()), pulls[p:].reshape(p, 2).max(axis=1)
        squares = mains.first, mains.first, sizes, pulls, np.zeros(p, bool)
        return Conditions(*map(np.append, mains, squares))

    def _pairs_in(self, fit: HiernetFit, pairs: Pairs) -> tuple[Indices, Array]:
        edges = fit._edges()
        return pairs.in_triangle(*np.array(edges.coords, np.intp)), np.abs(edges.data)

    def _read(self, solution: Solution, lam: float, b0: float) -> HiernetFit:
        beta, theta = solution.primal[self._beta.id], solution.primal[self._theta.id]
        j, k = np.divmod(theta.positions, self._variates.p)
        products = theta.values * np.where(j == k, 1.0, 0.5)
        constant = b0 - products @ self._variates.moments(j, k)[0]
        polynomial = Polynomial.of(
            np.concatenate([[-1], np.full_like(beta.positions, -1), j]),
            np.concatenate([[-1], beta.positions, k]),
            np.concatenate([[constant], beta.values, products]),
        )
        outcome = outcome_of(solution, lam)
        fit = HiernetFit(*outcome, b0, polynomial, self._setting, theta, self._form.strong)
        if broken := fit.hierarchy_violations:
            kind = "strong" if self._form.strong else "weak"
            warn(
                f"The {kind} hierarchy does not hold: the product "
                f"of {broken[0][0]!r} and {broken[0][1]!r} is in while a main effect that it needs "
                "is zero, as happens with designed or discrete data. See fit.hierarchy_violations."
            )
        return fit
