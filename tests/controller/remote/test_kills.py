"""The real commands, killed in the middle of a physical test."""

import asyncio
import os
import signal
import sys
from contextlib import asynccontextmanager

import pytest

from hybridlab.controller.results import StationUnavailable
from tests.brokers import ROOT, password_of, until
from tests.controller.remote.labs import (
    HELD_AT,
    assert_true_to_sweep,
    held_mid_test,
    request,
    run_campaign_on,
    run_test,
    short_study,
)
from tests.studies import write

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and a pseudo-terminal")


@asynccontextmanager
async def command(*arguments, password="", **streams):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "HYBRIDLAB_MQTT_PASSWORD": password}
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "hybridlab.controller.cli", *map(str, arguments), env=environment, **streams
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()


@asynccontextmanager
async def site_command(lab, *options, **streams):
    login = lab.broker.login(lab.name)
    address = "--broker", login.url, "--username", lab.name, "--ca-file", login.ca_file, "--lease", 3
    streams |= {"password": password_of(lab.name), "stdout": asyncio.subprocess.PIPE}
    async with command("site", "--rig", lab.rig, *address, *options, **streams) as process:
        assert await process.stdout.readline() == b"ready\n"
        yield process


async def test_a_killed_controller_resumes_with_the_test_that_finished_without_it(lab, tmp_path):
    study, folder = write(tmp_path / "study.toml", short_study()), tmp_path / "c"
    async with lab.serving(lease=1):
        async with (
            command("run", study, "--out", folder, "--rig", lab.controller_rig(), "--arm") as controller,
            held_mid_test(lab, controller.wait()),
        ):
            controller.kill()
        lab.release()
        outcome, tests = await run_campaign_on(folder, lab.station())
    assert outcome.clean and len(tests) == len(lab.movements) == 3
    assert_true_to_sweep(tests)


async def test_a_site_armed_at_its_terminal_stops_its_test_when_it_is_killed(lab):
    keyboard, terminal = os.openpty()
    streams = {"stdin": terminal, "stderr": asyncio.subprocess.PIPE}
    async with site_command(lab, "--tests", 5, **streams) as site, lab.station(timeout=200) as station:
        os.write(keyboard, b"yes\n")
        refused = asyncio.ensure_future(station.prepare(request()))
        shown = (await site.stderr.readuntil(b"smaller number:")).decode()
        os.write(keyboard, b"no\n")
        with pytest.raises(StationUnavailable, match="only its operator can arm it"):
            await refused
        assert "Test 1 of 'Two masses'" in shown and "stroke" in shown and not lab.movements

        async def consent():
            await site.stderr.readuntil(b"smaller number:")
            os.write(keyboard, b"yes\n")

        async with held_mid_test(lab, asyncio.gather(run_test(station, request()), consent())) as test:
            site.kill()
            await until(lambda: any(lab.kept.glob("tests/*.npz")))
            async with lab.serving(armed=False):
                result, _ = await test
                with pytest.raises(StationUnavailable, match="not armed"):
                    await station.prepare(request(2))
    os.close(keyboard)
    os.close(terminal)
    assert (result.status, result.reason, len(lab.movements)) == ("stopped", "the site has ended", 1)


async def test_a_power_cut_at_a_site_leaves_a_stopped_test_with_its_history(lab, tmp_path):
    folder, station = tmp_path / "c", lab.station(timeout=200)
    async with (
        site_command(lab, "--arm", "--tests", 5) as site,
        held_mid_test(lab, run_campaign_on(folder, station)) as campaign,
    ):
        site.send_signal(signal.SIGSTOP)
        os.kill(lab.movements[0], signal.SIGKILL)
        site.kill()
        await site.wait()
        lab.release()
        async with lab.serving():
            outcome, (test,) = await campaign
            assert not outcome.clean and "in the middle of the test" in test.result.reason
            assert test.history.steps <= HELD_AT and len(lab.movements) == 1
            _, tests = await run_campaign_on(folder, lab.station())
    assert [test.status for test in tests] == ["stopped", "completed", "completed"]
    assert len(lab.movements) == 3
