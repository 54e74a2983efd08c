"""The ground motion as a study states it."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, ValidationInfo, model_validator

from ...substructures.errors import InputError
from ...substructures.motions import Motion, read_motion, spectral_acceleration, synthetic_motion
from .fields import Duration, Interval, Misplaced, Parsed, Point, Section, Value, resolve, uncertain
from .loading import locate

Acceleration = Annotated[Value, uncertain("m/s^2", "positive")]
Time = Annotated[Value, uncertain("s", "positive")]
Share = Annotated[Value, uncertain("", "positive")]


class Synthetic(Section):
    """A Rezaeian-Der Kiureghian motion."""

    arias: Annotated[Value, uncertain("m/s", "positive")]
    """Arias intensity."""
    duration: Time
    """From 5% to 95% of that intensity."""
    t_mid: Time
    """When 45% has arrived."""
    frequency: Annotated[Value, uncertain("Hz", "positive")]
    """The filter's frequency at `t_mid`."""
    frequency_slope: Annotated[Value, uncertain("Hz/s")] = 0.0
    damping: Share = 0.3
    """The filter's damping ratio; more widens the band."""
    seed: Annotated[int, Field(ge=0)] = 1


class SpectralTarget(Section):
    value: Acceleration
    period: Time
    damping: Share = 0.05


def _samples(written: Any) -> Any:
    try:
        samples = np.array(written, dtype=float)
    except TypeError, ValueError:
        samples = np.empty(0)
    if samples.ndim != 1 or len(samples) < 2 or not np.isfinite(samples).all():
        raise ValueError("expected a list of finite numbers")
    return samples


class MotionSpec(Section):
    """Empty only beside an OpenSees model that brings its own."""

    file: str | None = None
    """A record."""
    dt: Interval | None = None
    """The record's step, if its file does not say."""
    units: str | None = None
    """The record's unit, if its file does not say."""
    channel: str | int | None = None
    """Which channel, if the file has several."""
    synthetic: Synthetic | None = None
    """In place of `file`."""
    acceleration: Annotated[Any, Parsed(_samples, ("array",), "m/s^2")] = None
    """In place of `file`: the samples themselves, with `dt`."""
    description: str = ""
    """What reports call it. Default: what the file says."""
    scale: Annotated[Value, uncertain("")] | None = None
    """A factor."""
    pga: Acceleration | None = None
    """In place of `scale`: the peak ground acceleration to scale to."""
    sa: SpectralTarget | None = None
    """In place of `scale`: the spectral acceleration to scale to."""
    start: Duration = 0.0
    """Leave out the record before this time. Scaling refers to the whole record."""
    end: Interval | None = None
    """Leave out the record after this time."""
    free_vibration: Duration | None = None
    """Stillness after the record. Default: ten fundamental periods, within 2 to 60 s; for a script, 10 s."""

    @model_validator(mode="after")
    def _read(self, info: ValidationInfo) -> Self:
        sources = sum(source is not None for source in (self.file, self.synthetic, self.acceleration))
        if sources > 1 or (not sources and any(value for _, value in self)):
            raise ValueError("give one of file, synthetic and acceleration")
        if sum(way is not None for way in (self.scale, self.pga, self.sa)) > 1:
            raise ValueError("give only one of scale, pga and sa")
        if self.acceleration is not None and self.dt is None:
            raise Misplaced("dt", "samples need their step; add it")
        if self.file is None:
            if self.units is not None or self.channel is not None:
                raise ValueError("units and channel describe a file")
            return self
        record = read_motion(locate(self.file, info), self.dt, self.units, self.channel)
        held = {
            "acceleration": record.acceleration,
            "dt": record.dt,
            "description": self.description or record.description,
        }
        return self.model_copy(update=held | {"file": None, "units": None, "channel": None})

    @property
    def given(self) -> bool:
        return self.synthetic is not None or self.acceleration is not None

    def shape(self, point: Point) -> tuple[Motion, float]:
        """One test's trimmed record, and the factor that brings it to an `intensity` of 1."""
        if self.synthetic is None:
            whole = Motion(self.acceleration, self.dt or 0.0, self.description)
        else:
            settings = {key: resolve(value, point) for key, value in self.synthetic}
            whole = synthetic_motion(**settings, dt=self.dt or 0.01)
        size = 1.0 if self.pga is None else whole.pga
        if self.sa is not None:
            periods = np.array([resolve(self.sa.period, point)])
            size = float(spectral_acceleration(whole, periods, resolve(self.sa.damping, point))[0])
        last = None if self.end is None else round(self.end / whole.dt) + 1
        kept = whole.acceleration[round(self.start / whole.dt) : last]
        if len(kept) < 2 or size == 0:
            raise InputError(f"motion: nothing is left to shake with; the record lasts {whole.duration:g} s")
        return Motion(kept, whole.dt, self.description or whole.description), 1 / size

    @property
    def shaping(self) -> list[Any]:
        """The values that `shape` depends on."""
        return [self.synthetic, *([self.sa.period, self.sa.damping] if self.sa else [])]

    @property
    def intensity(self) -> Value:
        """The factor, PGA or spectral acceleration."""
        return next(way for way in (self.scale, self.pga, self.sa and self.sa.value, 1.0) if way is not None)
