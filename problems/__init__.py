"""Runnable worked problems and benchmarks."""
