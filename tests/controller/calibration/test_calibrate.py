"""Calibration on records whose law is known, through Python and the command."""

import json
import tomllib

import numpy as np
import pytest
import scipy.io

from hybridlab.controller.calibration import (
    NAMED_LAWS,
    ForceRecord,
    calibrate,
    calibrating,
    read_force_record,
)
from hybridlab.controller.study import load_study
from hybridlab.controller.study.fields import to_plain
from hybridlab.controller.twin.model import Model
from hybridlab.emulators.laws import Law, LawSet
from hybridlab.substructures.errors import InputError
from tests import studies

TIME = np.linspace(0, 6, 601)
PATH = 0.004 * TIME * np.sin(2 * np.pi * TIME)
SPEED = 0.004 * (np.sin(2 * np.pi * TIME) + 2 * np.pi * TIME * np.cos(2 * np.pi * TIME))
BILINEAR = {"k": 5e5, "yield_displacement": 0.004, "alpha": 0.1}
BOUC_WEN = BILINEAR | {"n": 2.0, "shape": 0.7}


def measured(*laws, noise=0.01):
    force = LawSet(laws).follow(PATH, SPEED)[:, 0, 0]
    return force + np.random.default_rng(0).normal(0, noise * np.abs(force).max(), len(force))


FORCE = measured(Law("bilinear", BILINEAR))


@pytest.fixture
def record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "brace.csv"
    np.savetxt(
        path, np.c_[TIME, 1e3 * PATH, FORCE / 1e3], delimiter=",", header="t (s),u (mm),F (kN)", comments=""
    )
    return path


@pytest.fixture
def brief(monkeypatch):
    """For tests that do not need the chains to agree."""
    monkeypatch.setattr(calibrating, "_DRAWS", (20,))


def pasted(text, folder):
    """The specimen of a study in which `text` stands for its twin and emulator."""
    table = studies.two_masses()
    del table["specimens"]
    path = studies.write(folder / "study.toml", table)
    head = '[specimens.link]\nbetween = [1, 2]\nstiffness = "2000 kN/m"\n'
    path.write_text(f"{path.read_text(encoding='utf-8')}{head}{text}\n", encoding="utf-8")
    return load_study(path).specimens["link"]


def assert_recovered(calibration, truth):
    assert calibration.parameters.keys() == truth.keys()
    for name, figures in calibration.parameters.items():
        assert abs(figures["mean"] - truth[name]) < 3.5 * figures["sd"] < 0.5 * truth[name], name


def test_a_bouc_wen_law_is_recovered_and_predicts_the_cycles_left_out():
    found = calibrate(ForceRecord(PATH, measured(Law("bouc-wen", BOUC_WEN))), "Bouc Wen")
    assert_recovered(found, BOUC_WEN)
    assert (found.error, found.held_out_error) == pytest.approx((0.01, 0.01), rel=0.3)
    assert found.fits
    assert found.warnings == []
    band = found.band
    assert np.mean((band.low < band.measured) & (band.measured < band.high)) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(
    "rows", [np.arange(601), np.flatnonzero(np.arange(601) % 4 != 1)], ids=["even", "uneven"]
)
def test_a_damper_in_parallel_is_recovered_from_the_times(rows):
    force = measured(Law("elastic", {"k": 2e5}), Law("damper", {"c": 2e4, "exponent": 0.5}))
    found = calibrate(ForceRecord(PATH[rows], force[rows], TIME[rows]), "elastic + damper", check=False)
    assert_recovered(found, {"1.k": 2e5, "2.c": 2e4, "2.exponent": 0.5})
    assert found.parameters["2.c"]["unit"] == "N*s/m"


def test_auto_finds_a_self_centring_law(brief):
    law = Law("sc-vd", {"k1": 2e6, "k2": 1e5, "preload": 5e3, "gap": 1e-3})
    found = calibrate(ForceRecord(PATH, measured(law)), check=False)
    assert "sc-vd" in found.name
    assert len(found.parameters) <= 5
    assert found.error < 0.011


def test_the_cycles_left_out_take_no_part_in_their_prediction(brief):
    honest = calibrate(ForceRecord(PATH, FORCE), "bilinear")
    first = honest.check.first
    assert 0.25 <= np.abs(np.diff(PATH[first - 1 :])).sum() / np.abs(np.diff(PATH)).sum() < 0.45
    broken = calibrate(ForceRecord(PATH, np.r_[FORCE[:first], 0.5 * FORCE[first:]]), "bilinear")
    np.testing.assert_array_equal(broken.held_out_force, honest.held_out_force)
    assert not broken.fits
    assert "does not fit" in broken.warnings[0]


def test_a_law_that_fits_but_does_not_predict_is_pointed_out(brief):
    found = calibrate(
        ForceRecord(PATH, np.clip(5e5 * PATH, -9e3, 9e3) * np.linspace(1, 0.75, 601)), "elastic"
    )
    assert found.error < 0.1 < found.held_out_error
    assert "Do not trust" in found.warnings[0]


def test_a_single_push_is_fitted_but_not_checked(brief):
    push = np.linspace(0, 0.02, 100)
    found = calibrate(ForceRecord(push, np.minimum(5e5 * push, 1800 + 5e4 * push)), "bilinear")
    assert found.laws[0].parameters == pytest.approx(BILINEAR, rel=1e-3)
    assert found.held_out_error is None


def test_chains_that_disagree_give_no_intervals(brief):
    found = calibrate(ForceRecord(PATH, FORCE), "bilinear", check=False)
    assert not found.parameters["k"].keys() & {"mean", "sd", "low", "high"}
    assert "not converged" in found.warnings[0]


def test_a_fit_at_the_end_of_its_prior_is_pointed_out(brief):
    twin = {"law": "bilinear", **BILINEAR, "k": {"distribution": "uniform", "low": 1e5, "high": "480 kN/m"}}
    assert "end of the prior of k" in " ".join(
        calibrate(ForceRecord(PATH, FORCE), twin, check=False).warnings
    )


@pytest.mark.parametrize("law", [*NAMED_LAWS, "bilinear+damper"])
def test_every_laws_blocks_load_and_give_its_force(law, brief, tmp_path):
    rows = slice(0, 240, 4)
    found = calibrate(ForceRecord(PATH[rows], FORCE[rows], TIME[rows]), law, check=False)
    specimen = pasted(f"{found.twin_block}\n{found.emulator_block}", tmp_path)
    twin = Model(to_plain(specimen.twin))
    for laws in ([each.at({}) for each in specimen.emulator], twin.laws(twin.centre)):
        force = LawSet(laws).follow(*found.record[:2])[:, 0, 0]
        np.testing.assert_allclose(force, found.force, atol=3e-3 * np.abs(found.force).max())


def test_the_command_prints_a_twin_that_loads_and_serves_as_priors(cli, record, tmp_path):
    ran = cli("calibrate", record, "--law", "bilinear")
    assert ran.status == 0, ran.err
    assert pasted(ran.out, tmp_path).twin[0].k.median == pytest.approx(5e5, rel=0.02)
    assert ran.out.splitlines()[-1].endswith(str(tmp_path / "brace.calibration.html"))
    (tmp_path / "law.toml").write_text(ran.out, encoding="utf-8")
    again = cli("calibrate", record, "--priors", "law.toml", "--json").json
    assert {name: each["mean"] for name, each in again["parameters"].items()} == pytest.approx(
        BILINEAR, rel=0.03
    )
    assert again["fits"]
    assert tomllib.loads(again["twin_block"])["twin"]["law"] == "bilinear"


def test_offsets_signs_and_formats_give_the_same_law(cli, record, brief):
    scipy.io.savemat("raw.mat", {"disp": 150 + 1e3 * PATH, "force": 30 - FORCE / 1e3})
    raw = ["calibrate", "raw.mat", "--law", "bilinear", "--displacement-units", "mm", "--force-units", "kN"]
    assert "--zero" in cli(*raw).err
    assert "--flip" in cli(*raw, "--zero").err
    found = cli(*raw, "--zero", "--flip", "--json").json["parameters"]
    assert {name: each["best"] for name, each in found.items()} == pytest.approx(BILINEAR, rel=0.03)


def test_the_seed_decides_the_result(cli, record, brief):
    first, again, other = (
        cli("calibrate", record, "--law", "bilinear", "--json", "--seed", n).out for n in "112"
    )
    assert first == again != other


def test_the_page_draws_the_loops_and_keeps_a_title_as_text(tmp_path):
    from tests.browser import chromium, visiting

    title = "<img src=x onerror=alert(1)>.csv"
    calibrate(ForceRecord(PATH, FORCE), "bilinear").plot(tmp_path / "page.html", title)
    with chromium() as browser, visiting(browser, tmp_path / "page.html") as page:
        page.wait_for_selector(".legendtext")
        assert page.inner_text("h1") == title
        assert page.locator(".legendtext").all_text_contents()[:3] == ["90% band", "Measured", "Fitted"]
        assert 'twin.law = "bilinear"' in page.inner_text("body")


def test_a_measured_column_is_predicted_within_a_tenth_of_its_peak(shared_data):
    record = read_force_record(shared_data / "specimens" / "rc_column_gill1979.mat", unitless=True)
    found = calibrate(record, "peak-oriented")
    assert found.held_out_error < 0.1
    assert "read them as SI" in json.dumps(found.to_dict()["warnings"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--law", "boucwen"], "bouc-wen"),
        (["--law", "elastic+" * 4 + "elastic"], "limit is 4"),
        (["--law", "iwan+iwan+iwan+iwan"], "limit is 30"),
        (["--law", "iwan", "--priors", "law.toml"], "either --law or --priors"),
        (["--priors", "absent.toml"], "absent.toml"),
        (["--plot", "brace.csv"], "must end in .html"),
        (["--plot", "absent/page.html"], "cannot write"),
        (["--dt", "3 kg"], "--dt"),
        (["--flip"], "Leave out --flip"),
    ],
)
def test_bad_options_are_refused(cli, record, options, cause):
    ran = cli("calibrate", record, *options)
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err


ANY = {"distribution": "uniform", "low": 1, "high": 2}
ENDLESS = np.sin(np.arange(10_000) / 2)


@pytest.mark.parametrize(
    ("signals", "law", "cause"),
    [
        ((PATH[:10], FORCE[:10]), "auto", "at least 20 samples"),
        ((PATH[1:], FORCE), "auto", "displacement must be one finite number"),
        ((PATH, np.r_[FORCE[1:], np.nan]), "auto", "force must be one finite number"),
        ((PATH, 0 * FORCE), "auto", "force never changes"),
        ((PATH, FORCE, TIME[::-1]), "auto", "times must increase"),
        ((ENDLESS, ENDLESS), "auto", "over 500 cycles"),
        ((PATH, PATH - SPEED, TIME), "damper", "helps the motion"),
        ((PATH, FORCE), "damper", "no times"),
        ((PATH, FORCE), {"law": "damper", "c": ANY}, "no times"),
        ((PATH, FORCE), {"law": "elastic", "k": 1}, "nothing to calibrate"),
        ((PATH, FORCE), {"law": "elastic", "k": "$k"}, "not uncertain parameters"),
        ((PATH, FORCE), {"law": "elastic", "k": ANY, "along": [1, 1]}, "one channel"),
        ((PATH, FORCE), {"law": "mine:Law"}, "may not name code"),
        ((PATH, FORCE), {"law": "bilinear", "k": ANY}, "yield_force"),
        ((PATH, FORCE), {"law": "bilinear", **BILINEAR, "alpha": ANY}, "alpha must lie"),
    ],
    ids=range(15),
)
def test_bad_records_and_priors_are_refused(signals, law, cause):
    with pytest.raises(InputError, match=cause):
        calibrate(ForceRecord(*signals), law)
