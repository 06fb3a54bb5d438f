"""A small problem, solved by Clarabel as a reference and compared with its closed form.

Minimise ½‖x - y‖² + Σ |x_{j+1} - x_j| with y = (1, 2, 6), subject to Σ x = 6. The constraint
lowers every entry by its multiplier, 1. The first two entries fuse, at 1.5 + ½ - 1, and the last
ends at 6 - 1 - 1. So x = (1, 1, 4), and the value is 5.5.
"""

import cvxpy as cp

import cvxpen


def main() -> None:
    x = cp.Variable(3, name="x")
    total = cp.sum(x) == 6
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x - [1, 2, 6]) / 2 + cp.tv(x)), [total])
    for solver in "conic", "fast":
        solution = cvxpen.solve(problem, solver=solver, tol=1e-9)
        print(f"{solution.solver}: x = {x.value.round(6)}, value {solution.value:.6f}")
        print(f"  multiplier {total.dual_value:.6f}; {solution.certificate}")


if __name__ == "__main__":
    main()
