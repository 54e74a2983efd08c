"""Compensation and the energy monitor in the loop that runs every test."""

import numpy as np
import pytest

from benchmarks.support.real_time_frame import RECORDS, SPECIMENS, Trial
from benchmarks.support.real_time_scores import score_both
from hybridlab.controller.control import EnergyMonitor, watch_energy
from hybridlab.controller.results import StationUnavailable
from tests.controller.control.plants import DT, NOISY, TIME, run, study_with
from tests.studies import SHAKING, two_masses

LAGGING = {"gain": 0.97, "delay": 0.006, "lag": 0.012}
ELASTIC = {"law": "elastic", "k": 5e5}
LIMITS = {"stroke": 0.5, "velocity": 6.0, "force": 2.5e5}


@pytest.fixture(scope="module")
def study():
    return study_with()


@pytest.mark.parametrize(
    ("actuator", "sensors", "most"),
    [
        ({"gain": 1.0}, {}, 1e-9),
        ({"gain": 1.0}, NOISY, 0.002),
        ({"delay": 0.02}, NOISY, 0.003),
        (LAGGING, NOISY, 0.002),
        (LAGGING, {"displacement_resolution": 2e-4, "force_resolution": 200}, 0.005),
        ({"model": "servo-hydraulic", "max_force": 1e5}, NOISY, 0.01),
    ],
)
async def test_the_default_gives_the_ideal_response(study, actuator, sensors, most):
    result, error = await run(study, actuator, sensors=sensors)
    assert (result.status, result.flags) == ("completed", [])
    assert error < most
    assert abs(result.quality["delay"]) < 1e-4


async def test_an_uncompensated_lag_is_measured_and_flagged(study):
    result, _ = await run(study, {"delay": 0.01}, "none")
    assert result.status == "completed"
    assert result.quality["delay"] == pytest.approx(0.01, rel=0.02)
    assert "RMS tracking error" in result.flags[0]


async def test_an_actuator_that_saturates_is_flagged(study):
    result, _ = await run(study, LAGGING | {"max_velocity": 0.8})
    assert "RMS tracking error" in result.flags[0]


async def test_a_second_test_needs_no_identification(study):
    first, _ = await run(study, LAGGING, sensors=NOISY)
    second, error = await run(study, LAGGING, sensors=NOISY, carried=first.carried)
    assert ["identification.command" in each.history.extras for each in (first, second)] == [True, False]
    assert second.carried["model"]["tests"] == 2
    assert error < 0.002


async def test_a_failed_identification_starts_no_test(study):
    with pytest.raises(StationUnavailable, match=r"identification failed.*0\.30 times"):
        await run(study, {"gain": 0.3})


async def test_coupled_channels_and_a_second_specimen():
    yielding = two_masses()["specimens"]["link"]
    laws = [yielding["emulator"] | {"along": [-1, 1]}, {"law": "elastic", "k": 2e5, "along": [1, 0]}]
    frame = {"deformations": [{1: 1}, {2: 1}], "stiffness": [[7e5, -5e5], [-5e5, 5e5]], "emulator": laws}
    study = study_with(specimens={"frame": frame, "link": yielding})
    result, error = await run(study, {"model": "servo-hydraulic", "max_force": 2e5}, sensors=NOISY)
    assert (result.status, result.flags, len(result.carried["model"]["channels"])) == ("completed", [], 3)
    assert error < 0.03


@pytest.mark.parametrize("limits", [{}, {"limits": LIMITS}])
@pytest.mark.parametrize("clock", ["real-time", "lockstep"])
async def test_noise_in_a_quiet_start_raises_no_alarm(clock, limits):
    study = study_with(
        motion={"acceleration": [0.0] * 1000 + SHAKING.tolist(), "dt": 0.01, "free_vibration": 0}
    )
    sensors = {"displacement_noise": 5e-5, "force_noise": 50}
    result, error = await run(study, LAGGING, rig={"clock": clock}, sensors=sensors, **limits)
    assert (result.status, result.flags) == ("completed", [])
    assert error < 0.01


def one_mass(frame, laws):
    """Shaken for a moment, then left alone."""
    return study_with(
        structure={"masses": [2000], "springs": [{"between": [0, 1], "stiffness": frame, "damping": 1500}]},
        specimens={"link": {"between": [0, 1], "stiffness": 5e5}},
        laws=laws,
        motion={"acceleration": SHAKING[:100].tolist(), "dt": 0.01, "free_vibration": 20},
        parameters={},
        responses={"sway": {"peak": "displacement", "of": 1}},
    )


@pytest.mark.parametrize("frame", [0.0, 5e5, 5e6])
async def test_the_monitor_stops_a_loop_only_past_its_critical_delay_and_before_a_limit(frame):
    study, critical = one_mass(frame, ELASTIC), 1500 / 5e5
    sound, _ = await run(study, {"delay": 0.9 * critical}, "none", limits=LIMITS)
    assert sound.status == "completed"
    unstable, _ = await run(study, {"delay": 3 * critical}, "none", limits=LIMITS)
    assert "energy monitor" in unstable.reason
    assert unstable.responses["sway"] < 3 * sound.responses["sway"]
    unwatched = {"safety": {"energy_monitor": False}}
    assert (
        "limit"
        in (await run(study, {"delay": 3 * critical}, "none", None, unwatched, limits=LIMITS))[0].reason
    )


async def test_a_specimen_that_absorbs_more_than_the_lag_adds_raises_no_alarm():
    result, _ = await run(one_mass(0.0, [ELASTIC, {"law": "damper", "c": 1e4}]), {"delay": 0.012}, "none")
    assert result.status == "completed"


async def test_the_default_keeps_still_where_ats_rings_and_the_monitor_stops_that():
    study, heavy = one_mass(5e5, ELASTIC), {"delay": 0.01, "lag": 0.002, "mass": 200}
    assert (await run(study, heavy, sensors=NOISY, limits=LIMITS))[0].status == "completed"
    assert "energy monitor" in (await run(study, heavy, "ats", sensors=NOISY))[0].reason


def test_a_preloaded_specimen_may_give_back_its_energy():
    monitor, path = EnergyMonitor(DT, 0.0), 0.01 * np.sin(3 * TIME)[:, None]
    assert not any(watch_energy(monitor.table, each, each, -1e4 * np.sin(300 * each)) for each in path)


@pytest.mark.parametrize("specimen", SPECIMENS)
async def test_the_benchmark_frame_has_half_the_error_of_ats(shared_data, specimen):
    trial = Trial(2, shared_data / "motions" / RECORDS["El Centro"], 1, specimen)
    scores = await score_both(trial, 1024, trial.reference())
    assert scores["adaptive"]["true J4"] < min(
        0.5 * scores["ats"]["true J4"], 0.33 if specimen == "linear" else 1.5
    )
