import subprocess
import sys

import pytest

from hybridlab.controller.cli.summary import status_text, telling_levels
from hybridlab.controller.report.trust import findings
from hybridlab.controller.report.units import Unit, campaign_units, percent
from hybridlab.controller.report.wording import listed, probability
from hybridlab.controller.store import read_status
from tests.controller.report import campaigns

MILLIMETRES = Unit("mm", 1e-3)


def estimate(value, low, high):
    return {"value": value, "low": low, "high": high}


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((0.046, 0.0435, 0.0483), "46.0 mm (43.5 to 48.3)"),
        ((0.04602, 0.04601, 0.04604), "46.02 mm (46.01 to 46.04)"),
        ((0.09999, 0.09, 0.09999), "100 mm (90 to 100)"),
        ((12.3456, 11.0, 13.0), "12346 mm (11000 to 13000)"),
        ((0.0, -1e-9, 0.002), "0.00 mm (0.00 to 2.00)"),
        ((0.0, 0.0, 0.0), "0 mm (0 to 0)"),
        ((1e-12, 1e-13, float("inf")), "1e-09 mm (1e-10 to \N{EN DASH})"),
    ],
)
def test_an_interval_shares_its_decimals(numbers, text):
    assert MILLIMETRES.interval(estimate(*numbers)) == text


def test_a_small_probability_never_reads_as_none():
    shares = (0.0, 1e-6, 0.0004, 0.004, 0.04, 0.4, 0.996, 1.0)
    assert list(map(percent, shares)) == [
        "0%",
        "under 0.01%",
        "0.04%",
        "0.4%",
        "4.0%",
        "40%",
        "99.6%",
        "100%",
    ]
    assert probability(estimate(0.0, 0.0, 0.003)) == ("under 0.3%", "0 to 0.3")
    assert probability(estimate(1.0, 0.9, 1.0)) == ("over 90%", "90 to 100")


def test_long_lists_are_cut():
    assert [listed(range(count)) for count in (0, 1, 3)] == ["", "0", "0, 1 and 2"]
    assert listed(range(100)).endswith("6 and 93 more")


@pytest.fixture(scope="module")
def status(tmp_path_factory):
    return read_status(campaigns.eventful(tmp_path_factory.mktemp("eventful")))


def grades(status, **changes):
    return {each.topic: each.grade for each in findings(status | changes, campaign_units(status))}


@pytest.mark.parametrize(
    ("predicted", "validation", "target", "grade"),
    [
        (0.01, None, None, "good"),
        (None, None, None, "fair"),
        (0.01, 0.08, None, "poor"),
        (0.08, 0.01, None, "poor"),
        (0.01, None, 0.005, "fair"),
        (0.04, None, 0.05, "good"),
    ],
)
def test_the_surrogate_is_graded_by_its_worst_evidence(status, predicted, validation, target, grade):
    (name,) = status["response_names"]
    changes = {
        "accuracy": {name: {"range": 1.0, "before_test": predicted, "expected": 0.001, "leave_one_out": 0.0}},
        "validation": {name: {"error": validation}},
        "target_error": target,
    }
    assert grades(status, **changes)["Surrogate"] == grade


def test_an_emulated_specimen_in_a_physical_campaign_is_named(status):
    tests = [status["tests"][0] | {"specimens": {"real": {"emulated": False}, "model": {"emulated": True}}}]
    assert "EMULATED, and not tested: model." in status_text(status | {"emulated": False, "tests": tests})


def test_a_twin_that_fits_by_construction_is_not_called_good(status):
    twins = {"link": {"laws": [], "error": 0.001, "own_family": True}}
    assert grades(status, twins=twins)["Twin"] == "fair"
    assert grades(status, twins=twins, emulated=False)["Twin"] == "good"


def test_status_says_what_went_wrong(status):
    text = " ".join(status_text(status | {"name": "A\x1b[2Jname", "ending": "a cable came loose"}).split())
    assert "\x1b" not in text
    for expected in (
        "EMULATED campaign: 8 of 9 tests, 1 stopped, 1 of poor quality, 1 withdrawn or skipped",
        "STOPPED: reason",
        "LEFT OUT: flag",
        "exceeds 60 mm",
        "WARNING Campaign: The last run ended early: a cable came loose",
        "could not be tested",
        "+4.8%",
    ):
        assert expected in text


def test_status_imports_nothing_heavy(status):
    script = (
        "import sys; from hybridlab.controller.cli.commands.status import command; command(sys.argv[1]);"
        "assert not {'numpy', 'jinja2', 'pydantic'} & sys.modules.keys()"
    )
    ran = subprocess.run([sys.executable, "-c", script, status["folder"]], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize(
    ("chances", "quoted"),
    [
        ([0, 0, 0.08, 0.3, 0.55, 0.93, 1, 1, 1, 1, 1], [2, 4, 5]),
        ([0, 0, 0, 1, 1, 1], [2, 3]),
        ([0, 0, 0], [2]),
        ([1, 1, 1], [0]),
    ],
)
def test_status_quotes_a_fragility_curve_where_it_rises(chances, quoted):
    assert telling_levels(chances) == quoted
