import contextlib
import math
import subprocess
import sys

import pint
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridlab.substructures.errors import InputError
from hybridlab.substructures.files import readable_unit, to_si, unit_factor
from hybridlab.substructures.files.unit_definitions import READABLE


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("500 kN/m", "N/m", 5e5),
        ("500KN/M", "N/m", 5e5),
        ("2.5e3", "N/m", 2500),
        ("200 t", "kg", 2e5),
        ("0.3 g", "m/s^2", 2.941995),
        ("300 g", "kg", 0.3),
        ("5 %", "", 0.05),
        ("1 m/s2", "m/s**2", 1),
        ("1 m/s²", "m/s2", 1),
        ("1 m s-2", "m/s2", 1),
        ("1 cm/sec^2", "m/s2", 0.01),
        ("1 CM/SEC/SEC", "m/s2", 0.01),
        ("250 gal", "m/s2", 2.5),
        ("1 kip", "N", 4448.2216152605),
        ("1 lb", "N", 4.4482216152605),
        ("1 lb", "kg", 0.45359237),
        ("1 kip-in", "N*m", 112.9848290276167),
        ("3 kN·s/m", "N*s/m", 3000),
        ("3 kNs/mm", "N*s/m", 3e6),
        ("1 kN*(s/mm)^0.5", "N*(s/m)**0.5", 1000 * math.sqrt(1000)),
        ("2 kN m/rad", "N*m", 2000),
        ("90 deg", "rad", math.pi / 2),
        ("90°", "rad", math.pi / 2),
        ("2 Hz", "rad/s", 4 * math.pi),
        ("2 Hz", "1/s", 2),
        ("1024 1/s", "Hz", 1024),
        ("1/1024 s", "s", 1 / 1024),
        ("3 /mm", "1/m", 3000),
        ("\N{MINUS SIGN}2 µm", "m", -2e-6),
    ],
)
def test_quantities_as_people_type_them(text, unit, value):
    assert to_si(text, unit) == pytest.approx(value, rel=1e-13)


@pytest.mark.parametrize(
    ("text", "unit", "cause"),
    [
        ("2 ton", "kg", "ambiguous"),
        ("2 mn", "N", "mN or MN"),
        ("500 kN", "N/m", "wrong dimension"),
        ("30 deg", "", "plain number"),
        ("0,5 m", "m", "decimal comma"),
        ("1 200 kN", "N", "thousands"),
        ("kN", "N", "begin with a number"),
        ("nan m", "m", "begin with a number"),
        ("1e999 m", "m", "too large"),
        ("1/0 s", "s", "zero"),
        ("3 furlong", "m", "not a known unit"),
        ("9**9**9**9 m", "m", "not a unit"),
        ("1 m^9^9^9", "m", "not a unit"),
        ("1 (((km^9)^9)^9)^9", "m", "not a unit"),
        ("1 " + "m*" * 10_000 + "m", "m", "too long"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_quantities_name_their_cause(text, unit, cause):
    with pytest.raises(InputError, match=cause):
        to_si(text, unit)


@given(st.lists(st.sampled_from([*"019.-/*^() ,%{}_é", "m", "km", "GN", "g", "in", "s", "^9"])).map("".join))
def test_any_text_gives_a_finite_number_or_a_message(unit_text):
    with contextlib.suppress(InputError):
        assert math.isfinite(to_si(f"2 {unit_text}", "m"))


def test_factors_agree_with_pints_own_definitions():
    full = pint.UnitRegistry()
    same = {"m": "km cm um inch ft", "s": "ms us min hour day", "kg": "gram t lb slug Mg", "J": "kJ MJ mJ"}
    same |= {"N": "mN daN kN MN GN kgf tf lbf kip", "Pa": "kPa MPa GPa bar psi ksi", "rad": "mrad deg turn"}
    for si_unit, names in same.items():
        for name in names.split():
            assert unit_factor(name, si_unit) == pytest.approx(
                full.Quantity(1, name).m_as(si_unit), rel=1e-12
            )


@pytest.mark.parametrize(
    ("si_unit", "value", "label"),
    [
        ("m", 0.03, "mm"),
        ("m", -3, "m"),
        ("N/m", 5e5, "kN/m"),
        ("kg", 2e4, "t"),
        ("m/s^2", 3, "g"),
        ("V", 9, "V"),
    ],
)
def test_readable_units(si_unit, value, label):
    assert readable_unit(si_unit, value)[0] == label


def test_every_readable_unit_can_be_read_back():
    for si_unit, choices in READABLE.items():
        assert {label: unit_factor(label, si_unit) for label in choices} == choices


def test_readable_units_load_no_heavy_library():
    script = (
        "import sys; from hybridlab.substructures.files import readable_unit; readable_unit('m', 1);"
        "print({'numpy', 'pint'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
