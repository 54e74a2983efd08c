import csv

import numpy as np
import pytest
from scipy.io import loadmat, savemat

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


def record_four(folder, table):
    study = build(table)
    with Campaign(folder, study) as campaign:
        for _ in range(4):
            record(campaign, emulate(study, campaign.ask().parameters).responses)
        campaign.conclude()
    return [test.responses for test in campaign.tests]


def test_a_response_that_is_removed_and_put_back_has_its_values_again(tmp_path):
    typed, fewer = record_four(tmp_path, two_masses()), two_masses()
    del fewer["responses"]["sway"]
    with pytest.raises(InputError, match="takes no emulated tests"):
        run_campaign(build(fewer), tmp_path)
    assert Folder(tmp_path).about["response_names"] == ["elongation", "sway"]
    with Campaign(tmp_path, build(fewer)) as campaign:
        assert list(campaign.test(1).responses) == ["elongation"]
    other = fewer["responses"] | {"sway": {"peak": "displacement", "of": 2}}
    with pytest.raises(InputError, match="test 1 has no history"):
        Campaign(tmp_path, build(two_masses(responses=other)))
    with Campaign(tmp_path, build(two_masses())) as campaign:
        assert [test.responses for test in campaign.tests] == typed


def test_an_observed_history_that_cannot_be_used_is_named(tmp_path):
    record_four(tmp_path, two_masses(observations={"sway": {"times": [0, 1, 2], "values": [0, 0.01, 0]}}))
    assert "observed history of sway is not used" in read_status(tmp_path)["warnings"][0]


def test_an_export_replaces_an_earlier_one_and_nothing_else(tmp_path):
    observed = two_masses(observations={"sway": {"value": "100 mm", "sd": "30 mm"}})
    record_four(folder := tmp_path / "campaign", observed)
    assert (export(folder, tmp_path / "out") / "posterior.csv").exists()
    Campaign(folder, build(two_masses())).close()
    (tmp_path / "out/histories").mkdir()
    (tmp_path / "out/histories/test-0009-1-link.csv").touch()
    assert {path.name for path in export(folder, tmp_path / "out").rglob("*.*")} == {
        "tests.csv",
        "campaign.mat",
    }
    (tmp_path / "tests.csv").write_text("mine")
    savemat(tmp_path / "campaign.mat", {"mine": [1, 2]})
    with pytest.raises(InputError, match="not from an earlier export"):
        export(folder, tmp_path)
    assert (tmp_path / "tests.csv").read_text() == "mine"
