"""Actuators made of scipy's filters, and whole tests on the product's emulated ones."""

import numpy as np
from scipy import signal

from hybridlab.controller.control import compensate, identification_signal, identify, observe
from hybridlab.controller.loop import LocalStation
from hybridlab.controller.results import TestRequest
from hybridlab.controller.rig import Rig
from hybridlab.controller.simulation import emulate
from tests.studies import build, two_masses

DT = 1 / 1024
TIME = DT * np.arange(6 * 1024)
TONES = 0.01 * np.tanh(TIME) ** 4 * (np.sin(7 * TIME) + 0.5 * np.sin(16 * TIME) + 0.2 * np.sin(27 * TIME))
NOISY = {
    "displacement_noise": 1e-5,
    "displacement_resolution": 1e-5,
    "force_noise": 10,
    "force_resolution": 10,
}


def lagging(gain=0.96, steps=6, lag=0.008):
    """Numerator and denominator of a gain, a delay and a first-order lag."""
    numerator, denominator = signal.bilinear([1.0], [lag, 1], 1 / DT)
    return np.concatenate([np.zeros(steps), gain * numerator]), denominator


def identified(plant, noise=0.0, stiffness=5e5):
    command = identification_signal(DT, 1e-3)[:, 0]
    reached = signal.lfilter(*plant, command)
    return identify(
        command, reached + np.random.default_rng(0).normal(0, noise, len(command)), stiffness * reached, DT
    )


def follow(compensator, plant, targets=TONES, force=lambda step, reached: 5e5 * reached):
    """Commands and displacements."""
    state, rows = np.zeros(max(*map(len, plant)) - 1), np.zeros((len(targets), 2, 1))
    for step, (target, (command, reached)) in enumerate(zip(targets, rows, strict=True)):
        compensate(compensator.table, np.array([[target]]), command)
        reached[:], state = signal.lfilter(*plant, command, zi=state)
        observe(compensator.table, command, reached, force(step, reached))
    return rows[:, :, 0].T


def error(found, wanted):
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


def study_with(laws=None, **changes):
    table = two_masses(integration={"dt": DT}) | changes
    if laws:
        table["specimens"]["link"]["emulator"] = laws
    return build(table)


async def run(study, actuator, kind="adaptive", carried=None, rig=None, **keys):
    """The result, and its targets' error against an ideal test."""
    specimens = {name: {"driver": "emulator", "actuator": actuator} | keys for name in study.specimens}
    table = {
        "clock": "real-time",
        "compensation": {"kind": kind, "identification": 4},
        "specimens": specimens,
    }
    async with LocalStation(study, Rig.model_validate(table | (rig or {}))) as station:
        result = await station.run(TestRequest(study.point(), carried=carried or {}))
    return result, error(
        result.history.target, emulate(study, study.point()).history.target[: result.history.steps]
    )
