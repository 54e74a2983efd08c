"""exp and pow in plain arithmetic, good to 1e-12: a call to the C library would stop a loop vectorising."""

import math

import numpy as np

from .compiling import inlined

_LN2 = math.log(2.0)
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
# Adding this to a small number leaves its nearest integer in the lowest bits.
_ROUNDER = 1.5 * 2.0**52
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))


@inlined
def exp(x: float) -> float:
    x = min(max(x, -700.0), 700.0)
    shifted = x * (1 / _LN2) + _ROUNDER
    r = x - (shifted - _ROUNDER) * _LN2
    r2 = r * r
    r4 = r2 * r2
    low = 1 + r + r2 * (1 / 2 + r * (1 / 6))
    middle = 1 / 24 + r * (1 / 120) + r2 * (1 / 720 + r * (1 / 5040))
    high = 1 / 40320 + r * (1 / 362880) + r2 * (1 / 3628800)
    two_to_the_k = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
    return (low + r4 * (middle + r4 * high)) * two_to_the_k


@inlined
def _log(x: float) -> float:
    bits = np.float64(x).view(np.int64)
    k = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (k << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    s2 = s * s
    s4 = s2 * s2
    series = 1 + s2 * (1 / 3) + s4 * (1 / 5 + s2 * (1 / 7) + s4 * (1 / 9 + s2 * (1 / 11) + s4 * (1 / 13)))
    return 2 * s * series + (np.int64(k + _ROUNDER_BITS).view(np.float64) - _ROUNDER) * _LN2


@inlined
def power(base: float, exponent: float) -> float:
    """|base| ** exponent, for a positive exponent."""
    magnitude = abs(base)
    result = exp(exponent * _log(magnitude))
    return result if magnitude > 1e-100 else 0.0
