"""The default compensator."""

import math
from typing import Any

import numpy as np

from ...emulators.compiling import Array, inlined
from .filters import differentiate
from .layout import OWN

ORDER = 4
PACE = 40.0

POLE, SCALE, WEIGHTS = range(OWN, OWN + 3)
TARGET = WEIGHTS + ORDER + 1


def chain_settings(smoothing: float, dt: float) -> tuple[float, float]:
    return math.exp(-dt / smoothing), 1 / (PACE * dt)


def new_row(dt: float, known: dict[str, Any]) -> Array:
    row = np.zeros(TARGET + ORDER + 1)
    row[POLE], row[SCALE] = chain_settings(known["smoothing"], dt)
    row[WEIGHTS:TARGET] = known["weights"]
    return row


def learnt(row: Array) -> dict[str, Any]:
    return {"weights": row[WEIGHTS:TARGET].tolist()}


@inlined
def command(row: Array, target: float) -> float:
    differentiate(row, TARGET, ORDER, target, row[POLE], row[SCALE])
    total = 0.0
    for term in range(ORDER + 1):
        total += row[WEIGHTS + term] * row[TARGET + term]
    return total


@inlined
def learn(row: Array, sent: float, displacement: float, force: float) -> None:
    pass
