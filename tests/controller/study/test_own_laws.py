import re

import pytest

from hybridlab.controller.simulation import demand
from hybridlab.controller.study import study_from_json
from tests.studies import two_masses, write

LAW = "class Law:\n    def force(self, displacement, velocity):\n        "


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def (:", "cannot import .*SyntaxError.*line 1"),
        (
            "class Law:\n    def __init__(self):\n        {}['k']",
            r"cannot construct .*KeyError: 'k' \(.*py, line 3",
        ),
        ("class Law: ...", "give it a method force"),
        (LAW + "pass", "must return one number, not None"),
        (LAW + "return displacement if abs(displacement) < 1e-3 else 1 / 0", "ZeroDivisionError.*line 3"),
    ],
)
def test_a_fault_in_a_users_law_is_one_plain_message(cli, tmp_path, monkeypatch, source, message):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / f"{tmp_path.name}.py").write_text(source)
    table = two_masses()
    table["specimens"]["link"]["emulator"] = {"law": f"{tmp_path.name}:Law"}
    ran = cli("check", write(tmp_path / "study.toml", table))
    assert ran.status == 2 and re.search(message, ran.err), ran.err


def test_planning_from_a_stored_study_imports_no_law():
    table = two_masses()
    table["specimens"]["link"]["emulator"] = {"law": "elastic", "k": "500 kN/m"}
    linear = study_from_json(table)
    table["specimens"]["link"]["emulator"] = {"law": "not_on_this_machine:Law"}
    stored = study_from_json(table, trusted=True)
    assert demand(stored, stored.medians) == pytest.approx(demand(linear, linear.medians))
