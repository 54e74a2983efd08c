"""The adaptive time series compensator of Chae, Kazemibidokhti and Ricles, with OpenFresco's settings."""

from collections.abc import Sequence

import numpy as np

from ...emulators.compiling import Array, inlined
from .filters import COEFFICIENTS, MEMORY, butterworth, clip, differentiate, low_pass
from .layout import DT, OWN

_CUTOFF = 20.0
_ROWS = 64  # in a window of one second
_THRESHOLD = 0.254e-3
_LARGEST_CHANGE = (0.2, 0.005, 0.0001)
_LOWEST, _HIGHEST = (0.9, 0.0, 0.0), (1.1, 0.06, 0.0032)
# One tone makes displacement and acceleration proportional; this keeps such a fit where it was.
_RIDGE = 1e-6

WEIGHTS, LOWEST, HIGHEST, TARGET, MEASURED, STRIDE = range(OWN, OWN + 18, 3)
SAMPLES, FILTER = STRIDE + 1, STRIDE + 2
COMMAND_MEMORY = FILTER + COEFFICIENTS
MEASURED_MEMORY = COMMAND_MEMORY + MEMORY
WINDOW = MEASURED_MEMORY + MEMORY


def new_row(dt: float, weights: Sequence[float]) -> Array:
    row = np.zeros(WINDOW + 4 * _ROWS)
    row[WEIGHTS:LOWEST] = weights
    row[LOWEST:HIGHEST] = np.minimum(_LOWEST, weights)
    row[HIGHEST:TARGET] = np.maximum(_HIGHEST, weights)
    row[STRIDE] = max(round(1 / (_ROWS * dt)), 1)
    row[FILTER:COMMAND_MEMORY] = butterworth(_CUTOFF, dt)
    return row


@inlined
def command(row: Array, target: float) -> float:
    differentiate(row, TARGET, 2, target, 0.0, 1 / row[DT])
    return row[WEIGHTS] * target + row[WEIGHTS + 1] * row[TARGET + 1] + row[WEIGHTS + 2] * row[TARGET + 2]


@inlined
def learn(row: Array, sent: float, displacement: float) -> None:
    sent = low_pass(row, FILTER, COMMAND_MEMORY, sent)
    differentiate(row, MEASURED, 2, low_pass(row, FILTER, MEASURED_MEMORY, displacement), 0.0, 1 / row[DT])
    row[SAMPLES] += 1
    count, rest = divmod(int(row[SAMPLES]), int(row[STRIDE]))
    if rest == 0:
        at = WINDOW + 4 * (count % _ROWS)
        row[at], row[at + 1], row[at + 2] = row[MEASURED], row[MEASURED + 1], row[MEASURED + 2]
        row[at + 3] = sent
        if count >= _ROWS:
            _refit(row)


@inlined
def _refit(row: Array) -> None:
    """Least squares of past commands on past measured motion, by Cramer's rule."""
    xx = xv = xa = vv = va = aa = xe = ve = ae = peak = 0.0
    for at in range(WINDOW, WINDOW + 4 * _ROWS, 4):
        x, v, a = row[at], row[at + 1], row[at + 2]
        error = row[at + 3] - row[WEIGHTS] * x - row[WEIGHTS + 1] * v - row[WEIGHTS + 2] * a
        xx, xv, xa, vv, va, aa = xx + x * x, xv + x * v, xa + x * a, vv + v * v, va + v * a, aa + a * a
        xe, ve, ae, peak = xe + x * error, ve + v * error, ae + a * error, max(peak, abs(x))
    xx, vv, aa = xx * (1 + _RIDGE), vv * (1 + _RIDGE), aa * (1 + _RIDGE)
    c00, c01, c02 = vv * aa - va * va, xa * va - xv * aa, xv * va - xa * vv
    c11, c12, c22 = xx * aa - xa * xa, xv * xa - xx * va, xx * vv - xv * xv
    determinant = xx * c00 + xv * c01 + xa * c02
    if not (peak > _THRESHOLD and determinant > 0 and np.isfinite(xe)):
        return
    changes = (c00 * xe + c01 * ve + c02 * ae, c01 * xe + c11 * ve + c12 * ae, c02 * xe + c12 * ve + c22 * ae)
    for term in range(3):
        change = clip(changes[term] / determinant, -_LARGEST_CHANGE[term], _LARGEST_CHANGE[term])
        row[WEIGHTS + term] = clip(row[WEIGHTS + term] + change, row[LOWEST + term], row[HIGHEST + term])
