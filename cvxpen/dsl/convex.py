"""What CVXPY asks of every atom, answered once for the two kinds that ours are."""

from cvxpen.dsl.private import Atom


class Convex(Atom):
    """A convex scalar function, of no known sign and monotone in no argument."""

    def shape_from_args(self) -> tuple[int, ...]:
        return ()

    def sign_from_args(self) -> tuple[bool, bool]:
        return False, False

    def is_atom_convex(self) -> bool:
        return True

    def is_atom_concave(self) -> bool:
        return False

    def is_incr(self, idx: int) -> bool:
        return False

    def is_decr(self, idx: int) -> bool:
        return False


class Norm(Convex):
    """Never negative, and growing with the size of each entry."""

    def sign_from_args(self) -> tuple[bool, bool]:
        return True, False

    def is_incr(self, idx: int) -> bool:
        return self.args[idx].is_nonneg()

    def is_decr(self, idx: int) -> bool:
        return self.args[idx].is_nonpos()
