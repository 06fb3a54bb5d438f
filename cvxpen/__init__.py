"""Penalised statistical models: declared in CVXPY, solved fast, certified optimal."""

from cvxpen.certificates.certificate import Certificate
from cvxpen.errors import CompilerWarning, ConvergenceWarning, NoOptimumError, UnsupportedError

__all__ = [
    "Certificate",
    "CompilerWarning",
    "ConvergenceWarning",
    "NoOptimumError",
    "UnsupportedError",
]
