"""The cases on which campaigns are compared: structures, motions and specimens, with their true responses."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hybridlab.controller.results import History
from hybridlab.controller.sampling import sobol_design
from hybridlab.controller.simulation import replay
from hybridlab.controller.study import Study
from hybridlab.controller.study.loading import validate

from .materials import MATERIALS, Size, run_test

TRUE_POINTS = 512


def _uniform(low: float, high: float) -> dict:
    return {"distribution": "uniform", "low": low, "high": high}


def _normal(mean: float, sd: float) -> dict:
    return {"distribution": "normal", "mean": mean, "sd": sd}


STRUCTURES = {
    "two masses": {
        "structure": {
            "masses": [8e3, 9e3],
            "springs": [{"between": [0, 1], "stiffness": "$k1"}, {"between": [0, 2], "stiffness": "$k2"}],
            "damping": {"kind": "modal", "ratio": 0.05, "on": "assembled"},
        },
        "parameters": {"k1": _uniform(200e3, 600e3), "k2": _uniform(500e3, 1500e3)},
        "between": [1, 2],
        "size": Size(500e3, 6e3, 4e3),
    },
    "one storey": {
        "structure": {
            "masses": ["$mass"],
            "springs": [{"between": [0, 1], "stiffness": "$frame"}],
            "damping": {"kind": "modal", "ratio": 0.02, "on": "numerical"},
        },
        "parameters": {"mass": _normal(200e3, 20e3), "frame": _normal(20e6, 2e6)},
        "between": [0, 1],
        "size": Size(30e6, 200e3, 200e3),
    },
    "three storeys": {
        "structure": {
            "building": {"storeys": 3, "mass": "$mass", "stiffness": ["$k1", "$k2", "$k3"]},
            "damping": {"kind": "modal", "ratio": "$damping", "on": "numerical"},
        },
        "parameters": {
            "mass": _uniform(80e3, 120e3),
            "k1": _uniform(30e6, 50e6),
            "k2": _uniform(45e6, 75e6),
            "k3": _uniform(35e6, 55e6),
            "damping": _uniform(0.02, 0.05),
        },
        "between": [0, 1],
        "size": Size(60e6, 250e3, 300e3),
    },
}
MOTIONS = {
    "El Centro 1940": {"file": "RSN6_IMPVALL.I_I-ELC180-hor1.AT2", "end": 13.0},
    "Imperial Valley 1979": {"file": "RSN175_IMPVALL.H_H-E12140.AT2", "start": 4.0, "end": 17.0},
    "Coalinga 1983": {"file": "ce36456p_CE36456.V2", "channel": 1, "start": 4.0, "end": 17.0},
}
_SYNTHETIC = {"arias": 1.5, "duration": 8.0, "t_mid": 5.0, "frequency": 3.0}
TUNING_MOTIONS = {
    "Northridge 1994": {"file": "RSN1690_NORTH151_SYL090-hor1.AT2", "start": 2.0, "end": 10.0},
    "synthetic 1": {"synthetic": _SYNTHETIC | {"seed": 1}, "end": 11.0},
    "synthetic 2": {"synthetic": _SYNTHETIC | {"seed": 2, "frequency": 2.0}, "end": 11.0},
}


@dataclass(frozen=True)
class Problem:
    structure: str
    motion: str
    material: str

    @property
    def key(self) -> str:
        return "_".join((self.structure, self.motion, self.material.split()[0])).replace(" ", "-")

    @cached_property
    def study(self) -> Study:
        """It has no emulator: all that a campaign learns of the specimen comes from its tests."""
        stated, motion = STRUCTURES[self.structure], (MOTIONS | TUNING_MOTIONS)[self.motion]
        tables = {
            "structure": stated["structure"],
            "parameters": stated["parameters"],
            "specimens": {"part": {"between": stated["between"], "stiffness": stated["size"].stiffness}},
            "motion": motion | {"pga": "0.3 g", "free_vibration": 1.0},
            "integration": {"dt": 0.005},
            "responses": {"stroke": {"peak": "deformation", "of": "part"}},
            "campaign": {"tests": 300},
        }
        return validate(Study, tables, self.key, folder=Path(os.environ["HYBRIDLAB_TEST_DATA"]) / "motions")

    def test(self, point: dict[str, float]) -> tuple[float, History]:
        history = run_test(self.study, point, self.material, STRUCTURES[self.structure]["size"])
        return replay(self.study, point, history)["stroke"], history

    def truth(self, folder: Path) -> tuple[np.ndarray, np.ndarray]:
        """Points from the parameters' distributions, and the response at each, which `folder` keeps."""
        points = sobol_design(self.study.inputs, TRUE_POINTS, 2024)
        named = (dict(zip(self.study.parameters, point, strict=True)) for point in points)
        values = kept(folder / f"truth_{self.key}", lambda: [self.test(point)[0] for point in named])
        return points, np.array(values)


def kept(path: Path, compute: Callable[[], Any]) -> Any:
    """What `compute` gives, unless an earlier run has left it at `path`."""
    if not path.exists():
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


def problems(motions: dict = MOTIONS) -> list[Problem]:
    """A Latin square: each structure meets each motion and each material once."""
    materials = list(MATERIALS)
    return [
        Problem(structure, motion, materials[(row + column) % len(materials)])
        for row, structure in enumerate(STRUCTURES)
        for column, motion in enumerate(motions)
    ]
