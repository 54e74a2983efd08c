"""A folder of each released format, and what it held when it was written. Neither is ever rewritten."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from hybridlab.controller.campaign import Campaign, export, predict, read_status, run_campaign
from hybridlab.controller.report import write_report
from hybridlab.controller.store import Folder
from hybridlab.controller.store.ledger import FORMAT
from hybridlab.substructures.errors import InputError

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path):
    held = json.loads((FORMATS / f"{request.param}.json").read_text(encoding="utf-8"))
    return shutil.copytree(FORMATS / str(request.param), tmp_path / "campaign"), held


def test_it_opens_whole(stored):
    folder, held = stored
    for test, expected in zip(Folder(folder).tests.values(), held["tests"], strict=True):
        assert (test.history and abs(test.history.force).max()) == expected.pop("peak_force")
        assert {key: getattr(test, key) for key in expected} == expected
    status = read_status(folder)
    assert {name: each["mean"] for name, each in status["posterior"].items()} == held["posterior_mean"]
    assert status["estimates"]["sway"]["mean"] == held["mean_sway"]
    for name, values in predict(folder, held["points"]).items():
        assert values == pytest.approx(held["predicted"][name], rel=1e-4)
    assert "loose bolt" in write_report(folder).read_text(encoding="utf-8")
    assert "squeaked" in (export(folder) / "tests.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["50% #2 & more", "pr\N{LATIN SMALL LETTER U WITH DIAERESIS}fung %41"])
def test_it_opens_under_any_path(stored, name):
    folder = stored[0].rename(stored[0].with_name(name))
    # POSIX allows two slashes in front, which is how a network share's path begins on Windows.
    for path in [folder, f"/{folder}"] if os.name == "posix" else [folder]:
        assert len(Folder(path).tests) == len(stored[1]["tests"])


def test_it_goes_on(stored):
    folder, held = stored
    with Campaign(folder) as campaign:
        study = campaign.study
    assert run_campaign(study, folder).finished[0].parameters == held["tests"][-1]["parameters"]
    status = read_status(folder)
    assert (
        len(status["tests"]) == 8
        and status["learnt_from"][-1] == 9
        and status["twins"]["link"]["tests"][-1] == 9
    )


def test_a_later_format_is_refused_and_left_alone(stored):
    ledger = stored[0] / "campaign.sqlite"
    with closing(sqlite3.connect(ledger)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = ledger.read_bytes()
    with pytest.raises(InputError, match="upgrade hybridlab"):
        Campaign(stored[0])
    assert ledger.read_bytes() == before
