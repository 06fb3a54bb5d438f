"""Benchmark cases. Every module here defines ``CASES``, and is found by listing the folder."""
