"""Fitting a model of the rig to the commands and measurements of the identification run."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...emulators.compiling import Array
from .adaptive import ORDER, PACE, chain_settings
from .excitation import FITTED, tones
from .filters import differences_response

Model = dict[str, Any]
"""What is known of a rig, as plain data that JSON can hold."""

_FORMAT = 1
_SMOOTHING_TIMES = np.geomspace(0.5e-3, 64e-3, 15)
# What compensator and actuator together may amplify, at any frequency: more rings a structure's high modes.
_LARGEST_GAIN = 4.0
_GAIN_RANGE = (0.5, 2.0)
_LARGEST_SCATTER = 0.05


def identify(command: ArrayLike, displacement: ArrayLike, force: ArrayLike, dt: float) -> Model:
    """Each signal is (steps, channels), recorded while `identification_signal` was played uncompensated."""
    signals = np.array([command, displacement, force], dtype=float)
    signals = signals.reshape(*signals.shape[:2], -1)
    if not np.isfinite(signals).all():
        raise ValueError("a sensor gave values that are not finite during identification; check its wiring")
    channels = [_identify_channel(signals[:, :, channel], dt) for channel in range(signals.shape[2])]
    return {"format": _FORMAT, "dt": float(dt), "tests": 0, "channels": channels}


def model_fits(model: Model | None, dt: float, channels: int) -> bool:
    """Whether a stored model serves this step and this many actuators."""
    if not model or model.get("format") != _FORMAT:
        return False
    return bool(np.isclose(model["dt"], dt, rtol=1e-6, atol=0)) and len(model["channels"]) == channels


def _identify_channel(signals: Array, dt: float) -> dict[str, Any]:
    frequencies, fitted = tones(dt), len(FITTED)
    # The run ends as it began, so the ratio of two transforms is free of leakage once that level is removed.
    signals = signals - signals[:, -max(round(0.1 / dt), 1) :].mean(axis=1, keepdims=True)
    time = dt * np.arange(signals.shape[1])
    command, displacement, force = np.array([signals @ np.exp(-2j * np.pi * f * time) for f in frequencies]).T
    noise = float(np.median(np.abs(np.fft.rfft(signals[1] - signals[0]))))
    _check_following(command, displacement, noise)
    passed = (np.abs(displacement) + 2 * noise) / np.abs(command)
    command, displacement, force = command[:fitted], displacement[:fitted], force[:fitted]

    slow = slice(0, 4)
    lag = np.unwrap(np.angle(command / displacement))[slow]
    smoothing, weights = _best_inverse(command, displacement, frequencies, passed, dt)
    motion = displacement[:, None] * np.vander(2j * np.pi * FITTED, 3, increasing=True)
    return {
        "gain": float(np.abs(displacement[0] / command[0])),
        "delay": max(float(lag @ FITTED[slow] / (2 * np.pi * FITTED[slow] @ FITTED[slow])), 0.0),
        "noise": noise / np.sqrt(np.log(2) * len(time)).item(),
        "amplitude": float(np.abs(signals[1]).max()),
        "impedance": _least_squares(motion, force)[0].tolist(),
        "ats": _inverse(command, displacement, differences_response(FITTED, dt, 2, 0.0, 1 / dt))[0].tolist(),
        "smoothing": smoothing,
        "weights": weights.tolist(),
    }


def _check_following(command: np.ndarray, displacement: np.ndarray, noise: float) -> None:
    if not np.abs(command).all():
        raise ValueError("the actuator was not moved during identification")
    gain = (displacement[0] / command[0]).real
    if noise > _LARGEST_SCATTER * abs(command[0]):
        raise ValueError("the identification run is lost in the sensor's noise; raise its amplitude")
    if not _GAIN_RANGE[0] < gain < _GAIN_RANGE[1]:
        raise ValueError(
            f"the actuator moved {gain:.2f} times as far as commanded during identification; "
            "check the hydraulic pressure, and the displacement sensor's sign and calibration"
        )


def _best_inverse(
    command: np.ndarray, displacement: np.ndarray, frequencies: Array, passed: Array, dt: float
) -> tuple[float, Array]:
    """The order and smoothing that fit best without amplifying fast commands too much."""
    grid = np.geomspace(frequencies[0], 0.5 / dt, 200)
    through = np.interp(grid, frequencies, passed)
    candidates = []
    for smoothing in _SMOOTHING_TIMES:
        settings = chain_settings(smoothing, dt)
        for order in range(1, ORDER + 1):
            weights, misfit = _inverse(
                command, displacement, differences_response(FITTED, dt, order, *settings)
            )
            gain = np.max(through * np.abs(differences_response(grid, dt, order, *settings) @ weights))
            rank = (max(gain, _LARGEST_GAIN), misfit * 1.5**order)
            candidates.append((rank, float(smoothing), np.pad(weights, (0, ORDER - order))))
    return min(candidates, key=lambda candidate: candidate[0])[1:]


def _inverse(command: np.ndarray, displacement: np.ndarray, terms: np.ndarray) -> tuple[Array, float]:
    """Weights that turn displacement into command. An ideal actuator's are exactly 1, 0, 0..."""
    emphasis = 1 / (1 + (2 * np.pi * FITTED / PACE) ** 4)
    regressors = (emphasis * displacement)[:, None] * terms
    weights, misfit = _least_squares(regressors, emphasis * (command - displacement))
    weights[0] += 1
    return weights, misfit


def _least_squares(regressors: np.ndarray, values: np.ndarray) -> tuple[Array, float]:
    """Real weights for complex data, and the norm of what is left."""
    stacked = np.vstack([regressors.real, regressors.imag])
    scale = np.linalg.norm(stacked, axis=0)
    weights = np.linalg.lstsq(stacked / scale, np.concatenate([values.real, values.imag]))[0] / scale
    return weights, float(np.linalg.norm(regressors @ weights - values))
