"""Proofs that a point is optimal. Nothing here imports a solver."""
