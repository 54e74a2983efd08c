"""One actuator's frequency response, as the identification run measured it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...emulators.compiling import Array
from .excitation import REST, swept_band
from .filters import differences_response

type Spectrum = NDArray[np.complex128]

_BANDS_PER_OCTAVE = 29
_SLOW_OCTAVES = 2
_GAIN_RANGE = (0.5, 2.0)
_LARGEST_SCATTER = 0.02
_LONGEST_DELAY = 0.1


@dataclass(frozen=True)
class Response:
    """Each array has a value for each band of frequencies."""

    dt: float
    frequency: Array
    width: Array
    displacement: Spectrum
    """Over the command, as is the force."""
    force: Spectrum
    scatter: Array
    """The standard error of `displacement`."""
    amplitude: float
    noise: float
    """The standard deviation of one displacement reading."""

    @cached_property
    def gain(self) -> float:
        """At low frequencies. It is negative if the actuator moves the wrong way."""
        follows, turning = self.displacement[self._slow], 2 * np.pi * self.frequency[self._slow]
        slope = np.polyfit(turning, np.unwrap(np.angle(follows)), 1)[0]
        mean = np.average(follows * np.exp(-1j * slope * turning), weights=self.width[self._slow])
        return float(np.copysign(abs(mean), mean.real))

    @cached_property
    def delay(self) -> float:
        turning = 2 * np.pi * self.frequency[self._slow]
        lag = -np.unwrap(np.angle(self.displacement[self._slow]))
        return max(float(lag @ turning / (turning @ turning)), 0.0)

    @cached_property
    def inverse(self) -> Array:
        """The command for a unit of displacement, of velocity and of acceleration, at a structure's frequencies."""
        emphasis = np.sqrt(self.width) / (1 + (self.frequency / 6) ** 4)
        terms = (emphasis * self.displacement)[:, None] * self.motion(self.frequency)
        return least_squares(terms, emphasis * (1 - self.displacement)) + np.array([1.0, 0.0, 0.0])

    @cached_property
    def impedance(self) -> Array:
        """The stiffness, damping and mass that the load cell felt."""
        # Bands that are lost in noise would make the mass seem smaller.
        clear = np.abs(self.displacement) > 5 * self.scatter
        felt = np.abs(self.force[clear] / self.displacement[clear])
        if not felt.any():
            return np.zeros(3)
        weight = 1 / ((felt + np.median(felt)) * np.maximum(self.scatter[clear], 1e-3))
        terms = (weight * self.displacement[clear])[:, None] * self.motion(self.frequency[clear])
        return least_squares(terms, weight * self.force[clear])

    def motion(self, frequency: Array) -> Spectrum:
        """Displacement, and its velocity and acceleration by backward differences."""
        return differences_response(frequency, self.dt, 2, 0.0, 1 / self.dt)

    def require_following(self) -> None:
        if np.sum(np.maximum(self.scatter[self._slow], 1e-12) ** -2) < _LARGEST_SCATTER**-2:
            raise ValueError("the movement is lost in the displacement sensor's noise; raise probe.amplitude")
        if not _GAIN_RANGE[0] < self.gain < _GAIN_RANGE[1]:
            raise ValueError(
                f"the actuator moved {self.gain:.2f} times as far as commanded; "
                "check the hydraulic pressure, and the displacement sensor's sign and calibration"
            )
        if self.delay > _LONGEST_DELAY:
            raise ValueError(
                f"the actuator lags by {self.delay:.2f} s, and more than {_LONGEST_DELAY} s cannot be made up "
                "for; tune its servo loop, or test in lockstep"
            )

    @property
    def _slow(self) -> NDArray[np.bool_]:
        return self.frequency <= 2**_SLOW_OCTAVES * self.frequency[0]


def measure(command: Array, displacement: Array, force: Array, dt: float) -> Response:
    """The run ends at rest as it began, so the ratio of two transforms is free of leakage."""
    if not np.isfinite([command, displacement, force]).all():
        raise ValueError("a sensor gave values that are not finite; check its wiring")
    if not np.ptp(command):
        raise ValueError("the actuator was not moved")
    steps = len(command)
    first, last = swept_band(dt, steps * dt)
    sent, reached, felt = np.fft.rfft([command, displacement, force])
    frequency = np.arange(len(sent), dtype=np.float64) / (steps * dt)
    bands = round(_BANDS_PER_OCTAVE * np.log2(last / first))
    edges = np.unique(np.searchsorted(frequency, np.geomspace(1.2 * first, 0.88 * last, bands)))
    power = np.add.reduceat(np.abs(sent) ** 2, edges)[:-1]

    def mean(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values * sent.conj(), edges)[:-1] / power

    # Rounding shows only while the actuator moves, and the noise of a filtered sensor only while it rests.
    unswept = np.median(np.abs(reached - sent)[frequency > 1.2 * last]) / np.sqrt(np.log(2) * steps)
    noise = float(max(unswept, displacement[-round(REST / 3 / dt) :].std()))
    centres, scatter = np.real(mean(frequency * sent)), noise * np.sqrt(steps / power)
    amplitude = float(np.abs(command).max())
    return Response(
        dt, centres, np.diff(frequency[edges]), mean(reached), mean(felt), scatter, amplitude, noise
    )


def least_squares(terms: np.ndarray, values: np.ndarray, penalty: np.ndarray | None = None) -> Array:
    """Real weights for complex data. Rows beyond the last value, and those of `penalty`, are fitted to zero."""
    terms = terms if penalty is None else np.vstack([terms, penalty])
    values = np.pad(values, (0, len(terms) - len(values)))
    scale = np.linalg.norm(terms, axis=0)
    return np.linalg.lstsq(real_rows(terms / scale), real_rows(values))[0] / scale


def real_rows(values: np.ndarray) -> Array:
    return np.concatenate([np.real(values), np.imag(values)])
