"""Small studies whose specimen has a twin, and tests on them."""

from dataclasses import replace
from types import SimpleNamespace

from hybridlab.controller.sampling import sobol_design
from hybridlab.controller.simulation import emulate
from tests.studies import build, two_masses


def uniform(low, high):
    return {"distribution": "uniform", "low": low, "high": high}


SLIDERS = [
    {"law": "bilinear", "k": 3e5, "yield_force": 2e3, "alpha": 0.03},
    {"law": "bilinear", "k": 2e5, "yield_force": 4e3, "alpha": 0.15},
]
BOUC_WEN = {
    "law": "bouc-wen",
    "k": uniform(2e5, 1e6),
    "alpha": uniform(0, 0.4),
    "yield_force": uniform(2e3, 2e4),
}


def study_with(twin=BOUC_WEN, emulator=SLIDERS, **campaign):
    link = {"between": [1, 2], "stiffness": 5e5, "twin": twin, "emulator": emulator}
    return build(two_masses(specimens={"link": link}, campaign={"tests": 8} | campaign))


def emulated_tests(study, count, gain=1.0):
    """With the recorded force of the last one multiplied by `gain`."""
    points = sobol_design(study.inputs, count, 1)
    histories = [emulate(study, dict(zip(study.parameters, each, strict=True))).history for each in points]
    histories[-1] = replace(histories[-1], force=gain * histories[-1].force)
    return [SimpleNamespace(number=number, history=each) for number, each in enumerate(histories, 1)]
