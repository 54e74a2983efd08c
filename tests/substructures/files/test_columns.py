import contextlib
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridlab.substructures.errors import InputError
from hybridlab.substructures.files.columns import read_columns
from hybridlab.substructures.files.table import parse_table
from hybridlab.substructures.files.text import DATA_LIMIT, MOST_LINES
from hybridlab.substructures.files.writing import write_csv

UNITS = {"k1": "N/m", "damping_ratio": ""}
CLEAN = "k1 (kN/m),damping_ratio\n250.5,0.05\n1200,0.125\n"
SAME = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'k1 (kN/m),damping_ratio\n"250,5","0,05"\n1200,"0,125"',
    "spaces and decimal commas": "k1 (kN/m)  damping_ratio\n250,5  0,05\n1200  0,125",
    "tabs": CLEAN.replace(",", "\t"),
    "aligning tabs": "k1 [kN/m]\tdamping_ratio\n250.5\t\t0.05\n1200\t0.125",
    "titles": "sep=,\nSweep of k1 and damping_ratio\nRows,2\n\n" + CLEAN,
    "comments": "# k1,damping_ratio\n" + CLEAN.replace("\n1200", "\n# 1,2\n1200"),
    "numpy header": "# k1 damping_ratio\n2.505e5 5e-2\n1.2e6 1.25e-1\n",
    "empty rows": CLEAN.replace("\n", "\n,\n \n"),
    "letter case": CLEAN.upper().replace("_", " "),
    "percent": "k1 [N/mm],damping_ratio (%)\n250.5,5\n1200,12.5",
    "row of units": "damping_ratio,k1\n%,[kN/m]\n5,250.5\n12.5,1200",
    "commented units": "k1,damping_ratio\n# kN/m,-\n250.5,0.05\n1200,0.125",
    "labels": 'test,note,by,k1 (kN/m),damping_ratio\nA,"soft, first",me,250.5,0.05\nB,,me,1200,0.125',
    "row numbers": ",k1 (kN/m),damping_ratio\n0,250.5,0.05\n1,1200,0.125",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "fortran": "k1 damping_ratio\n2.505D5 .05\n1.2D+6 .125",
}
REFUSED = {
    "k1,damping_ratio\n1,2\nn/a,2": 'line 3, column "k1": "n/a" is not a finite number',
    "k1,damping_ratio\n#DIV/0!,2\n1,2": 'line 2, column "k1"',
    "k1,damping_ratio\n1e999,2": "not a finite number",
    "k1,damping_ratio\n1,\n1,2": 'line 2, column "damping_ratio": the cell is empty',
    "k1,damping_ratio\n250,5,0,05": "line 2 has 4 cells where 2",
    "k1,damping_ratio,note\n1,2,\n250,5,0.05,": "line 3 has",
    'k1,damping_ratio\n"1,200",0.05': "thousands separator",
    "k1;damping_ratio\n1.200;5": "decimal mark or a thousands separator",
    "k1;damping_ratio\n1,200;5": "decimal mark or a thousands separator",
    "k1;damping_ratio\n1.200;0,05": "thousands separator",
    'k1,damping_ratio\n"1,2\n3,4': "line 2: a quotation mark",
    "k1 (kN),damping_ratio\n1,2": 'column "k1": "kN" has the wrong dimension',
    "k1,damping_ratio\nstiff,low\n1,2": "neither numbers nor known units",
    "k1 (kN/m),damping_ratio\nN/m,-\n1,2": "Keep one",
    "k1,K1,damping_ratio\n1,2,3": "two columns",
    "k1,zeta\n1,2": 'no column named "damping_ratio". The header has "k1", "zeta"',
    "1,2\n3,4": "row of column names",
    "k1,damping_ratio\n": "no rows",
    "": "empty",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_tables_as_people_save_them(save, text):
    columns = read_columns(save(text), UNITS)
    assert columns["k1"] == pytest.approx([250_500, 1_200_000])
    assert columns["damping_ratio"] == pytest.approx([0.05, 0.125])


@pytest.mark.parametrize(("text", "cause"), REFUSED.items())
def test_doubtful_tables_name_the_file_and_the_cause(save, text, cause):
    with pytest.raises(InputError, match=f"points.csv: .*{cause}"):
        read_columns(save(text, "points.csv"), UNITS)


def test_one_column_with_decimal_commas(save):
    assert read_columns(save("k1\n250,5\n3,25"), {"k1": "N/m"})["k1"].tolist() == [250.5, 3.25]


def test_names_that_differ_only_in_case_are_kept_apart(save):
    columns = read_columns(save("k,K\n1,2"), {"K": "", "k": ""})
    assert {name: values[0] for name, values in columns.items()} == {"k": 1, "K": 2}


def test_a_misspelt_optional_column_is_not_passed_over(save):
    assert list(read_columns(save("k1,note\n1,soft"), UNITS, optional=["damping_ratio"])) == ["k1"]
    with pytest.raises(InputError, match='unknown column "dampng"'):
        read_columns(save("k1,dampng\n1,2"), UNITS, optional=["damping_ratio"])


def test_a_spare_column_is_named(save, caplog):
    assert list(read_columns(save("k1,sway,damping_ratio\n1,2,3"), UNITS)) == list(UNITS)
    assert '"sway"' in caplog.text


def test_a_bad_cell_deep_in_a_long_file(save):
    with pytest.raises(InputError, match="line 25002"):
        read_columns(save("k1,damping_ratio\n" + "1,2\n" * 25_000 + "1,x\n1,2"), UNITS)


def test_files_that_are_not_tables(save, tmp_path):
    paths = {
        "UTF-16": save(CLEAN.encode("utf-16"), "wide.csv"),
        "2,000,000 lines": save("\n" * (MOST_LINES + 1), "long.csv"),
        "over 100 MB": save("", "large.csv"),
        "folder": tmp_path,
        "cannot read": tmp_path / "absent.csv",
    }
    with paths["over 100 MB"].open("wb") as file:
        file.truncate(DATA_LIMIT + 1)
    for cause, path in paths.items():
        with pytest.raises(InputError, match=cause):
            read_columns(path, UNITS)


@given(
    st.lists(st.sampled_from([*'01,;\t\n\n ."#(-e', "k1", '""', "m", "\n1,2"])).map("".join), st.booleans()
)
def test_any_text_gives_finite_numbers_or_a_message(text, named):
    with contextlib.suppress(InputError):
        table = parse_table(text, ["k1"] if named else [])
        assert np.isfinite(table.numbers(range(table.width))).all()


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from([list, np.array])
)
def test_written_numbers_come_back_exactly(values, kind):
    stream = io.StringIO()
    write_csv(stream, {"=k": np.array(values), "z": kind(values)}, {"=k": "N/m"})
    table = parse_table(stream.getvalue(), ["=k", "z"])
    assert table.headings == [("=k", "N/m"), ("z", "")]
    assert table.numbers([0, 1]).T.tolist() == [values, values]


def test_written_text_stays_text_in_a_spreadsheet(tmp_path):
    write_csv(tmp_path / "out.csv", {"@name": ["=1+1", "\t-x", "a,\nb"], "x": np.array([-1.5, np.nan, 2])})
    assert (tmp_path / "out.csv").read_bytes() == b"'@name,x\n'=1+1,-1.5\n'\t-x,\n\"a, b\",2.0\n"
