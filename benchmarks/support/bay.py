"""The study, the rig and the emulated device of the benchmarks that time a live test."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

HYBRIDLAB = (sys.executable, "-m", "hybridlab.controller.cli")

_STUDY = """
[structure]
masses = ["8 t", "9 t"]
springs = [{{ between = [0, 1], stiffness = "400 kN/m" }}, {{ between = [0, 2], stiffness = "1000 kN/m" }}]
damping = {{ kind = "modal", ratio = 0.05 }}
[specimens.link]
between = [1, 2]
stiffness = "500 kN/m"
twin = false
emulator = {{ law = "bouc-wen", k = "500 kN/m", alpha = 0.1, beta = 550, gamma = 100, n = 1.5 }}
[motion]
acceleration = {shaking}
dt = 0.02
free_vibration = 0
[integration]
dt = {dt}
[responses]
sway = {{ peak = "displacement", of = 1 }}
"""
_RIG = """
clock = "{clock}"
compensation = {{ identification = 3 }}
safety = {{ bridge = 0.2 }}
[specimens.link]
limits = {{ stroke = "200 mm", velocity = "2 m/s", force = "50 kN" }}
after_test = "reuse"
{keys}
"""
LAGGING = (
    'actuator = { lag = "6 ms", delay = "4 ms" }\nsensors = { displacement_noise = 2e-6, force_noise = 5 }'
)


def write_files(folder: Path, seconds: float, rate: float, clock: str, keys: str) -> tuple[Path, Path]:
    """A study that shakes two masses for this long, and a rig with these further keys for their link."""
    time = np.arange(0, seconds + 0.01, 0.02)
    shaking = 0.6 * np.minimum(time, 1) * (np.sin(9 * time) + 0.5 * np.sin(17 * time))
    (study := folder / "study.toml").write_text(_STUDY.format(shaking=shaking.round(5).tolist(), dt=1 / rate))
    (rig := folder / "rig.toml").write_text(_RIG.format(clock=clock, keys=keys))
    return study, rig


def serial_keys(folder: Path) -> str:
    return f'driver = "serial"\nport = "{folder / "port"}"\n'


@contextmanager
def running(*command: object, pass_fds: tuple[int, ...] = ()) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, pass_fds=pass_fds) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def emulating(study: Path, rig: Path) -> Iterator[None]:
    with running(*HYBRIDLAB, "emulate", study, "--rig", rig) as device:
        assert device.stdout is not None and device.stdout.readline() == b"ready\n"
        yield
