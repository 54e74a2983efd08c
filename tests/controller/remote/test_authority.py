"""A site is master of its own laboratory."""

import asyncio
import io
import json
import pickle

import numpy as np
import pytest

from hybridlab.controller.remote import messages, station
from hybridlab.controller.remote.line import Line, LineError
from hybridlab.controller.remote.packing import pack_result, pack_study, unpack_result
from hybridlab.controller.results import StationUnavailable
from hybridlab.controller.simulation import emulate
from hybridlab.substructures.errors import InputError
from tests.brokers import until
from tests.controller.remote.labs import LIMITS, STUDY, Lab, held_mid_test, request, run_test, short_study
from tests.studies import build


class Person:
    def __init__(self, *answers):
        self.answers, self.questions, self.told = asyncio.Queue(), [], []
        for answer in answers:
            self.answers.put_nowait(answer)

    async def ask(self, question):
        self.questions.append(question)
        return await self.answers.get()

    def tell(self, message):
        self.told.append(message)


async def test_an_unarmed_site_does_not_even_probe(broker, tmp_path):
    lab = Lab(tmp_path, broker, probe=True)
    async with lab.serving(armed=False), lab.station() as site:
        for call in (site.prepare, site.run):
            with pytest.raises(StationUnavailable, match="not armed; only its operator can arm it"):
                await call(request())
    assert not lab.movements


async def test_an_arming_covers_its_number_of_tests(lab):
    async with lab.serving(tests=2), lab.station() as site:
        for number in (1, 2):
            await run_test(site, request(number))
        with pytest.raises(StationUnavailable, match="used up"):
            await run_test(site, request(3))
    assert len(lab.movements) == 2


async def test_an_arming_at_the_terminal_ends_with_the_controller_that_it_was_given_for(lab):
    person = Person("yes", "no")
    async with lab.serving(armed=False, attendant=person):
        async with lab.station() as site:
            for number in (1, 2):
                await run_test(site, request(number))
        async with lab.station() as site:
            with pytest.raises(StationUnavailable, match="an earlier run"):
                await run_test(site, request(3))
    assert len(person.questions) == len(lab.movements) == 2
    assert any("Still armed for 8 test(s)" in each for each in person.told)


async def test_a_yes_for_a_withdrawn_test_arms_no_other(lab):
    person = Person()
    async with lab.serving(armed=False, attendant=person), lab.station() as site:
        first = asyncio.ensure_future(site.prepare(request(1)))
        await until(lambda: site.state.state == "waiting")
        assert "Is the bay clear?" in site.state.detail
        first.cancel()
        second = asyncio.ensure_future(site.prepare(request(2)))
        await until(lambda: any("Test 2 of" in each for each in person.told))
        for answer in ("yes", "no"):
            person.answers.put_nowait(answer)
        with pytest.raises(StationUnavailable, match="not armed"):
            await second
    assert not lab.movements


async def test_ctrl_c_at_the_controller_stops_the_test_and_disarms_the_site(lab):
    async with lab.serving(), lab.station() as site:
        async with held_mid_test(lab, run_test(site, request())) as test:
            test.cancel()
            result = await test
        with pytest.raises(StationUnavailable, match="arming was cancelled"):
            await site.prepare(request(2))
    assert (result.status, result.reason, len(lab.movements)) == ("stopped", "stopped by the controller", 1)


async def test_a_site_that_is_closed_mid_test_says_why(lab):
    serving = lab.serving()
    await serving.__aenter__()
    async with lab.station() as site, held_mid_test(lab, run_test(site, request())) as test:
        closing = asyncio.ensure_future(serving.__aexit__(None, None, None))
        result = await test
    await closing
    assert (result.status, result.reason) == ("stopped", "stopped by the site's operator")


async def test_a_sites_limits_hold_whatever_the_controller_claims(broker, tmp_path):
    lab = Lab(tmp_path, broker, limits=LIMITS | {"stroke": "5 mm"})
    rigid = {"link": [{"name": "elastic", "parameters": {"k": 1e6}}]}
    table = short_study()
    table["specimens"]["link"] |= {"stiffness": "20 MN/m", "emulator": {"law": "elastic", "k": "20 MN/m"}}
    async with lab.serving():
        async with lab.station() as site:
            declined = await run_test(site, request(1, twin=rigid))
        assert declined.out_of_range and "not begun" in declined.reason and not lab.movements
        async with lab.station(build(table)) as site:
            stopped = await run_test(site, request(2))
    assert stopped.status == "stopped" and "stroke" in stopped.reason
    assert 0 < np.abs(stopped.history.displacement).max() <= 0.005


@pytest.mark.parametrize(
    ("section", "content", "message"),
    [
        ("motion", {"file": "rig.toml"}, "may not name a file"),
        ("specimens", {"link": {"between": [1, 2], "stiffness": 1, "emulator": {"law": "a:B"}}}, "name code"),
        ("limits", {"stroke": 10}, "limits"),
        ("integration", {"dt": 6e-8}, "at most 1000 MB"),
    ],
)
async def test_a_study_is_data_only(lab, monkeypatch, section, content, message):
    monkeypatch.setattr(
        station, "pack_study", lambda _: json.dumps(short_study() | {section: content}).encode()
    )
    async with lab.serving(), lab.station() as site:
        with pytest.raises(StationUnavailable, match=message):
            await site.prepare(request())
    assert not lab.movements


async def test_an_order_is_data_only(lab):
    sound = {"campaign": "../../c", "number": 1, "study": 64 * "0", "parameters": {}, "physical": True}
    line = Line("north", lab.broker.login("controller"), 60, lambda _: None)
    async with lab.serving():
        await line.open()
        for change in ({"study": "../rig"}, {"amplitude": 2.0}, {"number": -1}):
            with pytest.raises(LineError, match=f"not understood \\(order.{next(iter(change))}"):
                await line.ask("prepare", order=messages.Order.model_construct(**sound | change), attempt="a")
        with pytest.raises(LineError, match="at most 16 MB"):
            await line.ask("study", b"{", order=messages.Order(**sound), size=10**9)
        with pytest.raises(LineError, match=r"versions .* update the older"):
            await line.ask("status", version=99)
        await line.close()
    assert not lab.movements


async def test_a_site_must_be_what_the_controller_expects(lab):
    table = short_study(responses={"sway": {"peak": "displacement", "of": 1}})
    table["specimens"] = {"brace": table["specimens"]["link"]}
    async with lab.serving():
        for site, message in (
            (lab.station(emulated=True), "is physical, .* says emulated = true"),
            (lab.station(build(table)), r"'link' \(serial number north-1\), but .* are: brace"),
        ):
            with pytest.raises(StationUnavailable, match=message):
                async with site:
                    pass


def test_a_site_is_sent_no_observations():
    study = build(short_study(observations={"sway": {"value": 0.01, "sd": 0.001}}))
    assert pack_study(study.with_tests(77)) == pack_study(STUDY)


def test_a_study_too_long_for_a_site_is_refused_at_once():
    with pytest.raises(InputError, match="at most 1000 MB"):
        pack_study(STUDY.replace(integration=STUDY.integration.model_copy(update={"dt": 6e-8})))


def test_a_result_survives_packing_and_its_text_cannot_steer_a_terminal():
    result = emulate(STUDY, STUDY.point())
    result.reason, result.flags = "a\x1b[2Jb", ["c\rd"]
    back = unpack_result(io.BytesIO(pack_result(result)))
    assert back.to_json() == result.to_json() | {"reason": "a [2Jb", "flags": ["c d"]}
    assert np.array_equal(back.history.force, result.history.force)


def test_a_result_is_never_a_pickle_nor_compressed():
    np.savez(pickled := io.BytesIO(), result=np.array([{}], dtype=object))
    np.savez_compressed(compressed := io.BytesIO(), result=np.zeros(10**6, np.uint8))
    for content in (pickled.getvalue(), compressed.getvalue(), pickle.dumps({})):
        with pytest.raises(ValueError, match=r"pickle|compressed|zip"):
            unpack_result(io.BytesIO(content))
