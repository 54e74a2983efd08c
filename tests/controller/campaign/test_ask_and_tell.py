import csv

import numpy as np
import pytest
from scipy.io import loadmat

from hybridlab.controller.campaign import (
    Campaign,
    export,
    import_tests,
    read_history,
    read_status,
    record,
    run_campaign,
)
from hybridlab.controller.simulation import emulate
from hybridlab.controller.store import Folder
from hybridlab.substructures.errors import InputError
from tests.studies import build, two_masses


@pytest.mark.parametrize("twin", [False, "auto"])
def test_next_and_record_give_the_campaign_that_run_gives(tmp_path, twin):
    table = two_masses()
    table["specimens"]["link"]["twin"] = twin
    study = build(table)
    run_campaign(study, tmp_path / "run", seed=4)
    histories = sorted((export(tmp_path / "run") / "histories").glob("*.csv"))
    for expected, history in zip(Folder(tmp_path / "run").tests.values(), histories, strict=True):
        with Campaign(tmp_path / "told", study, seed=4) as campaign:
            assert campaign.ask().parameters == campaign.ask().parameters == expected.parameters
            record(campaign, expected.responses, history=read_history(study, [history]))
    with Campaign(tmp_path / "told") as campaign:
        assert campaign.ask() is None


def test_a_mistyped_result_is_refused_or_can_be_withdrawn(tmp_path):
    with Campaign(tmp_path, build(two_masses())) as campaign:
        campaign.ask()
        for values, cause in [
            ({"sway": 1}, "add elongation="),
            ({"swya": 1}, "did you mean 'sway'"),
            ({"sway": "3 kN"}, "sway: "),
            ({"sway": "3 cm", "Sway": "4 cm"}, "given twice"),
            ({"sway": "5 cm", "elongation": "48"}, "elongation = 48 m is over 100 times off"),
            ({"sway": "5 cm", "elongation": "48 mm", "k1": 400}, "k1 = 400 N/m is far outside"),
        ]:
            with pytest.raises(InputError, match=cause):
                record(campaign, values)
        assert (
            record(campaign, {"Sway": "5 cm", "elongation": "48 m", "k1": "300 kN/m"}).parameters["k1"] == 3e5
        )
        campaign.withdraw(1, "typed in mm")
    assert (
        not read_status(tmp_path)["tests"]
        and read_status(tmp_path)["withdrawn"][0]["responses"]["sway"] == 0.05
    )


def test_earlier_tests_are_imported_once_and_replace_the_starters(tmp_path):
    rows = "".join(
        f"{k1};{k2};{k1 / 10};{k2 / 20}\n"
        for k1, k2 in [(210, 600), (590, 700), (400, 1000), (250, 1400), (550, 1450)]
    )
    (tmp_path / "old.csv").write_text("Old tests\nK1 (kN/m);k2 [kN/m];elongation (mm);sway (mm)\n" + rows)
    with Campaign(tmp_path / "campaign", build(two_masses())) as campaign:
        assert import_tests(campaign, tmp_path / "old.csv")[2].responses == pytest.approx(
            {"elongation": 0.04, "sway": 0.05}
        )
        assert not import_tests(campaign, tmp_path / "old.csv")
        assert campaign.ask().purpose == "adaptive"


def test_an_export_is_imported_without_its_unusable_tests_and_never_as_physical(tmp_path):
    study = build(two_masses())
    run_campaign(study, tmp_path / "first", tests=2)
    with Campaign(tmp_path / "first") as campaign:
        campaign.withdraw(1, "loose bolt")
        kept = campaign.test(2).responses
    with Campaign(tmp_path / "second", study) as campaign:
        with pytest.raises(InputError, match="these tests are emulated"):
            import_tests(campaign, table := export(tmp_path / "first", histories=False) / "tests.csv")
        assert [test.responses for test in import_tests(campaign, table, emulated=True)] == [kept]


@pytest.mark.parametrize(
    ("factors", "cause"),
    [
        ((100, 1, 1), "not the laboratory's"),
        ((1, 1000, 1), "the history peaks at"),
        ((1, 1, -1), "gives out energy"),
    ],
)
def test_a_history_in_the_wrong_time_unit_or_sign_is_refused(tmp_path, factors, cause):
    study = build(two_masses())
    with Campaign(tmp_path, study) as campaign:
        result = emulate(study, campaign.ask().parameters)
        signals = np.arange(study.steps) * study.dt, result.history.displacement, result.history.force
        header = "time (s),displacement (m),force (N)"
        np.savetxt(tmp_path / "test.csv", np.column_stack(signals) * factors, delimiter=",", header=header)
        with pytest.raises(InputError, match=cause):
            record(campaign, result.responses, history=read_history(study, [tmp_path / "test.csv"]))
        assert campaign.test(1).pending


def test_an_export_has_units_and_keeps_names_as_text(tmp_path):
    responses = {"=cmd|calc": {"peak": "displacement", "of": 1}}
    run_campaign(build(two_masses(responses=responses)), tmp_path, tests=2)
    with Campaign(tmp_path) as campaign:
        campaign.annotate(1, "@SUM(A1)")
        peaks = [test.responses["=cmd|calc"] for test in campaign.tests]
    folder = export(tmp_path)
    rows = list(csv.DictReader((folder / "tests.csv").read_text().splitlines()))
    assert [float(row["'=cmd|calc (m)"]) for row in rows] == peaks
    assert (rows[0]["remarks"], rows[0]["kind"]) == ("'@SUM(A1)", "emulated")
    matlab = loadmat(folder / "campaign.mat", simplify_cells=True)
    np.testing.assert_array_equal(matlab["responses"]["values"], peaks)
    assert list(matlab["parameters"]["units"]) == ["N/m", "N/m"]
