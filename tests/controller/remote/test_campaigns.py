"""Whole campaigns from the command line, step by step and test by test."""

import asyncio
import json
from contextlib import ExitStack

import pytest

from hybridlab.controller.campaign import Campaign
from hybridlab.controller.emulation import play_devices
from hybridlab.controller.remote import load_station
from hybridlab.controller.remote.messages import topics
from hybridlab.controller.rig import load_rig
from hybridlab.substructures.errors import InputError
from tests.brokers import password_of
from tests.controller.remote.labs import (
    LIMITS,
    STUDY,
    Lab,
    assert_true_to_sweep,
    run_campaign_on,
    short_study,
)
from tests.studies import build, write


def stored_tests(folder):
    with Campaign(folder) as campaign:
        return [test for test in campaign.tests if test.counts]


def assert_no_secret(folder, *texts):
    kept = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    assert kept and not any(password_of("").encode() in each for each in [*kept, *map(str.encode, texts)])


async def test_two_sites_share_a_campaign_and_every_test_matches_the_sweep(broker, tmp_path, cli):
    labs = [Lab(tmp_path, broker, name, probe=True, unload=True) for name in ("north", "south")]
    table = short_study(6)
    table["campaign"]["shakedown"] = 0.25
    folder, rigs = tmp_path / "c", [part for lab in labs for part in ("--rig", lab.controller_rig())]
    arguments = "run", write(tmp_path / "study.toml", table), "--out", folder, *rigs, "--json"
    async with labs[0].serving(), labs[1].serving():
        unconfirmed = await asyncio.to_thread(cli, *arguments)
        assert unconfirmed.status == 2 and "are physical; confirm" in unconfirmed.err
        assert not (labs[0].movements or labs[1].movements)
        ran = await asyncio.to_thread(cli, *arguments, "--arm")
    assert ran.status == 0 and len(ran.json["tests"]) == 6 and len(ran.json["shakedowns"]) == 2
    assert_true_to_sweep(tests := stored_tests(folder))
    for test in tests:
        assert test.result.specimens["link"]["serial_number"] == f"{test.result.site}-1"
        assert test.result.site == test.station and test.history.steps == STUDY.steps
    assert ran.json["site_offsets"]["south"]["sway"] == pytest.approx(0, abs=1e-9)
    board = json.loads((folder / "sites.json").read_text())["sites"]
    assert [(each["site"], each["state"]) for each in board] == [("north", "offline"), ("south", "offline")]
    assert_no_secret(folder, ran.out, ran.err)
    assert_no_secret(labs[0].kept)


async def test_an_offset_between_sites_is_reported(broker, tmp_path):
    labs = Lab(tmp_path, broker, "north"), Lab(tmp_path, broker, "south", gain=2)
    async with labs[0].serving(), labs[1].serving():
        await run_campaign_on(tmp_path / "c", *(lab.station() for lab in labs), study=STUDY.with_tests(2))
    with Campaign(tmp_path / "c") as campaign:
        campaign.conclude()
        warnings = campaign.status()["warnings"]
    assert any("elongation" in each and "higher at north than at south" in each for each in warnings)


def test_step_by_step_with_specimens_at_two_laboratories_matches_the_sweep(broker, tmp_path, cli):
    table = short_study(3)
    table["specimens"]["brace"] = table["specimens"]["link"] | {"between": [0, 1]}
    study, bays = build(table), {"link": "bay1", "brace": "bay2"}

    def rig(user):
        text = "[safety]\nwatchdog = 60\n"
        for name, bay in bays.items():
            text += (
                f"[specimens.{name}]\ndriver = 'mqtt'\ntopic = 'hybridlab/devices/{bay}'\n{broker.keys(user)}"
            )
            text += f"after_test = 'reuse'\ntimeout = 60\nconnect_timeout = 60\n[specimens.{name}.limits]\n"
            text += "".join(f"{key} = '{limit}'\n" for key, limit in LIMITS.items())
        (path := tmp_path / f"{user}.toml").write_text(text)
        return path

    folder = tmp_path / "c"
    with ExitStack() as devices:
        for name, bay in bays.items():
            devices.enter_context(play_devices(study, load_rig(rig(bay), study), specimen=name))
        ran = cli(
            "run", write(tmp_path / "study.toml", table), "--out", folder, "--rig", rig("controller"), "--arm"
        )
    assert ran.status == 0, ran.err
    tests = stored_tests(folder)
    assert len(tests) == 3
    assert_true_to_sweep(tests, study)
    assert_no_secret(folder, ran.out, ran.err)


def test_a_remote_dry_run_is_one_command_and_sends_the_twin(tmp_path, cli):
    table = short_study(6)
    table["specimens"]["link"]["twin"] = "auto"
    ran = cli("run", write(tmp_path / "study.toml", table), "--out", tmp_path / "c", "--sites", 3, "--json")
    assert ran.status == 0 and ran.json["emulated"] is True
    assert {test["site"] for test in ran.json["tests"]} == {"site-1", "site-2", "site-3"}
    assert_true_to_sweep(stored_tests(tmp_path / "c"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("broker = 'mqtt://broker.invalid'", "site.broker: .* needs TLS"),
        ("broker = 'mqtts://broker.invalid'", "site.broker: .* needs a login"),
        ("broker = 'mqtts://me:hunter2@broker.invalid'", "may hold no login"),
        ("broker = 'mqtt://127.0.0.1'\nPassword = 'hunter2'", "holds no secret"),
        ("broker = 'mqtt://127.0.0.1'\npasswd = 'hunter2'", "passwd"),
        ("broker = 'mqtt://127.0.0.1'\npassword_variable = 'hunter2!'", "name of an environment variable"),
        ("broker = 'mqtt://127.0.0.1'\npassword = hunter2", "not valid TOML"),
        ("broker = 'mqtt://127.0.0.1'\n[specimens.link]\nlimits = { stroke = 1 }", "site's own rig file"),
    ],
)
def test_a_bad_site_table_is_refused_before_any_connection(tmp_path, keys, message):
    (path := tmp_path / "site.toml").write_text(f"[site]\nname = 'north'\n{keys}")
    with pytest.raises(InputError, match=message) as caught:
        load_station(path, STUDY)
    assert "hunter2" not in str(caught.value)


def test_the_site_command_refuses_bad_input(lab, cli):
    for rig, address, message in (
        (lab.rig, "mqtt://broker.invalid", "needs TLS"),
        (lab.controller_rig(), lab.broker.login("north").url, "give the rig file with the specimens"),
    ):
        ran = cli("site", "--rig", rig, "--broker", address)
        assert ran.status == 2 and message in ran.err


def test_a_sites_name_is_one_level_of_a_topic():
    assert topics("a/#+ é")[0] == "hybridlab/sites/a%2F%23%2B%20%C3%A9/requests"
