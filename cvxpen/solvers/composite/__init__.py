"""Solvers for a smooth loss plus functions that have a prox.

`path` replaces the loss by its quadratic model on a working set, and hands that to an algorithm:
`pivoting`, `proximal_gradient`, `splitting` or `interior`.
"""
