"""The parts from which an automatic twin is put together, with priors scaled to what was measured."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...emulators.compiling import Array
from .evidence import Evidence
from .model import Table

# How each parameter changes when a law's force is multiplied.
FORCE_POWERS: dict[str, int] = dict.fromkeys(("k", "k1", "preload", "c"), 1)
FORCE_POWERS |= dict.fromkeys(("delta_nu", "delta_eta", "pinching_rate", "pinching_widening"), -1)


class Scales(NamedTuple):
    """The largest values seen along one direction."""

    stroke: float
    speed: float
    force: float
    energy: float

    @classmethod
    def of(cls, evidence: Evidence, directions: Array, index: int) -> Scales:
        along, dual = directions[index], np.linalg.pinv(directions)[:, index]
        stroke, speed, force = (
            float(np.abs(signal @ weights).max())
            for signal, weights in zip(evidence.whole, (along, along, dual), strict=True)
        )
        work = max(np.trapezoid(each.force @ dual, each.displacement @ along) for each in evidence.records)
        return cls(stroke, speed, force, max(float(work), stroke * force))

    @property
    def stiffness(self) -> Table:
        return _decades(self.force / self.stroke, 1e-3, 300)


def between(low: float, high: float) -> Table:
    return {"distribution": "uniform", "low": low, "high": high}


def _decades(scale: float, low: float, high: float) -> Table:
    return {"distribution": "log-uniform", "low": scale * low, "high": scale * high}


def _spring(scales: Scales) -> Table:
    return {"law": "elastic", "k": between(0.0, 3 * scales.force / scales.stroke)}


def _damper(scales: Scales) -> Table:
    c = _decades(scales.force, 1e-3 * min(1 / scales.speed, 1), 3 * max(scales.speed**-2, 1))
    return {"law": "damper", "c": c, "exponent": between(0.2, 2.0)}


def _slider(scales: Scales) -> Table:
    return {"law": "bilinear", "k": scales.stiffness, "yield_displacement": _decades(scales.stroke, 0.003, 1)}


def _hardening_slider(scales: Scales) -> Table:
    return _slider(scales) | {"hardening": between(-0.95, 0.6)}


def _loose_slider(scales: Scales) -> Table:
    return _slider(scales) | {"gap": _decades(scales.stroke, 0.003, 1), "asymmetry": between(-0.6, 0.6)}


def _flag(scales: Scales) -> Table:
    return {
        "law": "sc-vd",
        "k1": scales.stiffness,
        "k2": 0.0,
        "preload": _decades(scales.force, 0.005, 1.5),
        "unloading": between(0.0, 1.0),
    }


def _slack_flag(scales: Scales) -> Table:
    return _flag(scales) | {"gap": _decades(scales.stroke, 0.003, 1)}


def _peak_oriented(scales: Scales) -> Table:
    return _slider(scales) | {
        "law": "peak-oriented",
        "unloading": between(0.0, 0.9),
        "pinching": between(0.0, 1.0),
        "pinching_level": between(0.05, 0.95),
    }


def _weakening_peak_oriented(scales: Scales) -> Table:
    return _peak_oriented(scales) | {"delta_nu": _decades(1 / scales.energy, 0.01, 100)}


def _bouc_wen(scales: Scales) -> Table:
    return {
        "law": "bouc-wen",
        "k": scales.stiffness,
        "yield_displacement": _decades(scales.stroke, 0.04, 2),
        "n": between(0.7, 4.0),
        "shape": between(0.05, 1.5),
    }


def _degrading_bouc_wen(scales: Scales) -> Table:
    return _bouc_wen(scales) | {
        "delta_nu": _decades(1 / scales.energy, 0.003, 3),
        "delta_eta": _decades(1 / scales.energy, 0.003, 30),
    }


def _pinching_bouc_wen(scales: Scales) -> Table:
    return _degrading_bouc_wen(scales) | {
        "pinching": between(0.0, 0.98),
        "pinching_rate": _decades(1 / scales.energy, 0.3, 300),
        "pinching_level": between(0.0, 0.5),
        "pinching_width": _decades(scales.stroke, 0.02, 0.5),
    }


FAMILIES: dict[str, Callable[[Scales], Table]] = {
    "spring": _spring,
    "damper": _damper,
    "slider": _slider,
    "hardening slider": _hardening_slider,
    "loose slider": _loose_slider,
    "flag": _flag,
    "slack flag": _slack_flag,
    "peak-oriented": _peak_oriented,
    "weakening peak-oriented": _weakening_peak_oriented,
    "bouc-wen": _bouc_wen,
    "degrading bouc-wen": _degrading_bouc_wen,
    "pinching bouc-wen": _pinching_bouc_wen,
}


def principal_directions(stiffness: Array) -> Array:
    """Rows of channel weights along which a specimen of this stiffness is uncoupled."""
    size = np.sqrt(np.where(stiffness.diagonal() > 0, stiffness.diagonal(), 1.0))
    if not (stiffness - np.diag(stiffness.diagonal())).any():
        return np.eye(len(size))
    rows = np.linalg.eigh(stiffness / np.outer(size, size))[1].T * size
    return rows / np.abs(rows).max(axis=1, keepdims=True)
