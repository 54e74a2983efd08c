"""Whatever the fixture, the scale and the actuator, the structure responds as it would with the true specimen."""

import numpy as np
import pytest

from hybridlab.controller.loop import LocalStation
from hybridlab.controller.results import TestRequest
from hybridlab.controller.rig import Rig
from hybridlab.controller.simulation import emulate
from hybridlab.emulators.laws import Law, LawSet
from hybridlab.substructures.errors import InputError
from tests.controller.loop.bays import LIMITS, gentle
from tests.drivers.firmware import FirmwareDevice, build_library
from tests.studies import build

LAGGING = {
    "actuator": {"lag": "6 ms", "delay": "4 ms", "gain": 0.98},
    "sensors": {"displacement_noise": 1e-6},
}


def assert_true_to_the_study(made, result, share=1e-4):
    assert result.status == "completed", result.reason
    assert result.responses == pytest.approx(emulate(made.study, made.study.point()).responses, rel=share)


def with_laws(*laws, scale=0.2):
    study = gentle(scale)
    study["specimens"]["link"]["emulator"] = list(laws)
    return study


def spring(k, **options):
    return Law("elastic", {"k": k}, **options)


async def test_a_scaled_and_inclined_specimen_that_stands_for_two(bay):
    # Two devices at 60 degrees give 500 kN/m if each has 1000. At half length and quarter force, 500 again.
    keys = {"scale": {"length": 0.5, "force": 0.25}, "angle": "60 deg", "count": 2}
    made = bay(
        study=with_laws({"law": "elastic", "k": 5e5}), specimen=LawSet([spring(5e5)]), ramps=False, **keys
    )
    result = await made.test()
    assert_true_to_the_study(made, result)
    stroke = np.abs(made.truth(1)[1]).max()
    assert stroke == pytest.approx(0.25 * result.responses["elongation"], rel=1e-3)
    assert made.station.last_check.demands[0].predicted == pytest.approx(stroke, rel=1e-3)


async def test_a_time_scale_and_a_moving_mass(bay):
    # At half speed, a damper must be twice as strong to stand for the true one.
    study = with_laws({"law": "elastic", "k": 2e5}, {"law": "damper", "c": 1e4})
    specimen = LawSet([spring(2e5), Law("damper", {"c": 2e4})])
    rig = {"time_scale": 2, "compensation": {"kind": "none"}}
    made = bay("real-time", study, rig, specimen=specimen, actuator={"mass": 800}, moving_mass=800)
    result = await made.test()
    assert_true_to_the_study(made, result, 0.003)
    assert result.timing["step"] == 0.008 and made.station.last_check.test_duration == pytest.approx(
        8, rel=0.01
    )


async def test_a_map_spreads_two_channels_over_three_actuators(bay):
    study, levers = gentle(0.1), np.array([[1.0, 0.0], [0.0, 1.0], [0.5, -0.5]])
    laws = [{"law": "elastic", "k": 2e5, "along": along} for along in levers.tolist()]
    stiffness = (2e5 * levers.T @ levers).tolist()
    study["specimens"]["link"] = {
        "deformations": [{1: 1.0}, {2: 1.0}],
        "stiffness": stiffness,
        "emulator": laws,
    }
    del study["responses"]["elongation"]
    jacks = LawSet([spring(2e5, along=along) for along in np.eye(3)], 3)
    made = bay(study=study, specimen=jacks, ramps=False, map=levers.tolist(), limits=[LIMITS] * 3)
    result = await made.test()
    assert_true_to_the_study(made, result)
    assert result.history.extras["actuator_position"] == pytest.approx(
        result.history.target @ levers.T, abs=1e-7
    )


async def test_a_damper_is_tested_slowly_only_with_its_viscous_part_computed(bay):
    damper = {"law": "damper", "c": 2e4}
    study = with_laws({"law": "elastic", "k": 2e5}, damper)
    with pytest.raises(InputError, match="rate-dependent, and would lose its viscous force"):
        bay(study=study)
    made = bay(study=study, specimen=LawSet([spring(2e5), Law("damper", {"c": 2e4})]), numerical=damper)
    assert_true_to_the_study(made, await made.test())


async def test_a_slow_test_keeps_to_its_ramp_and_takes_the_time_that_check_said(bay):
    ramp = {"speed": "100 mm/s", "settle": "2 ms", "average": "2 ms"}
    made = bay(rig={"ramp": ramp, "safety": {"watchdog": 0.03}}, study=gentle(0.2), timeout=0.04, probe=False)
    assert_true_to_the_study(made, await made.test())
    command = made.truth(0)[0]
    assert np.abs(np.diff(command)).max() <= 1e-4 * 1.001
    assert len(command) * 0.001 == pytest.approx(made.station.last_check.test_duration, rel=0.1)


@pytest.mark.parametrize("clock", ["lockstep", "real-time"])
async def test_the_c_device_end_runs_a_whole_test(bay, tmp_path, clock):
    library = build_library(tmp_path)
    made = bay(clock, end=lambda *parts: FirmwareDevice(library, *parts))
    assert_true_to_the_study(made, await made.test(), 1e-3)


async def test_the_rig_is_identified_once_and_what_is_learnt_is_carried(bay):
    made = bay("real-time", with_laws({"law": "elastic", "k": 2e5}), **LAGGING)
    first = await made.test()
    made.new_station()
    second = await made.test(carried=first.carried)
    assert "identification.position" in first.history.extras.keys() - second.history.extras.keys()
    for result in (first, second):
        assert_true_to_the_study(made, result, 0.01)
        assert not result.flags and abs(result.quality["delay"]) < 3e-4 and result.quality["rms_error"] < 0.01
    assert second.carried["model"] != first.carried["model"]


async def test_a_test_that_tracks_poorly_is_flagged(bay):
    made = bay("real-time", gentle(0.2), {"compensation": {"kind": "none"}}, actuator={"delay": "12 ms"})
    result = await made.test()
    quality = result.quality
    assert result.status == "completed" and "energy error" in result.flags[0]
    assert quality["delay"] == pytest.approx(0.012, rel=0.1) and quality["tracking_indicator"] < 0


async def test_the_demand_carries_a_margin_and_comes_from_the_twin(bay):
    made = bay()
    result = await made.test(twin={"link": [{"name": "elastic", "parameters": {"k": 1e6}}]})
    found = made.station.last_check
    assert result.out_of_range and found.source == "the twin" and not made.hardware.runs
    assert [demand.needed / demand.predicted for demand in found.demands] == pytest.approx([1.2, 1.2])


async def test_a_limit_in_mid_test_leaves_a_lower_bound(bay):
    made = bay(
        specimen=LawSet([Law("bilinear", {"k": 5e5, "yield_force": 1500.0})]),
        limits=LIMITS | {"stroke": 0.072},
    )
    result = await made.test()
    assert result.out_of_range and "would pass the stroke limit" in result.reason
    assert 0.065 < result.responses["elongation"] <= 0.072 and np.abs(made.truth(-1)[1]).max() <= 0.072


async def test_noisy_sensors_raise_no_alarm_while_the_structure_is_still():
    study = build(gentle())
    noisy = {"driver": "emulator", "sensors": {"displacement_noise": "0.05 mm", "force_noise": "50 N"}}
    async with LocalStation(study, Rig.model_validate({"specimens": {"link": noisy}})) as station:
        assert (await station.run(TestRequest(study.point(), amplitude=1e-4))).reason == ""


async def test_two_emulated_specimens_each_get_their_own_force():
    table = gentle()
    table["specimens"]["brace"] = table["specimens"]["link"] | {"between": [0, 1], "stiffness": 6e5}
    study = build(table)
    rig = Rig.model_validate(
        {"specimens": {"brace": {"driver": "emulator", "count": 3}, "link": {"driver": "emulator"}}}
    )
    async with LocalStation(study, rig) as station:
        result = await station.run(TestRequest(study.point()))
    assert result.responses == pytest.approx(emulate(study, study.point()).responses, rel=1e-9)
