"""The default compensator's filters, each fitted to the measured response and held within the margins."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...emulators.compiling import Array
from .adaptive import MOTION_TERMS, ORDER, TERMS
from .filters import differences_response
from .margins import LOOP_GAIN, Margins
from .response import Response, Spectrum, least_squares, real_rows

_SMOOTHING_TIMES = (0.001, 0.002, 0.004, 0.008, 0.016)
_FORCE_SMOOTHING_TIME = 0.004
_LOOK_AHEAD = 0.008
# In Hz. Errors matter equally up to the first. A yielding specimen's force holds harmonics up to the second.
_CORNER, _FORCE_CORNER = 5.0, 12.0
_TOLERANCE = 1e-3
_ROUNDS = 30
_LARGEST_CHANGE, _LARGEST_COMPLIANCE = 0.3, 0.05
# The shares of the margins that learning may use.
_MOTION_SHARE, _PREDICTED_SHARE, _STEADY_SHARE = 0.15, 0.5, 0.1

type Term = tuple[Array, float]
"""A filter, and the largest weight that it may learn."""


class _Inverse(NamedTuple):
    cost: float
    pole: float
    added: Array
    """The filter whose output is added to the target, so that an ideal actuator's is exactly zero."""
    restraint: Spectrum


def design(response: Response, margins: Margins) -> dict[str, Any]:
    """The settings of `adaptive.new_row`."""
    designer = _Designer(response, margins)
    inverse = min(map(designer.inverse, _SMOOTHING_TIMES), key=lambda each: each.cost)
    force_pole, ahead = math.exp(-response.dt / _FORCE_SMOOTHING_TIME), designer.look_ahead(inverse.pole)
    terms = designer.motion_terms(inverse)
    terms += designer.force_terms(force_pole, designer.chain(inverse.pole) @ ahead)
    noise_power = response.noise**2 * response.dt
    ridge = max(3e-3 * response.amplitude**2, 1e3 * noise_power)
    # Sensor noise enters both sides of the fit of a measured force, which must not learn from noise alone.
    noisy_ridge = max(1e-4 * response.amplitude**2, 1e4 * noise_power)
    return {
        "amplitude": response.amplitude,
        "stiffness": margins.stiffness,
        "poles": [inverse.pole, force_pole],
        "impedance": response.impedance.tolist(),
        "inverse": (inverse.added + np.eye(ORDER + 1)[0]).tolist(),
        "ahead": ahead.tolist(),
        "shapes": np.ravel([shape for shape, _ in terms]).tolist(),
        "limits": [limit for _, limit in terms],
        "ridges": [*[ridge] * MOTION_TERMS, noisy_ridge, noisy_ridge, ridge],
        "weights": [0.0] * TERMS,
    }


class _Designer:
    def __init__(self, response: Response, margins: Margins) -> None:
        self._response, self._margins, self._grid = response, margins, margins.grid
        self._measured = slice(len(response.frequency))
        self._density = np.sqrt(np.gradient(np.log(margins.grid)))

    def chain(self, pole: float) -> Spectrum:
        return differences_response(self._grid, self._response.dt, ORDER, pole, 1 / (1 - pole))

    def inverse(self, smoothing: float) -> _Inverse:
        """Least squares, with a penalty that grows at each frequency until the error there is allowed."""
        response, margins = self._response, self._margins
        pole, follows = math.exp(-response.dt / smoothing), response.displacement
        chain = self.chain(pole)
        tolerance = _TOLERANCE * (1 + (response.frequency / _CORNER) ** 5) / np.sqrt(response.width)
        weight = 1 / np.hypot(tolerance, response.scatter / (np.abs(follows) + 1e-12))
        terms, wanted = (weight * follows)[:, None] * chain[self._measured], weight * (1 - follows)

        reached, unsure = margins.sure[:, None] * chain, margins.passed - np.abs(margins.sure)
        lacking = (1 - margins.sure) * (self._grid <= response.frequency[-1])
        turn = np.exp(1j * np.angle(margins.impedance))
        effects = np.array([reached, (turn[:, None] * reached).imag])
        aims = np.array([lacking, (turn * lacking).imag])
        penalty, rounds = 0.5 * self._density * margins.fast / margins.allowed, 0
        while True:
            restraint = np.vstack([*(penalty[:, :, None] * effects), (penalty[1] * unsure)[:, None] * chain])
            added = least_squares(np.vstack([terms, restraint]), np.concatenate([wanted, *(penalty * aims)]))
            error, drained = effects @ added - aims
            errors = np.array([np.abs(error), np.maximum(-drained.real, 0)]) + unsure * np.abs(chain @ added)
            shares = margins.fast * errors / margins.allowed
            if shares.max() <= 1 or (rounds := rounds + 1) == _ROUNDS:
                cost = np.linalg.norm(terms @ added - wanted) * max(shares.max(), 1.0) ** 8
                return _Inverse(float(cost), pole, added, restraint)
            penalty *= np.clip(1.3 * shares, 1, 3)

    def motion_terms(self, inverse: _Inverse) -> list[Term]:
        """The changes of the inverse that do most at a structure's frequencies, for the least gain above them."""
        response, chain = self._response, self.chain(inverse.pole)
        motion = np.sqrt(response.width) / (1 + (response.frequency / _CORNER) ** 2)
        effect = real_rows((motion * response.displacement)[:, None] * chain[self._measured])
        whiten = np.linalg.pinv(np.linalg.qr(np.vstack([real_rows(inverse.restraint), effect]), mode="r"))
        _, sizes, directions = np.linalg.svd(effect @ whiten, full_matrices=False)
        scales = np.linalg.norm(motion) / sizes[:MOTION_TERMS, None]
        shapes = (directions @ whiten.T)[:MOTION_TERMS] * scales
        return [
            (shape, _limit(_LARGEST_CHANGE, _MOTION_SHARE, self._margins.strain(chain @ shape)))
            for shape in shapes
        ]

    def look_ahead(self, pole: float) -> Array:
        chain, emphasis = self.chain(pole), self._density / (1 + (self._grid / 8) ** 3)
        wanted = np.exp(2j * np.pi * self._grid * _LOOK_AHEAD)
        return least_squares(
            emphasis[:, None] * chain, emphasis * wanted, 1e-4 * self._density[:, None] * chain
        )

    def force_terms(self, pole: float, ahead: Spectrum) -> list[Term]:
        """Against giving way under load: steadily, to the measured force, and to the predicted force."""
        response, margins, chain = self._response, self._margins, self.chain(pole)
        if not margins.change:
            return [(np.zeros(ORDER + 1), 0.0)] * (TERMS - MOTION_TERMS)
        follows, turning = response.displacement, 2j * np.pi * response.frequency
        emphasis = np.sqrt(response.width) / (1 + (response.frequency / _FORCE_CORNER) ** 2)
        emphasis *= (np.abs(follows) > 3 * response.scatter) / np.hypot(1, response.frequency / 4)
        terms = (emphasis * follows)[:, None] * chain[self._measured]
        restraint = (0.1 * self._density * (self._grid > 20))[:, None] * chain

        # The displacement's noise reaches the command through the impedance, and would make the valve chatter.
        chatter = 0.1 * np.abs(margins.impedance) / margins.change * (1 + (self._grid / 300) ** 2)
        loop = margins.force_loop()
        penalty = np.hypot(loop, chatter)[:, None] * restraint
        # A servo loop lets through as much of a disturbance as it fails to follow of its command.
        giving, late = 1 - follows * response.inverse[0], np.exp(-turning * response.dt)
        steady = least_squares(terms, emphasis * follows / late, 3 * penalty)
        fed_back = least_squares(terms, emphasis * giving / late, penalty)
        left = (giving - follows * late * (chain[self._measured] @ fed_back)) * np.exp(-turning * _LOOK_AHEAD)
        predicted = least_squares(
            terms, emphasis * left, 0.2 * np.maximum(margins.passed, 0.1)[:, None] * restraint
        )
        limits = (
            _limit(_LARGEST_COMPLIANCE, _STEADY_SHARE, np.max(loop * np.abs(chain @ steady))),
            _limit(1.0, LOOP_GAIN, np.max(loop * np.abs(chain @ fed_back))),
            _limit(1.0, _PREDICTED_SHARE, margins.strain(chain @ predicted * ahead)),
        )
        return list(zip(np.array([steady, fed_back, predicted]) / margins.change, limits, strict=True))


def _limit(largest: float, share: float, strain: float) -> float:
    return float(share / max(strain, share / largest))
