"""Whatever befalls the broker or the line: no finished test is lost, none runs twice, and nothing moves unarmed."""

import asyncio
import random
import shutil

import numpy as np
import pytest
import trustme

from hybridlab.controller.campaign import Campaign
from hybridlab.controller.remote.messages import PIECE, topics
from hybridlab.controller.remote.packing import pack_result, pack_study
from hybridlab.controller.results import OutcomeUnknown, StationUnavailable
from hybridlab.controller.simulation import emulate
from hybridlab.drivers.mqtt.connection import Connection
from hybridlab.substructures.errors import InputError
from tests.brokers import publish, until
from tests.controller.remote.labs import (
    STUDY,
    Lab,
    assert_true_to_sweep,
    held_mid_test,
    request,
    run_campaign_on,
    run_test,
    short_study,
)
from tests.drivers.mqtt.proxy import Proxy
from tests.studies import build

REQUESTS, REPLIES = topics("north")


def results_kept(lab):
    return len(list(lab.kept.glob("tests/*.npz")))


async def test_a_test_that_ends_while_the_broker_is_dead_arrives_when_it_is_back(lab, tmp_path):
    async with lab.serving(), held_mid_test(lab, run_campaign_on(tmp_path / "c", lab.station())) as campaign:
        lab.broker.kill()
        lab.release()
        await until(lambda: results_kept(lab))
        await asyncio.to_thread(lab.broker.start)
        outcome, tests = await campaign
    assert outcome.clean and len(tests) == len(lab.movements) == 3
    assert_true_to_sweep(tests)


async def test_a_silent_site_is_reported_and_its_test_goes_to_no_other(lab, tmp_path, caplog):
    other, folder = Lab(tmp_path, lab.broker, "south"), tmp_path / "c"
    with Proxy(lab.broker.port) as line:
        async with lab.serving(port=line.port, lease=1), other.serving():
            silent = lab.station()
            async with held_mid_test(lab, run_campaign_on(folder, silent, other.station())) as campaign:
                silent._line._timeout, line.delay = 0.5, 1.0
                outcome, tests = await campaign
            (pending,) = [test for test in tests if test.pending]
            assert "north has fallen silent" in caplog.text and "not run again" in outcome.interruptions[0]
            assert (pending.station, silent.state.state, len(other.movements)) == ("north", "offline", 2)
            line.delay = 0
            lab.release()
            outcome, tests = await run_campaign_on(folder, lab.station(), other.station())
    assert outcome.clean and (len(lab.movements), len(other.movements)) == (1, 2)
    assert_true_to_sweep(tests)


async def test_a_real_time_test_through_200_ms_of_delay_with_cuts(broker, tmp_path):
    lab = Lab(tmp_path, broker, rig={"clock": "real-time", "compensation": {"kind": "none"}})
    with Proxy(broker.port) as line:
        async with lab.serving(), lab.station(port=line.port) as station:
            await station.prepare(request())
            line.delay = 0.2
            async with held_mid_test(lab, station.run(request())) as test:
                # The site has begun, and its word of that is under way.
                line.cut()
                lab.release()
                await until(lambda: station.state.state == "sending" or test.done())
                line.cut()
                result = await test
    assert line.connections > 1 and len(lab.movements) == 1 and result.timing["clock"] == "real-time"
    assert_true_to_sweep([result])


async def test_lost_damaged_repeated_and_reordered_messages(lab, monkeypatch):
    shaking = 2 * np.sin(np.arange(6000) / 50)
    motion = {"acceleration": shaking.tolist(), "dt": 0.001, "free_vibration": 0}
    study = build(short_study(motion=motion, integration={"dt": "1 ms"}))
    rng, send, loop = random.Random(2), Connection.send, asyncio.get_running_loop()

    def mishandle(connection, payload):
        for _ in range(rng.choices([0, 1, 2, 3], [1, 10, 6, 3])[0]):
            copy = payload[:-1] + b"?" if rng.random() < 0.1 else payload
            loop.call_later(rng.choice([0, 0, 0.01, 0.03, 0.2]), send, connection, copy)

    monkeypatch.setattr(Connection, "send", mishandle)
    async with lab.serving(), lab.station(study) as station:
        results = [await run_test(station, request(number, study)) for number in (1, 2)]
    assert len(pack_study(study)) > PIECE and len(pack_result(results[0])) > 3 * PIECE
    assert len(lab.movements) == 2
    for result in results:
        force = emulate(study, result.parameters).history.force
        assert np.abs(result.history.force - force).max() < 1e-6 * np.abs(force).max()


async def test_old_requests_move_nothing_whether_retained_or_replayed(lax_broker, tmp_path, monkeypatch):
    lab, sent, send = Lab(tmp_path, lax_broker), [], Connection.send
    controller = lax_broker.login("controller")

    def record(connection, payload):
        sent.extend([payload] * (connection.speaks == REQUESTS))
        send(connection, payload)

    with monkeypatch.context() as patch:
        patch.setattr(Connection, "send", record)
        async with lab.serving(), lab.station() as station:
            await run_test(station, request())
            await publish(controller, REQUESTS, *sent)
            await station.recover(request())
    await publish(controller, REQUESTS, next(each for each in sent if b'"run"' in each), retain=True)
    # Armed, and with a new folder, so that not even its ledger protects it.
    async with lab.serving(folder=tmp_path / "new"):
        await publish(controller, REQUESTS, *sent, b"", retain=True)
        async with lab.station() as station:
            assert await station.recover(request()) is None
    assert len(lab.movements) == 1


async def test_a_test_that_has_run_is_never_run_again_even_after_a_restart(lab):
    results = []
    for _ in range(2):
        async with lab.serving(), lab.station() as station:
            results += [await run_test(station, request()), await run_test(station, request())]
            with pytest.raises(StationUnavailable, match="already run, with other parameters"):
                await station.prepare(request(amplitude=0.5))
    assert len(lab.movements) == 1 and all(each.responses == results[0].responses for each in results)


async def test_a_site_that_comes_back_with_another_folder_is_not_believed(lab, tmp_path):
    async with lab.serving() as site, lab.station() as station:
        shutil.copytree(lab.kept, tmp_path / "older copy")
        await run_test(station, request())
        await site._connection.close()
        async with lab.serving(folder=tmp_path / "older copy"):
            station._line._timeout = 0.3
            while not station._line.doubt:
                with pytest.raises(OutcomeUnknown):
                    await station.run(request())
            with pytest.raises(StationUnavailable, match="another folder"):
                await station.prepare(request())
    assert len(lab.movements) == 1


async def test_a_second_controller_is_turned_away_until_the_first_has_left(lab):
    async with lab.serving(lease=6):
        async with lab.station() as first, held_mid_test(lab, run_test(first, request(1))) as test:
            with pytest.raises(StationUnavailable, match="serves another controller"):
                async with lab.station():
                    pass
            lab.release()
            assert (await test).status == "completed"
        async with lab.station() as second:
            assert (await run_test(second, request(2))).status == "completed"
    assert len(lab.movements) == 2


async def test_a_wrong_password_or_an_untrusted_certificate_starts_nothing(lab, tmp_path):
    (tmp_path / "wrong").write_text("hunter2")
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.crt")
    async with lab.serving():
        for login, message in (
            ({"password_file": tmp_path / "wrong"}, "refused the login of 'controller'"),
            ({"ca_file": tmp_path / "other.crt"}, "is not trusted"),
        ):
            with pytest.raises(InputError, match=message):
                await run_campaign_on(tmp_path / "c", lab.station(login=login))
    assert not lab.movements


async def test_oversized_and_foreign_messages_disturb_no_test(lax_broker, tmp_path, caplog):
    lab, junk = Lab(tmp_path, lax_broker), (bytes(1_000_000), b"[" * 100_000, b"\x80\x04N.", b"{}\n")
    async with (
        lab.serving(),
        lab.station() as station,
        held_mid_test(lab, run_test(station, request())) as test,
    ):
        await publish(lax_broker.login("controller"), REQUESTS, *junk)
        await publish(lax_broker.login("north"), REPLIES, *junk)
        await until(lambda: caplog.text.count("ignored 1000000 bytes") == 2)
        lab.release()
        assert_true_to_sweep([await test])
    assert len(lab.movements) == 1


async def test_a_result_is_not_given_up_because_the_site_has_another_folder(lab, tmp_path):
    folder = tmp_path / "c"
    async with lab.serving(), lab.station() as station:
        with Campaign(folder, STUDY) as campaign:
            test = campaign.ask()
            await station.prepare(wanted := campaign.request(test, station))
            campaign.start(test.number, station.name, True, station.emulated, station.memory)
            await station.run(wanted)
    async with lab.serving(folder=tmp_path / "new"):
        with pytest.raises(InputError, match="begun with another folder"):
            await run_campaign_on(folder, lab.station())
    assert len(lab.movements) == 1
    async with lab.serving():
        outcome, tests = await run_campaign_on(folder, lab.station())
    assert outcome.clean and len(lab.movements) == len(tests) == 3
