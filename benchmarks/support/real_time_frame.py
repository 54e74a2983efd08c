"""The real-time hybrid simulation benchmark of Silva, Gomez, Maghareh, Dyke and Spencer, as study and rig."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import linalg, signal

from hybridlab.controller.rig import Rig
from hybridlab.controller.simulation import emulate, replay_signals
from hybridlab.controller.study import Study, study_from_json
from hybridlab.substructures.motions import Motion, read_motion

STIFFNESS = np.array(
    [
        [26054883.88, -23133938.88, 5937035.46],
        [-23133938.88, 32560774.19, -14419970.78],
        [5937035.46, -14419970.78, 9267275.51],
    ]
)
CASES = {1: (1000.0, 0.05), 2: (1100.0, 0.04), 3: (1300.0, 0.03), 4: (1000.0, 0.03)}
"""Each floor's mass, and the modal damping."""
RECORDS = {"El Centro": "ElCentroAccelNoScaling.mat", "Kobe": "KobeAccelNoScaling.mat"}
SPECIMENS = ("linear", "Bouc-Wen", "SC-VD")
MASS, SPRING = 29.13, 1.19e6
DASHPOT = 2 * 0.0097 * (SPRING * MASS) ** 0.5
REFERENCE_RATE = 8192

_SCALE = 0.4
_NOISE_POWER = {"displacement_noise": 6.25e-14, "force_noise": 1.16e-3}
_PERTURBED = {
    "valve_damping": (425.0, 3.3),
    "valve_stiffness": (99_976.0, 3300.0),
    "leakage": (3.3, 1.3),
    "spring": (SPRING, 50_000.0),
}
_FIRST_FLOOR = np.diag([1.0, 0.0, 0.0])


@cache
def record(path: Path) -> Motion:
    return read_motion(path, None, "m/s^2", None)


def reference_matrices(case: int) -> tuple[np.ndarray, np.ndarray]:
    """Mass and damping."""
    mass, ratio = CASES[case]
    return mass * np.eye(3), 2 * ratio * np.real(linalg.sqrtm(mass * STIFFNESS))


@cache
def linear_reference(case: int, path: Path) -> np.ndarray:
    """The floors' displacements at `REFERENCE_RATE`, exact for a record that is linear between its samples."""
    (mass, damping), motion = reference_matrices(case), record(path)
    time = np.arange(round(motion.duration * REFERENCE_RATE) + 1) / REFERENCE_RATE
    ground = _SCALE * np.interp(time, motion.dt * np.arange(len(motion.acceleration)), motion.acceleration)
    squares, shapes = linalg.eigh(STIFFNESS, mass)
    floors = np.zeros((len(time), 3))
    for square, shape in zip(squares, shapes.T, strict=True):
        mode = [1.0], [1.0, shape @ damping @ shape, square]
        numerator, denominator, _ = signal.cont2discrete(mode, 1 / REFERENCE_RATE, "foh")
        floors -= np.outer(signal.lfilter(numerator[0], denominator, ground), shape) * (shape @ mass).sum()
    return floors


@dataclass(frozen=True)
class Trial:
    """`plant` seeds the perturbation of actuator and specimen."""

    case: int
    record: Path
    plant: int
    specimen: str = "linear"

    def study(self, rate: int, whole: bool = False) -> Study:
        """With `whole`, the specimen's mass stays in the structure, for a test without an actuator."""
        mass, damping = reference_matrices(self.case)
        motion, spring = record(self.record), self._drawn()["spring"]
        structure = {
            "mass": (mass - (not whole) * MASS * _FIRST_FLOOR).tolist(),
            "stiffness": (STIFFNESS - spring * _FIRST_FLOOR).tolist(),
            "damping_matrix": (damping - DASHPOT * _FIRST_FLOOR).tolist(),
            "load": np.diag(mass).tolist(),
        }
        laws = [self._law(spring), {"law": "damper", "c": DASHPOT}]
        shaking = {"acceleration": motion.acceleration.tolist(), "dt": motion.dt}
        return study_from_json(
            {
                "structure": structure,
                "specimens": {"frame": {"between": [0, 1], "stiffness": spring, "emulator": laws}},
                "motion": shaking | {"scale": _SCALE, "free_vibration": 0},
                "integration": {"dt": 1 / rate},
                "responses": {f"floor{n}": {"peak": "displacement", "of": n} for n in (1, 2, 3)},
            }
        )

    def rig(self, rate: int, compensation: str) -> Rig:
        valve = {name: value for name, value in self._drawn().items() if name != "spring"}
        setup = {
            "driver": "emulator",
            "log_true": True,
            "actuator": {"model": "servo-hydraulic", **valve},
            "sensors": {name: (power * rate) ** 0.5 for name, power in _NOISE_POWER.items()},
            "probe": {"amplitude": "0.5 mm", "force": "890 N"},
        }
        return Rig.model_validate(
            {"clock": "real-time", "compensation": {"kind": compensation}, "specimens": {"frame": setup}}
        )

    def reference(self) -> np.ndarray:
        """The floors' displacements at `REFERENCE_RATE`, without actuator or sensors."""
        if self.specimen == "linear":
            return linear_reference(self.case, self.record)
        study = self.study(REFERENCE_RATE, whole=True)
        return floors(study, emulate(study, {}).history)

    def _drawn(self) -> dict[str, float]:
        random = np.random.default_rng(self.plant)
        return {name: abs(random.normal(*spread)) for name, spread in _PERTURBED.items()}

    def _law(self, spring: float) -> dict[str, Any]:
        """Shaped as the specimens of the bundled examples are."""
        yielding = float(np.abs(linear_reference(self.case, self.record)[:, 0]).max()) / 3
        if self.specimen == "Bouc-Wen":
            shape = {"alpha": 0.1, "n": 1.5, "shape": 550 / 650}
            return {"law": "bouc-wen", "k": spring, "yield_displacement": yielding, **shape}
        if self.specimen == "SC-VD":
            rings = {"k1": spring, "k2": spring / 20, "preload": spring * yielding * 2 / 3}
            return {"law": "sc-vd", **rings, "gap": yielding / 3, "c": spring * 0.002}
        return {"law": "elastic", "k": spring}


def floors(study: Study, history: Any) -> np.ndarray:
    return np.column_stack(list(replay_signals(study, {}, history).values()))


def errors(found: np.ndarray, wanted: np.ndarray) -> tuple[float, float]:
    """RMS and peak, in percent."""
    error = found - wanted
    return 100 * float(error.std() / wanted.std()), 100 * float(np.abs(error).max() / np.abs(wanted).max())
