"""The wrong gain, and movements of our own."""

import numpy as np
import pytest

from hybridlab.controller.results import StationUnavailable
from hybridlab.emulators.laws import Law, LawSet
from tests.controller.loop.bays import FORCE, STROKE, gentle

CLOCKS = pytest.mark.parametrize("clock", ["lockstep", "real-time"])
RINGS = {"law": "sc-vd", "k1": 5e5, "k2": 5e4, "preload": 3000}
NOISE = {"displacement_noise": "0.002 mm", "force_noise": "3 N"}


def study_of(**emulator):
    study = gentle()
    study["specimens"]["link"]["emulator"] = emulator
    return study


@CLOCKS
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("force-gain=-1", "wrong sign"),
        ("force-gain=0.2248", r"0\.22\d times what the declared"),
        ("force-gain=4.448", "check the load cell's units"),
        ("force-gain=1000", "check the load cell's units"),
        ("force-gain=0", "inconclusive"),
        ("displacement-stuck", "moved 0.00 times|did not settle"),
    ],
)
async def test_a_wrong_gain_is_refused_within_the_caps(bay, clock, fault, message):
    made = bay(clock, rig={"ramp": {"speed": 0.1, "timeout": 0.05}})
    made.faults.switch_on(fault)
    with pytest.raises(StationUnavailable, match=f"the probe failed.*({message})"):
        await made.test()
    _, displacement, force = np.abs(made.truth(0)).max(axis=1)
    assert len(made.hardware.runs) == 1 and displacement <= 0.02 * STROKE and force <= 0.1 * FORCE
    assert len(list((made.folder / "journals").glob("*.probe-*"))) == 1 and not made.operator.permit.tests


async def test_a_probe_that_stays_inside_a_gap_is_inconclusive(bay):
    made = bay(study=study_of(**RINGS, gap="3 mm"), sensors=NOISE)
    with pytest.raises(StationUnavailable, match=r"inconclusive.*raise probe.amplitude"):
        await made.test()


async def test_a_larger_probe_crosses_the_gap(bay):
    assert (
        await bay(study=study_of(**RINGS, gap="3 mm"), sensors=NOISE, probe={"amplitude": "5 mm"}).prepare()
        is None
    )


@pytest.mark.parametrize("share", [1.0, 0.3])
async def test_a_dampers_coefficient_is_compared(bay, share):
    study = study_of(law="damper", c=1e4)
    study["specimens"]["link"]["stiffness"] = 0
    made = bay("real-time", study, specimen=LawSet([Law("damper", {"c": share * 1e4})]), sensors=NOISE)
    if share == 1:
        assert await made.prepare() is None
    else:
        with pytest.raises(StationUnavailable, match=r"0\.(3|29)\d* times"):
            await made.prepare()


async def test_a_specimen_without_an_emulator_is_held_to_its_declared_stiffness(bay):
    study = gentle(0.2)
    specimen = LawSet([Law("elastic", {"k": 4.5e5})])
    del study["specimens"]["link"]["emulator"]
    made = bay(study=study, specimen=specimen, ramps=False)
    assert (await made.test()).status == "completed"
    assert made.station.last_check.source == "the declared stiffness"


async def test_probe_identification_and_unloading_are_capped_and_recorded(bay):
    keys = {"probe": {"amplitude": "1.5 mm", "force": "900 N"}, "actuator": {"lag": "5 ms"}, "sensors": NOISE}
    made = bay("real-time", **keys)
    extras = (await made.test()).history.extras
    assert len(made.hardware.runs) == 4
    for run, purpose in enumerate(["probe", "identification"]):
        _, displacement, force = made.truth(run)
        assert 2e-4 < np.abs(displacement).max() <= 1.5e-3 and np.abs(force - force[0]).max() <= 900
        assert np.abs(extras[f"{purpose}.position"]).max() == pytest.approx(
            np.abs(displacement).max(), rel=0.1
        )
    _, displacement, force = made.truth(3)
    assert abs(force[-1]) < 0.01 * FORCE < abs(force[0]) and np.abs(np.diff(displacement)).max() < 1e-4
    assert extras["unloading.load"][-1] == pytest.approx(force[-1], abs=30)


async def test_a_load_cells_offset_does_not_make_a_damper_unload(bay):
    study = study_of(law="damper", c=1e4)
    study["specimens"]["link"]["stiffness"] = 0
    made = bay("real-time", study, {"compensation": {"kind": "none"}})
    sense = made.hardware.sense
    made.hardware.sense = lambda: np.add(sense(), [0, 0.01 * FORCE]).tolist()
    result = await made.test()
    assert (result.status, result.pause, len(made.hardware.runs)) == ("completed", "", 2)
