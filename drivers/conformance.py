"""Checks that a lab can run on its own driver or law."""

import asyncio
import copy
import math
import threading
from collections.abc import Awaitable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import numpy as np

from ..emulators.compiling import Array
from .custom import as_driver
from .errors import DriverError
from .protocol import Arming, Driver, Limits, Ramp, new_test_id

_PATIENCE = 15.0
_POINTS_PER_CYCLE = 200


class NotConforming(AssertionError):
    """The message says which rule is broken."""


def _require(holds: Any, rule: str) -> None:
    if not holds:
        raise NotConforming(rule)


async def check_driver(driver: object, limits: Limits, amplitude: float, ramp: Ramp | None = None) -> None:
    """Arm the device in lockstep and MOVE each actuator `amplitude` either way from where it stands.

    `driver` is a `SimpleDevice` or a `Driver`, not yet connected.
    """
    ramp = ramp or Ramp()
    if not 4 * ramp.tolerance <= amplitude < math.inf:
        raise ValueError(f"the amplitude must be at least four times the tolerance of {ramp.tolerance} m")
    exercise = _Exercise(as_driver(driver), limits, amplitude, ramp)
    try:
        await exercise.connect()
        await exercise.stay_disarmed("before arm()")
        await exercise.move()
        await exercise.stay_disarmed("after stop()")
        await exercise.arm()
    finally:
        await exercise.close()


class _Exercise:
    def __init__(self, driver: Driver, limits: Limits, amplitude: float, ramp: Ramp) -> None:
        self._driver, self._limits, self._amplitude, self._ramp = driver, limits, amplitude, ramp
        self._patience = _PATIENCE + 2 * amplitude / ramp.speed + ramp.timeout + ramp.settle + ramp.average

    async def connect(self) -> None:
        self._info = info = await self._call("connect()", self._driver.connect())
        _require(
            info.identity and info.channels, "connect() must give an identity and a Limits for each channel"
        )
        _require(info.units == "m,N", f"a device must work in 'm,N', but this one says '{info.units}'")
        self._origin = await self._position()

    async def stay_disarmed(self, when: str) -> None:
        _require(not (await self._call("status()", self._driver.status())).armed, f"it is armed {when}")
        try:
            await self._call("a step", self._step(self._origin + self._amplitude), expected=(DriverError,))
        except DriverError:
            self._require_at(await self._position(), self._origin, f"it moved {when}")
        else:
            raise NotConforming(f"a step {when} must raise a DriverError")

    async def arm(self) -> None:
        limits = (self._limits,) * self._info.channels
        arming = Arming(new_test_id(), "lockstep", 0.01, limits, self._ramp, _PATIENCE, fresh_specimen=False)
        status = await self._call("arm()", self._driver.arm(arming))
        _require(status.armed, "arm() must return a status that is armed")
        self._require_at(
            status.displacement, self._origin, "arm() must move nothing, and give the real position"
        )

    async def move(self) -> None:
        await self.arm()
        forces = []
        for share in (1.0, -1.0, 0.0):
            target = self._origin + share * self._amplitude
            measured = await self._call("a step", self._step(target))
            self._require_at(measured[0], target, "receive() must wait until the target is reached")
            forces.append(measured[1])
            await self._call("hold()", self._driver.hold())
            await self._call("heartbeat()", self._driver.heartbeat())
            self._require_at(
                await self._position(), target, "status() must find a held actuator at its target"
            )
        for _ in range(2):
            await self._call("stop()", self._driver.stop())
        _require(
            np.sum(forces[0] - forces[1]) >= 0, "the force must rise with the displacement: check its sign"
        )

    async def close(self) -> None:
        for _ in range(2):
            await self._call("close()", self._driver.close())

    async def _step(self, displacement: Array) -> Array:
        target = np.zeros((3, self._info.channels))
        target[0] = displacement
        measured, extras = np.full((2, self._info.channels), np.nan), np.full(len(self._info.extras), np.nan)
        await self._driver.send(target)
        missed = await self._driver.receive(measured, extras)
        filled = np.isfinite(measured).all() and np.isfinite(extras).all()
        _require(filled, "receive() must fill both of its arrays, in place, with finite numbers")
        _require(missed is False, "receive() must return False in lockstep")
        return measured

    async def _position(self) -> Array:
        status = await self._call("status()", self._driver.status())
        counts = len(status.displacement), len(status.force), len(status.extras)
        expected = self._info.channels, self._info.channels, len(self._info.extras)
        _require(counts == expected, "status() must give a value for each channel that connect() announced")
        return np.array(status.displacement)

    def _require_at(self, found: Any, expected: Array, rule: str) -> None:
        near = np.abs(np.subtract(found, expected)).max() <= 2 * self._ramp.tolerance
        _require(near, f"{rule} (at {np.asarray(found)} m instead of {expected} m)")

    async def _call[Result](
        self, name: str, call: Awaitable[Result], expected: tuple[type[Exception], ...] = ()
    ) -> Result:
        try:
            return await asyncio.wait_for(call, self._patience)
        except (NotConforming, *expected):
            raise
        except TimeoutError:
            raise NotConforming(f"{name} did not return within {self._patience:.0f} s") from None
        except Exception as error:
            raise NotConforming(f"{name} raised {type(error).__name__}: {error}") from error


def check_law(law: Any, amplitude: float, velocity: float = 0.1, timeout: float = _PATIENCE) -> None:
    """Cycle copies of a fresh law, with `force(displacement, velocity)`, up to this amplitude and speed."""
    if not (0 < amplitude < math.inf and 0 <= velocity < math.inf):
        raise ValueError("the amplitude must be above zero, and the velocity zero or more")
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            outcome.set_result(_exercise_law(law, amplitude, velocity))
        except Exception as error:
            outcome.set_exception(error)

    # A daemon, since the law may never return.
    threading.Thread(target=run, daemon=True).start()
    try:
        outcome.result(timeout)
    except NotConforming:
        raise
    except TimeoutError:
        raise NotConforming("force() must return at once, even for a huge step, a zero step or NaN") from None
    except Exception as error:
        raise NotConforming(f"the law raised {type(error).__name__}: {error}") from error


def _exercise_law(law: Any, amplitude: float, velocity: float) -> None:
    phase = np.linspace(0, 6 * np.pi, 3 * _POINTS_PER_CYCLE + 1)
    path = np.column_stack([amplitude * np.sin(phase), velocity * np.cos(phase)])
    used = copy.deepcopy(law)
    forces = _follow(used, path)
    peak = np.abs(forces).max()
    same = np.array_equal(forces, _follow(copy.deepcopy(law), path))
    _require(same, "copies of a law must agree: keep its state in the instance, and use no random numbers")
    above_preload = forces - _follow(copy.deepcopy(law), [(0, 0)])
    work = np.cumsum(0.5 * (above_preload[1:] + above_preload[:-1]) * np.diff(path[:, 0]))
    _require(
        work.min() >= -0.01 * peak * amplitude, "the law gives out more energy than it took: check its sign"
    )
    again = _follow(used, [path[-1]])
    _require(abs(again[0] - forces[-1]) <= 1e-6 * peak, "a step of zero length must not change the force")
    _follow(copy.deepcopy(law), [(100 * amplitude, velocity), (-100 * amplitude, -velocity)])
    with suppress(Exception), np.errstate(all="ignore"):
        copy.deepcopy(law).force(math.nan, math.nan)


def _follow(law: Any, path: Any) -> Array:
    forces = np.array([law.force(float(displacement), float(speed)) for displacement, speed in path])
    numbers = forces.ndim == 1 and forces.dtype.kind in "fi"
    _require(numbers and np.isfinite(forces).all(), "force() must return one finite number")
    return forces
