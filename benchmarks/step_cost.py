"""The controller's own work in a real-time step, between one measurement and the next target."""

import asyncio
import tempfile
from pathlib import Path
from time import perf_counter
from typing import ClassVar

import numpy as np

from benchmarks.support.bay import write_files
from benchmarks.support.figures import print_section
from hybridlab.controller.loop import Console, LocalStation
from hybridlab.controller.results import TestRequest
from hybridlab.controller.rig import load_rig
from hybridlab.controller.study import load_study
from hybridlab.drivers import Arming, Status
from hybridlab.drivers.emulator import EmulatorDriver
from hybridlab.emulators.actuator import LagActuator
from hybridlab.emulators.compiling import Array
from hybridlab.emulators.laws import Law, LawSet
from hybridlab.emulators.sensor import Sensor

RATE, SECONDS, TARGET_US = 4096, 10, 10.0
KINDS = ("adaptive", "ats", "polynomial")


class TimedDriver(EmulatorDriver):
    """Named as a lab's own driver, so that it gets every guard and the journal of a physical rig."""

    gaps: ClassVar[list[list[float]]] = []
    """For each arming."""

    def __init__(self) -> None:
        law = Law("bouc-wen", {"k": 5e5, "alpha": 0.1, "beta": 550, "gamma": 100, "n": 1.5})
        super().__init__(LawSet([law]), LagActuator(lag=0.006, delay=0.004), (Sensor(2e-6), Sensor(5.0)))

    async def arm(self, arming: Arming) -> Status:
        self.gaps.append([])
        self._measured_at = 0.0
        return await super().arm(arming)

    async def send(self, target: Array) -> None:
        now = perf_counter()
        if self._measured_at:
            self.gaps[-1].append(now - self._measured_at)
        await super().send(target)

    async def receive(self, measured: Array, extras: Array) -> bool:
        late = await super().receive(measured, extras)
        self._measured_at = perf_counter()
        return late


async def measure(folder: Path, kind: str) -> Array:
    files = write_files(
        folder, SECONDS, RATE, "real-time", f'driver = "{__name__}:TimedDriver"\nunload = false'
    )
    study = load_study(files[0])
    rig = load_rig(files[1], study)
    rig = rig.model_copy(update={"compensation": rig.compensation.model_copy(update={"kind": kind})})
    async with LocalStation(study, rig, folder, Console(armed=True)) as station:
        result = await station.run(TestRequest({}, campaign=kind))
    assert result.status == "completed", result.reason
    return 1e6 * np.array(TimedDriver.gaps[-1])


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for kind in KINDS:
            median, p99 = np.percentile(asyncio.run(measure(Path(folder), kind)), [50, 99])
            rows.append([f"`{kind}`", f"{median:.1f}", f"{p99:.1f}", f"at most {TARGET_US:g}"])
    print_section(
        "The controller's work in a step",
        f"The time from one measurement to the next target, over {RATE * SECONDS:,} steps of a real-time test "
        "with two masses and one actuator. It holds the integrator, compensation, every limit and monitor, and "
        "recording to the journal's ring. The emulated rig is not timed, and its clock is simulated.",
        ["Compensation", "Median, us", "p99, us", "Target for p99"],
        rows,
    )


if __name__ == "__main__":
    main()
