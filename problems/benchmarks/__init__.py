"""Time cvxpen beside other packages: ``python -m problems.benchmarks --help``.

Everyone gets the same data and lam grid. cvxpen is timed over its whole public call, from a
C-ordered array to certified results. A peer runs in its own process and is timed over its fitting
call alone, on data already in the layout that it prefers, with its early path stops off. It is
reported at its default tolerance, and at equal accuracy: the loosest tolerance, to half a power of
ten, that brings every objective within 1e-6 (relative) of the best known.

To add a case, put a module in ``cases/`` that defines ``CASES``, a list of ``case.Case``.
``cases/plain.py`` is a short example; ``cases/linear.py`` has paths.

To add a peer, put a driver ``<name>.py`` or ``<name>.R`` in ``peers/``, and give that name in the
case's ``peers``. A driver imports its package at the top, and defines:

    PACKAGE              the package whose version is reported
    TOLERANCE            the package's default tolerance; leave it out if there is none
    prepare(data)        optional, untimed: the case's inputs, converted for the package
    fit(data, tol)       the timed call
    read(result, data)   untimed: the answer, as named arrays for the case's ``objective``

Inputs and answers hold arrays, sparse matrices and whatever JSON can, nested freely. Indices count
from 0 in R too. ``data`` also holds ``threads``. A path's answer is ``coefs`` and ``intercepts``,
with lam along the first axis and responses or classes, if any, along the last.
"""
