"""exp and log1p in plain arithmetic. A loop over them vectorises, where one over libm's cannot."""

import math

import numpy as np

from cvxpen.terms.compiled import inlined

_LOG_2 = math.log(2)
_EXPM1 = np.array([1 / math.factorial(k) for k in range(13, 0, -1)])
_ATANH = 2 / np.arange(19, 0, -2)


@inlined
def small_expm1(x: float) -> float:
    """exp x - 1, for |x| <= 0.35."""
    total = 0.0
    for k in range(len(_EXPM1)):
        total = total * x + _EXPM1[k]
    return total * x


@inlined
def exp(x: float) -> float:
    """exp x, as accurate as x itself. It is 0 below -708, and infinite above 709."""
    power = np.rint(x * (1 / _LOG_2)) if abs(x) <= 709 else 0.0
    value = (1 + small_expm1(x - power * _LOG_2)) * _power_of_two(np.int32(power))
    return 0.0 if x < -708 else math.inf if x > 709 else value


@inlined
def log1p(x: float) -> float:
    """log(1 + x), for a finite x >= 0."""
    power = (np.float64((1 + x) * math.sqrt(2)).view(np.int64) >> 52) - 1023
    near = (1 + x) * _power_of_two(-power) - 1 if power else x
    ratio, total = near / (2 + near), 0.0
    for k in range(len(_ATANH)):
        total = total * (ratio * ratio) + _ATANH[k]
    return total * ratio + np.int32(power) * _LOG_2


@inlined
def _power_of_two(power: np.signedinteger) -> float:
    return np.int64((power + 1023) << 52).view(np.float64)
