"""The campaign's side of stations that are slow, stop, fall silent or disagree."""

import asyncio
from dataclasses import dataclass, field, replace

import pytest

from hybridlab.controller.campaign import Campaign, run_on
from hybridlab.controller.results import OutcomeUnknown, StationUnavailable, TestResult
from hybridlab.controller.simulation import emulate, sweep
from hybridlab.substructures.errors import InputError
from tests.studies import build, two_masses

STUDY = build(two_masses(campaign={"tests": 12}))


@dataclass
class Bench:
    name: str = "bench"
    physical: bool = True
    emulated: bool = False
    memory: str = ""
    gain: float = 1.0
    stroke: float = 1.0
    silent_at: int = 0
    armed: bool = True
    ran: list = field(default_factory=list)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        pass

    async def prepare(self, request):
        if not self.armed:
            raise StationUnavailable("not armed")

    async def run(self, request):
        self.ran.append(request)
        await asyncio.sleep(0.01)
        if request.number == self.silent_at:
            raise OutcomeUnknown("fell silent")
        result = replace(
            emulate(STUDY, request.parameters, request.amplitude), emulated=False, site=self.name
        )
        if result.responses["elongation"] > self.stroke:
            return TestResult(
                "stopped", request.parameters, {"elongation": self.stroke}, "stroke", False, out_of_range=True
            )
        return replace(result, responses={name: self.gain * each for name, each in result.responses.items()})

    async def recover(self, request):
        return None

    def discard(self, request):
        pass


async def run(folder, *stations, study=STUDY):
    with Campaign(folder, study) as campaign:
        outcome = await run_on(campaign, stations)
        campaign.conclude()
        return outcome, campaign.status()


async def test_a_physical_campaign_shakes_down_and_starts_mildest_first(tmp_path):
    bench = Bench()
    _, status = await run(tmp_path, bench)
    assert [request.amplitude for request in bench.ran] == [0.25] + 12 * [1.0]
    starters = [test["responses"]["elongation"] for test in status["tests"][:5]]
    assert starters == sorted(starters) and 1 not in status["learnt_from"] and status["emulated"] is False


async def test_stopped_tests_are_not_learnt_and_widen_the_exceedance_interval(tmp_path):
    truth = sweep(STUDY, STUDY.inputs.draw(2000, 0))["elongation"]
    stroke, limit = sorted(truth)[1400], sorted(truth)[1700]
    table = two_masses(campaign={"tests": 25})
    table["responses"]["elongation"]["limit"] = limit
    outcome, status = await run(tmp_path, Bench(stroke=stroke), study=build(table))
    stopped = {test["number"] for test in status["tests"] if test["status"] == "stopped"}
    assert not outcome.clean and 1 <= len(stopped) <= 10 and not stopped & set(status["learnt_from"])
    exceedance = status["estimates"]["elongation"]["exceedance"]
    assert exceedance["low"] <= 0.15 <= exceedance["high"] and status["untested"]["stopped"] > 0.1


async def test_a_silent_stations_test_is_never_run_again(tmp_path):
    outcome, status = await run(tmp_path, Bench(silent_at=3))
    assert "fell silent" in outcome.interruptions[0] and [test["number"] for test in status["pending"]] == [3]
    again = Bench()
    _, status = await run(tmp_path, again)
    assert 3 not in [request.number for request in again.ran]
    assert (status["tests"][1]["status"], status["tests"][1]["reason"]) == ("stopped", "cut off by a crash")


async def test_sites_share_the_work_and_their_offset_is_reported(tmp_path):
    sites = [Bench("a"), Bench("b", gain=1.1), Bench("c", armed=False)]
    outcome, status = await run(tmp_path, *sites)
    assert len(sites[0].ran) > 3 and len(sites[1].ran) > 3 and outcome.interruptions == ["c: not armed"]
    assert (
        len(status["tests"]) == 12
        and len({tuple(test["parameters"].values()) for test in status["tests"]}) == 11
    )
    assert status["site_offsets"]["b"]["sway"] == pytest.approx(1.1 / 1.05 - 1)
    assert any("higher at b than at a" in warning for warning in status["warnings"])


async def test_sites_that_take_turns_are_compared_too(tmp_path):
    await run(tmp_path, Bench("a"), study=STUDY.with_tests(2))
    _, status = await run(tmp_path, Bench("b", gain=1.1), study=STUDY.with_tests(3))
    assert status["site_offsets"]["b"]["sway"] == pytest.approx(1.1 / 1.05 - 1)


async def test_a_site_that_is_refused_cuts_off_no_test_elsewhere(tmp_path):
    sites = [Bench("a"), Bench("b", emulated=True)]
    outcome, status = await run(tmp_path, *sites, study=STUDY.with_tests(2))
    assert not sites[1].ran and "this is an emulated one" in outcome.interruptions[0]
    assert [test["status"] for test in status["tests"]] == 2 * ["completed"]


async def test_a_rehearsal_and_the_real_thing_never_share_a_folder(tmp_path):
    await run(tmp_path, Bench(emulated=True), study=STUDY.with_tests(1))
    real = Bench()
    with pytest.raises(InputError, match="tests of an emulated device"):
        await run(tmp_path, real)
    assert not real.ran


async def test_an_unarmed_rig_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="not armed"):
        await run(tmp_path, Bench(armed=False))


async def test_a_shakedown_is_repeated_as_a_shakedown(tmp_path):
    await run(tmp_path, Bench(), study=STUDY.with_tests(1))
    with Campaign(tmp_path) as campaign:
        campaign.withdraw(1, "loose bolt")
        campaign.repeat(1, "tightened")
    await run(tmp_path, bench := Bench(), study=STUDY.with_tests(2))
    assert [request.amplitude for request in bench.ran] == [0.25, 1.0]


async def test_a_single_test_that_was_abandoned_is_not_run_by_a_campaign(tmp_path):
    with Campaign(tmp_path, STUDY) as campaign:
        campaign.add({"k1": 3e4}, once=True)
    await run(tmp_path, bench := Bench(), study=STUDY.with_tests(1))
    assert [request.number for request in bench.ran] == [2, 3]
