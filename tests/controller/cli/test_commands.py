"""The commands of a dry run, as a user types them."""

import csv
import io
import json
from pathlib import Path

import pytest

from hybridlab.controller.examples import EXAMPLES
from tests.studies import two_masses, write


def rows(ran):
    assert ran.status == 0, ran.err
    return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(io.StringIO(ran.out))]


@pytest.fixture
def study(tmp_path):
    return write(tmp_path / "study.toml", two_masses())


@pytest.mark.parametrize("case", ["two-mass", "sc-vd", "two-mass-twin"])
def test_test_and_sweep_give_the_independently_computed_peaks(cli, shared_data, tmp_path, case):
    study = shared_data / "cases" / f"{case}.toml"
    expected = json.loads((shared_data / "cases" / "expected.json").read_text())[case]["tests"]
    table = [expected[0]["parameters"], *(each["parameters"].values() for each in expected)]
    (tmp_path / "points.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in table))
    for each, swept in zip(expected, rows(cli("sweep", study, tmp_path / "points.csv")), strict=True):
        settings = [f"--set={name}={value}" for name, value in each["parameters"].items()]
        tested = cli("test", study, *settings, "--json").json
        assert tested["status"] == "completed" and tested["timing"]["missed"] == 0
        for name, peak in each["responses"].items():
            assert tested["responses"][name] == pytest.approx(peak, rel=0.005)
            assert swept[name] == pytest.approx(tested["responses"][name], rel=1e-10)


def test_a_campaign_from_run_to_predict_and_export(cli, study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran = cli("run", study, "--out", "runs/a", "--tests", 7)
    report = Path(ran.out.splitlines()[-1])
    assert ran.status == 0 and report.is_absolute() and report.is_file() and "EMULATED" in ran.out
    tests = cli("status", "runs/a", "--json").json["tests"]
    assert len(tests) == 7 and {"status", "parameters", "responses", "timing"} <= tests[0].keys()

    k1, k2 = tests[3]["parameters"].values()
    Path("points.csv").write_text(f"K2 (kN/m);k1\n{k2 / 1000};{k1}\n")
    (predicted,) = rows(cli("predict", "runs/a", "points.csv"))
    assert list(predicted) == ["k2", "k1", "elongation", "elongation_sd", "sway", "sway_sd"]
    assert predicted["sway"] == pytest.approx(
        tests[3]["responses"]["sway"], abs=3 * predicted["sway_sd"] + 1e-6
    )

    assert cli("amend", "runs/a", 2, "--withdraw", "loose bolt").status == 0
    exported = Path(cli("export", "runs/a").out.strip())
    assert "loose bolt" in (exported / "tests.csv").read_text() and len(list(exported.glob("*/*.mat"))) == 7


def test_next_and_record(cli, study, tmp_path):
    asked = cli("next", tmp_path / "a", "--study", study, "--tests", 1, "--json").json
    (told,) = cli("record", tmp_path / "a", "elongation=40 mm", "sway=0.1", "--json").json["tests"]
    assert told["parameters"] == asked["parameters"] and told["responses"] == {
        "elongation": 0.04,
        "sway": 0.1,
    }
    assert cli("next", tmp_path / "a", "--json").json == {"done": True}


@pytest.mark.parametrize("example", EXAMPLES)
def test_what_init_writes_runs_and_is_never_overwritten(cli, tmp_path, example):
    assert cli("init", tmp_path, "--example", example).status == 0
    assert cli("test", tmp_path / "study.toml", "--json").json["status"] == "completed"
    assert cli("check", tmp_path / "study.toml", "--rig", tmp_path / "rig.toml").status == 0
    assert "exists already" in cli("init", tmp_path).err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"masses"', '"mases"', "structure.mases: unknown key; did you mean 'masses'?"),
        ('"8 t"', '"8 kN/m"', "structure.masses[1]"),
        ('"200 kN/m"', '"700 kN/m"', "parameters.k1: low (700000) must be below high (600000)"),
        ('"8 t"', '"-8 t"', "structure.masses[1]: must not be negative"),
        ('"$k1"', '"$k3"', "'$k3' is not under [parameters]"),
        ("motion = {", 'motion = {file = "gone.AT2"}\n# {', "motion.file: there is no file"),
        ("integration = {", "integration = {method = 'central-difference', dt = 0.2}\n# {", "integration.dt"),
        ("name = ", "name ", "not valid TOML"),
        ("name = ", "name ", 'The line is "name '),
        pytest.param("name = ", f"deep = {'[' * 2000}\nname = ", "nested too deeply", id="nested"),
        ("name = ", "name =\N{NO-BREAK SPACE}", "Retype the no-break space"),
    ],
)
def test_a_bad_study_gets_one_plain_message_before_anything_is_written(cli, study, old, new, message):
    assert old in study.read_text()
    study.write_text(study.read_text().replace(old, new), encoding="utf-8")
    ran = cli("run", study, "--out", study.parent / "out")
    assert (ran.status, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert message in ran.err and str(study) in ran.err and not (study.parent / "out").exists()


def test_an_unwritable_output_fails_before_any_test(cli, study):
    ran = cli("run", study, "--out", study / "out")
    assert ran.status == 2 and "Test 1" not in ran.err and str(study / "out") in ran.err


@pytest.mark.parametrize("command", ["status", "report", "export", "next", "watch"])
def test_a_folder_without_a_campaign_is_named(cli, tmp_path, command):
    ran = cli(command, tmp_path)
    assert ran.status == 2 and "holds no campaign" in ran.err and not list(tmp_path.iterdir())
