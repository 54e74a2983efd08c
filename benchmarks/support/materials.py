"""Specimens made of OpenSees materials, and whole tests on them."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import openseespy.opensees as ops

from hybridlab.controller.results import History
from hybridlab.controller.simulation import Stepper
from hybridlab.controller.study import Study


class Size(NamedTuple):
    stiffness: float
    strength: float
    damping: float


def _steel(size: Size) -> None:
    ops.uniaxialMaterial(
        "Steel02", 1, size.strength, size.stiffness, 0.05, 18.0, 0.925, 0.15, 0.02, 1, 0.02, 1
    )


def _pinching(size: Size) -> None:
    """A trilinear backbone, with pinching, damage from ductility and energy, and softer unloading."""
    force, slip = size.strength, size.strength / size.stiffness
    backbone = [force, slip, 1.5 * force, 4 * slip, 2.5 * force, 40 * slip]
    ops.uniaxialMaterial(
        "Hysteretic", 1, *backbone, *(-each for each in backbone), 0.6, 0.3, 0.002, 0.02, 0.3
    )


def _self_centring(size: Size) -> None:
    """A flag beside a nonlinear damper on a flexible brace."""
    ops.uniaxialMaterial("SelfCentering", 2, 0.8 * size.stiffness, 0.05 * size.stiffness, size.strength, 0.6)
    ops.uniaxialMaterial("ViscousDamper", 3, 0.5 * size.stiffness, size.damping, 0.6)
    ops.uniaxialMaterial("Parallel", 1, 2, 3)


MATERIALS: dict[str, Callable[[Size], None]] = {
    "Steel02": _steel,
    "Hysteretic": _pinching,
    "SelfCentering + ViscousDamper": _self_centring,
}


def _set_time_step(dt: float) -> None:
    """ViscousDamper reads the step of the last analysis."""
    ops.wipe()
    ops.model("basic", "-ndm", 1, "-ndf", 1)
    ops.node(1, 0.0, "-mass", 1.0)
    ops.constraints("Plain")
    ops.numberer("Plain")
    ops.system("FullGeneral")
    ops.algorithm("Linear")
    ops.integrator("Newmark", 0.5, 0.25)
    ops.analysis("Transient")
    ops.analyze(1, dt)


def run_test(study: Study, point: Mapping[str, float], material: str, size: Size) -> History:
    """One hybrid test with a fresh specimen on an ideal actuator."""
    _set_time_step(study.dt)
    MATERIALS[material](size)
    ops.testUniaxialMaterial(1)
    stepper, rows = Stepper(study, point), []
    target, force = stepper.target[:, 0].data, stepper.force.data
    for _ in range(stepper.steps):
        ops.setStrain(target[0], target[1])
        force[0] = ops.getStress()
        rows.append((target[0], target[1], force[0]))
        stepper.advance()
    displacement, velocity, measured = np.array(rows).T[:, :, None]
    return History(study.dt, displacement, displacement, velocity, measured)
