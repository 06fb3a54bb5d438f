"""exp and log in plain arithmetic. A loop over them vectorises, where one over libm's cannot."""

import math

import numpy as np

from cvxpen.terms.compiled import inlined

_LOG_2 = math.log(2)
_EXPM1 = np.array([1 / math.factorial(k) for k in range(2, 14)])
_ATANH = 2 / np.arange(1, 25, 2)


@inlined
def small_expm1(x: float) -> float:
    """exp x - 1, for |x| <= 0.35."""
    return x + x * x * _series(x, _EXPM1)


@inlined
def exp(x: float) -> float:
    """exp x, as accurate as x itself. It is 0 below -708, and infinite above 709."""
    power = np.rint(x * (1 / _LOG_2)) if abs(x) <= 709 else 0.0
    value = (1 + small_expm1(x - power * _LOG_2)) * _power_of_two(np.int32(power))
    return 0.0 if x < -708 else math.inf if x > 709 else value


@inlined
def log(x: float) -> float:
    """log x, for x between 1e-307 and 1e307."""
    return _logarithm(x, x - 1)


@inlined
def log1p(x: float) -> float:
    """log(1 + x), for a finite x >= 0."""
    return _logarithm(1 + x, x)


@inlined
def _logarithm(x: float, excess: float) -> float:
    """log x, given x - 1 as well."""
    power = (np.float64(x * math.sqrt(2)).view(np.int64) >> 52) - 1023
    near = x * _power_of_two(-power) - 1 if power else excess
    ratio = near / (2 + near)
    return ratio * _series(ratio * ratio, _ATANH) + np.int32(power) * _LOG_2


@inlined
def _series(x: float, c: np.ndarray) -> float:
    """Σ c_k x^k over twelve terms. A loop here could keep its caller's from vectorising."""
    low = c[0] + x * (c[1] + x * (c[2] + x * c[3]))
    middle = c[4] + x * (c[5] + x * (c[6] + x * c[7]))
    high = c[8] + x * (c[9] + x * (c[10] + x * c[11]))
    fourth = x * x * x * x
    return low + fourth * (middle + fourth * high)


@inlined
def _power_of_two(power: np.signedinteger) -> float:
    return np.int64((power + 1023) << 52).view(np.float64)
