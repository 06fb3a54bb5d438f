"""Penalised statistical models: declared in CVXPY, solved fast, certified optimal."""

from importlib import import_module
from typing import TYPE_CHECKING

from cvxpen.certificates.certificate import Certificate
from cvxpen.compiler.check_penalty import PenaltyCheck, check_penalty
from cvxpen.compiler.cross_check import CrossCheck, cross_check
from cvxpen.compiler.interface import certify, explain, solve, solve_path
from cvxpen.compiler.program import Solution
from cvxpen.dsl.custom import Penalty
from cvxpen.errors import (
    CompilerWarning,
    ConvergenceWarning,
    NoOptimumError,
    NotConvexError,
    UnsupportedError,
)
from cvxpen.methods.cooperative import cooperative
from cvxpen.methods.covariance_lasso import covariance_lasso
from cvxpen.methods.elastic_net import elastic_net, grouping_bound, lasso
from cvxpen.methods.group_lasso import group_lasso, overlapping_group_lasso, sparse_group_lasso
from cvxpen.methods.regression import regression
from cvxpen.results.cooperative import CooperativeFit
from cvxpen.results.cross_validation import CrossValidation
from cvxpen.results.fit import Fit
from cvxpen.results.model import Model
from cvxpen.results.path import Path
from cvxpen.results.table import Table

if TYPE_CHECKING:
    from cvxpen.methods.glinternet import glinternet
    from cvxpen.methods.graphical_lasso import graphical_lasso
    from cvxpen.methods.hiernet import hiernet
    from cvxpen.methods.pretrained_lasso import pretrained_lasso
    from cvxpen.methods.unilasso import unilasso, unireg
    from cvxpen.results.graphical.fit import GraphicalFit
    from cvxpen.results.graphical.model import GraphicalModel
else:
    # These bring kernels and parts of SciPy that other methods never use, so they load on request.
    _HOMES = {
        "glinternet": "methods.glinternet",
        "graphical_lasso": "methods.graphical_lasso",
        "hiernet": "methods.hiernet",
        "pretrained_lasso": "methods.pretrained_lasso",
        "unilasso": "methods.unilasso",
        "unireg": "methods.unilasso",
        "GraphicalFit": "results.graphical.fit",
        "GraphicalModel": "results.graphical.model",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return sorted({*globals(), *_HOMES})


__all__ = [
    "Certificate",
    "CompilerWarning",
    "ConvergenceWarning",
    "CooperativeFit",
    "CrossCheck",
    "CrossValidation",
    "Fit",
    "GraphicalFit",
    "GraphicalModel",
    "Model",
    "NoOptimumError",
    "NotConvexError",
    "Path",
    "Penalty",
    "PenaltyCheck",
    "Solution",
    "Table",
    "UnsupportedError",
    "certify",
    "check_penalty",
    "cooperative",
    "covariance_lasso",
    "cross_check",
    "elastic_net",
    "explain",
    "glinternet",
    "graphical_lasso",
    "group_lasso",
    "grouping_bound",
    "hiernet",
    "lasso",
    "overlapping_group_lasso",
    "pretrained_lasso",
    "regression",
    "solve",
    "solve_path",
    "sparse_group_lasso",
    "unilasso",
    "unireg",
]
