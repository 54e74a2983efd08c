import json

import numpy as np
import pytest
import scipy.io

from hybridlab.substructures.errors import InputError
from hybridlab.substructures.files.force_records import read_force_record

TIME = np.arange(40) / 300
MILLIMETRES = 10 * np.sin(60 * TIME)
KILONEWTONS = 3 * np.sin(60 * TIME + 0.5)
UNITS = {"displacement_units": "mm", "force_units": "kN"}


def table(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in zip(*columns, strict=True))])


def assert_is_the_loop(record, timed):
    assert record.displacement == pytest.approx(MILLIMETRES / 1000)
    assert record.force == pytest.approx(KILONEWTONS * 1000)
    assert record.time == (pytest.approx(TIME, abs=1e-9) if timed else None)


@pytest.mark.parametrize(
    ("text", "options", "timed"),
    [
        (table("Load (kN),Time (ms),Disp. (mm)", KILONEWTONS, TIME * 1000 + 50, MILLIMETRES), {}, True),
        (table("LVDT 1,Cell\nmm,kN", MILLIMETRES, KILONEWTONS), {}, False),
        (table("t,D,V,F", TIME.round(4), MILLIMETRES, TIME, KILONEWTONS), UNITS, True),
        (table("", MILLIMETRES, KILONEWTONS), {**UNITS, "dt": 1 / 300}, True),
        (
            table("", TIME, KILONEWTONS, MILLIMETRES),
            {**UNITS, "time": 1, "force": 2, "displacement": "3"},
            True,
        ),
        (table("x1 (mm),x2 (mm),f (kN)", TIME, MILLIMETRES, KILONEWTONS), {"displacement": "X2"}, False),
        (
            json.dumps(
                {"dt": 1 / 300, "force units": "kN", "force": [*KILONEWTONS], "u (mm)": [*MILLIMETRES]}
            ),
            {},
            True,
        ),
    ],
    ids=["named", "by units", "rounded times", "bare pair", "numbered", "picked", "json"],
)
def test_layouts(save, text, options, timed):
    assert_is_the_loop(read_force_record(save(text), **options), timed)


def test_two_files(save):
    paths = save(table("", MILLIMETRES), "d.txt"), save(table("", KILONEWTONS), "f.txt")
    assert_is_the_loop(read_force_record(*paths, **UNITS), timed=False)
    with pytest.raises(InputError, match=r"short\.txt: there are 39 forces but 40"):
        read_force_record(paths[0], save(table("", KILONEWTONS[1:]), "short.txt"), **UNITS)


def test_two_files_on_different_clocks(save):
    paths = save(table("t,d", TIME, MILLIMETRES), "d.txt"), save(table("t,f", 2 * TIME, KILONEWTONS), "f.txt")
    with pytest.raises(InputError, match="other times"):
        read_force_record(*paths, **UNITS)


def test_matlab_vectors(tmp_path):
    scipy.io.savemat(
        tmp_path / "test.mat", {"force": KILONEWTONS, "time": TIME[:, None], "disp": MILLIMETRES}
    )
    assert_is_the_loop(read_force_record(tmp_path / "test.mat", **UNITS), timed=True)


def test_unitless_and_uneven(save):
    record = read_force_record(save("t,d,f\n1,0,0\n1.1,2,5\n3,1,-1"), unitless=True)
    assert record.force.tolist() == [0, 5, -1]
    assert record.time == pytest.approx([0, 0.1, 2])


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (table("d,f (kN)", MILLIMETRES, KILONEWTONS), {}, "--displacement-units"),
        (table("d (in),f", MILLIMETRES, KILONEWTONS), UNITS, 'units are "in", not "mm"'),
        (table("d (mm),f1 (kN),f2 (kN)", MILLIMETRES, KILONEWTONS, TIME), {}, '--force.*2: "f1", 3: "f2"'),
        (table("", TIME, MILLIMETRES, KILONEWTONS), UNITS, "which column is the displacement"),
        (table("", KILONEWTONS, MILLIMETRES), UNITS, "gives out energy"),
        (table("d,f", MILLIMETRES, KILONEWTONS), {**UNITS, "force": 1}, "cannot be both"),
        (table("t,d,f", TIME, MILLIMETRES, KILONEWTONS), {**UNITS, "dt": 0.5}, "Leave out --dt"),
        ("t,d,f\n0,0,0\n1,1,1\n1,2,2\n5,1,1", UNITS, "line 4: the time does not increase"),
        ("t,d,f\n0 s,0,0\n1 s,1,1\n2 s,2,2", UNITS, "units go in the heading"),
        ('{"d": [0, 1, null], "f": [0, 1, 2]}', UNITS, "sample 3 is not a finite"),
        ('{"d": [0, 1, 2], "f": [0, 1, 2], "dt": null}', UNITS, '"dt" must be'),
        ('{"d": [0, 1, 2],}', UNITS, "not valid JSON"),
    ],
    ids=range(12),
)
def test_doubtful_records_are_asked_about(save, text, options, cause):
    with pytest.raises(InputError, match=cause):
        read_force_record(save(text), **options)


def test_real_specimens(shared_data):
    folder = shared_data / "specimens"
    for entry in json.loads((folder / "manifest.json").read_text(encoding="utf-8"))["files"]:
        paths = [folder / part["file"] for part in (entry, entry.get("force_file")) if part]
        with pytest.raises(InputError, match="--displacement"):
            read_force_record(*paths)
        columns = {"displacement": 2, "force": 3} if paths[0].suffix == ".json" else {}
        record = read_force_record(*paths, unitless=True, **columns)
        assert record.force.size == entry["rows"]
        assert [record.displacement.min(), record.displacement.max()] == entry["disp_range"]
        assert [record.force.min(), record.force.max()] == entry["force_range"]
        assert np.trapezoid(record.force, record.displacement) == pytest.approx(
            entry["work_file_units"], rel=1e-5
        )


def test_an_empty_last_column_keeps_the_others_their_headings(save):
    path = save("time (s),displacement (mm),force (kN)\n0,0,\n0.1,1,\n0.2,3,\n")
    with pytest.raises(InputError, match=r'which column is the force.*"time".*"displacement"'):
        read_force_record(path)


def test_a_column_of_velocities_is_read_too(save):
    path = save("t (s),x (mm),Velocity (mm/s),force (kN)\n0,0,5,0\n0.1,1,15,2\n0.2,3,20,4\n")
    assert read_force_record(path).velocity == pytest.approx([0.005, 0.015, 0.02])
