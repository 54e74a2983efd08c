import html
import re
import shlex

import pytest

from hybridlab.controller.campaign import Campaign, run_test
from hybridlab.controller.report import write_report
from hybridlab.controller.report.sections import tests as tests_section
from hybridlab.controller.store import Folder, read_status
from tests.controller.report import campaigns
from tests.studies import build, two_masses, write


def body(path):
    return re.search(r"<main>(.*)</main>", path.read_text("utf-8"), re.DOTALL)[1]


def words(path):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body(path))).split())


def test_the_command_brings_stale_estimates_up_to_date(cli, tmp_path):
    limited = {"elongation": {"peak": "deformation", "of": "link", "limit": "50 mm"}}
    campaigns.told_by_hand(tmp_path, 12, responses=two_masses()["responses"] | limited)
    ran = cli("report", tmp_path)
    assert (ran.status, ran.out.splitlines()[-1]) == (0, str(tmp_path / "report.html"))
    assert read_status(tmp_path)["up_to_date"]
    # The elongation is uniform from 20 to 60 mm, and the sway from 50 to 150 mm.
    text = words(tmp_path / "report.html")
    assert "25% chance of exceeding 50 mm" in text and "22.0 to 58.0 mm" in text
    assert re.search(r"100(\.0)? mm on average", text)
    assert "12 tests ran on another system" in text
    assert "EMULATED" not in text and "Histories" not in text
    assert str(tmp_path) not in (tmp_path / "report.html").read_text("utf-8")


def test_a_folder_in_use_is_reported_as_stored_and_left_alone(cli, tmp_path):
    with Campaign(campaigns.told_by_hand(tmp_path, 5)):
        ledger = (tmp_path / "campaign.sqlite").read_bytes()
        ran = cli("report", tmp_path, "--out", tmp_path / "early.html")
        assert (tmp_path / "campaign.sqlite").read_bytes() == ledger
    assert ran.status == 0 and "in use" in ran.err
    assert "out of date" in words(tmp_path / "early.html")


@pytest.mark.parametrize(("tests", "said"), [(0, "No test has a result yet"), (2, "too few sound tests")])
def test_too_few_tests(tmp_path, tests, said):
    text = words(write_report(campaigns.told_by_hand(tmp_path, tests)))
    assert said in text and "on average" not in text


def test_one_test_without_parameters(tmp_path):
    table = two_masses(parameters={})
    for spring in table["structure"]["springs"]:
        spring["stiffness"] = "400 kN/m"
    table["responses"]["sway"]["limit"] = "1 mm"
    result, _ = run_test(build(table), out=tmp_path)
    text = words(write_report(tmp_path))
    assert f"{1e3 * result.responses['sway']:.3g} mm above its limit of 1 mm" in text
    assert "Histories" in text and "Response surface" not in text


def test_the_command_that_a_report_gives_runs_its_test_again(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result, folder = run_test(write(tmp_path / "study.toml", two_masses()), {"k1": "333 kN/m"}, out="kept")
    report = write_report(folder)
    command = shlex.split(html.unescape(re.search(r"<pre>hybridlab (.*?)</pre>", body(report))[1]))
    assert cli(*command, "--json").json["responses"] == pytest.approx(result.responses)
    assert "too few" not in words(report)


def test_a_stopped_peak_is_only_a_lower_bound(tmp_path):
    with Campaign(tmp_path, build(two_masses())) as campaign:
        campaigns.tell(campaign, {}, status="stopped", reason="too far", responses={"sway": 0.05})
    text = words(write_report(tmp_path))
    assert "at least 50.0 mm" in text and "\N{GREATER-THAN OR EQUAL TO} 50.0" in text
    assert "Stopped: too far" in text


def test_a_damaged_history_does_not_cost_the_report(tmp_path):
    Folder(campaigns.tall(tmp_path, 2)).history_path(2).write_bytes(b"not HDF5")
    assert "test-0002.h5, is damaged" in words(write_report(tmp_path))


def test_the_histories_share_one_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(tests_section, "_POINTS_IN_ALL", 6000)
    with Campaign(campaigns.tall(tmp_path, 30, concluded=False)) as campaign:
        campaigns.tell(campaign, {}, status="stopped", reason="too far")
        report = write_report(tmp_path)
    assert "holds 5 of the 31 histories" in words(report) and "<option>Test 31</option>" in body(report)
    leaves = re.findall(r"<template>.*?</template>", body(report), re.DOTALL)
    assert len(leaves) == 5 and sum(map(len, leaves)) < 20 * 6000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "holds no campaign"),
        ([".", "--out", "campaign.sqlite"], "end its name with .html"),
        ([".", "--out", "absent/report.html"], "there is no folder absent"),
    ],
)
def test_bad_input(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(campaigns.told_by_hand(tmp_path, 0))
    ran = cli("report", *arguments)
    assert ran.status == 2 and cause in ran.err
