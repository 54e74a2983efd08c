import json

import numpy as np
import pytest
import scipy.io

from hybridlab.substructures.errors import InputError
from hybridlab.substructures.files import GRAVITY
from hybridlab.substructures.motions import read_motion
from hybridlab.substructures.motions.reading import SIZE_LIMIT

TIME = np.arange(60) * 0.02
IN_G = (0.3 * np.sin(9 * TIME + 0.1) * np.exp(-TIME)).round(5)
IN_GAL = IN_G * GRAVITY * 100
BOTH = {"dt": 0.02, "units": "g"}


def wrapped(values, per_row, layout="15.6E"):
    rows = (values[start : start + per_row] for start in range(0, len(values), per_row))
    return "".join("".join(format(value, layout) for value in row) + "\n" for row in rows)


def columns(*series, separator=","):
    return "".join(
        separator.join(f"{value:.7g}" for value in row) + "\n" for row in zip(*series, strict=True)
    )


def peer(kind="ACCELERATION TIME SERIES IN UNITS OF G", sizes="NPTS= 60, DT= .0200 SEC", body=None):
    return f"PEER NGA RECORD\nTest quake, 90\n{kind}\n{sizes}\n{body or wrapped(IN_G, 5)}"


def csmip(name, values):
    sizes = "   60 points of {} data equally spaced at  .020 sec, in cm/sec2. (8f10.5)\n"
    blocks = "".join(sizes.format(kind) + wrapped(values, 8, "10.5f") for kind in ("accel", "veloc"))
    return (
        f"Corrected accelerogram   1234   Chan  1:  {name}   from\nUncorrected data\nQuake\n{blocks}/& End\n"
    )


def smc(kind="2 CORRECTED ACCELEROGRAM"):
    integers, reals = [0] * 15 + [1, 60] + [0] * 31, [0.0, 50.0] + [0.0] * 48
    header = kind + "\n*" * 10 + "\n" + wrapped(integers, 8, "10d") + wrapped(reals, 5)
    return header + "| remark\n" + wrapped(IN_GAL, 8, "10.5f")


def cosmos(kind="Corrected acceleration"):
    reals = [0.0] * 33 + [0.005] + [0.0] * 27 + [20.0]
    return (
        f"{kind}   (Format v01.20 with 13 text lines)\nQuake\nSta Chan   1: 90 Deg (Rcrdr Chan 1)\n"
        f"  62 Real-header values follow on  13 lines, Format= (5F15.6)\n{wrapped(reals, 5, '15.6f')}"
        "   60 acceleration pts, approx 1 secs, units=cm/sec2(04),Format=(8F10.5)\n"
        f"{wrapped(IN_GAL, 8, '10.5f')}End-of-data for Chan 1 acceleration\n"
    )


def esm(kind="ACCELERATION"):
    return (
        f"SAMPLING_INTERVAL_S: 0.02\nNDATA: 60\nUNITS: cm/s^2\nDATA_TYPE: {kind}\nUSER5: \n{columns(IN_GAL)}"
    )


SAME = {
    "at2": (peer(), {}),
    "at2, told what it says": (peer(), BOTH),
    "old at2": (peer("ACCELERATION IN UNITS OF G. FILTER POINTS: HP=0.2 Hz", "60 0.0200 NPTS, DT"), {}),
    "at2 run together": (peer(body=wrapped(IN_G, 5, " .5E")), {}),
    "at2 padded with zeros": (peer() + "0. 0.", {}),
    "csmip": (csmip("UP", -IN_GAL) + csmip("90 Deg", IN_GAL) + "\x1a\x1a", {"channel": 90}),
    "smc": (smc(), {}),
    "cosmos": (cosmos(), {}),
    "esm": (esm(), {}),
    "one column": (columns(IN_G).replace("\n", "\r"), BOTH),
    "one column, decimal commas": (columns(IN_G).replace(".", ","), BOTH),
    "one row": (wrapped(IN_G, 60), BOTH),
    "wrapped": (wrapped(IN_G, 5), BOTH),
    "wrapped, short last row": (wrapped(IN_G, 8), BOTH),
    "wrapped, on request": (wrapped(IN_G, 30), {**BOTH, "channel": "rows"}),
    "times are not values": (columns(TIME, IN_G, separator=" \t "), {"units": "g"}),
    "times last": (columns(IN_G, TIME + 5), {"units": "g"}),
    "locale": (columns(TIME, IN_G, separator=";").replace(".", ","), {"units": "g"}),
    "counter": (columns(range(60), IN_G), BOTH),
    "counter and times": (columns(range(1, 61), TIME, IN_G), {"units": "g"}),
    "headings": ("Time [ms]   Acc [gal]\n" + columns(TIME * 1000, IN_GAL, separator=" "), {}),
    "remarks": ("El Centro, May 18\nTime step: 20 ms\nUnits: g\nPGA (cm/s2) = 250\n" + columns(IN_G), {}),
    "with velocity": ("t,vel (cm/s),acc (g),disp\n" + columns(TIME, IN_GAL, IN_G, IN_GAL), {}),
    "named channel": ("t,NS (g),EW (g)\n" + columns(TIME, -IN_G, IN_G), {"channel": "ew"}),
    "numbered channel": (columns(TIME, -IN_G, IN_G), {"units": "g", "channel": "2"}),
    "json": (json.dumps({"dt": 0.02, "units": "g", "acceleration": IN_G.tolist()}), {}),
}
REFUSED = {
    "velocity": (peer("VELOCITY TIME SERIES IN UNITS OF CM/S"), BOTH, "a velocity"),
    "velocity column": ("t,v (cm/s)\n" + columns(TIME, IN_G), BOTH, "a velocity"),
    "velocity remark": ("Units: cm/s\n" + columns(IN_G), BOTH, "a velocity"),
    "smc velocity": (smc("3 VELOCITY"), {}, "velocity"),
    "esm spectrum": (esm("ACCELERATION RESPONSE SPECTRUM"), {}, "spectrum"),
    "counts": (cosmos("Raw acceleration counts"), {}, "counts"),
    "cut short": (peer(body=wrapped(IN_G[:55], 5)), {}, "announces 60 values.*there are 55"),
    "too long": (peer() + "0.1", {}, "there are 61"),
    "bad value": (peer(body="0.1 NaN"), {}, "line 5"),
    "no header": (wrapped(IN_G, 5), {}, r"--dt \(motion.dt.*--units \(motion.units"),
    "no units": (columns(TIME, IN_G), {}, r"--units \(motion.units"),
    "counter is not time": (columns(range(60), IN_G), {"units": "g"}, "--dt"),
    "other step": (peer(), {"dt": 0.01}, "time step is 0.02 s, not 0.01"),
    "other units": (peer(), {"units": "m/s2"}, 'units are "G"'),
    "negative step": (columns(IN_G), {"dt": -1, "units": "g"}, "positive"),
    "gal taken for g": (columns(IN_GAL), BOTH, "beyond any earthquake"),
    "missing row": (columns(np.delete(TIME, 30), IN_G[1:]), BOTH, "line 31: the time goes from 0.58 to 0.62"),
    "bad first value": ("#N/A\n" + columns(IN_G), BOTH, "line 1"),
    "empty first cell": ('acc\n""\n' + columns(IN_G), BOTH, "line 2.*empty"),
    "bracketed first value": ("(0.1)\n" + columns(IN_G), BOTH, "line 1"),
    "sizes above the values": ("60 0.02\n" + wrapped(IN_G, 5), BOTH, "line 1 has 2 cells"),
    "channels": (csmip("UP", IN_GAL) + csmip("0 Deg", IN_GAL), {}, '2: "0 Deg".*motion.channel'),
    "components are not wrapped": (columns(IN_G, IN_G[::-1], -IN_G), BOTH, "3 channels"),
    "like floors are not wrapped": (columns(IN_G, 1.01 * IN_G, 1.02 * IN_G), BOTH, "3 channels"),
    "no such channel": (csmip("UP", IN_GAL), {"channel": "EW"}, '1: "UP"'),
    "times alone": (columns(TIME), BOTH, "no series of accelerations"),
}


@pytest.mark.parametrize(("text", "options"), SAME.values(), ids=SAME)
def test_content_decides_whatever_the_suffix(save, text, options):
    motion = read_motion(save(text, "record.dat"), **options)
    assert motion.dt == 0.02
    assert motion.acceleration == pytest.approx(IN_G * GRAVITY, abs=1e-6)


@pytest.mark.parametrize(("text", "options", "cause"), REFUSED.values(), ids=REFUSED)
def test_nothing_is_guessed(save, text, options, cause):
    with pytest.raises(InputError, match=f"record.AT2: .*{cause}"):
        read_motion(save(text, "record.AT2"), **options)


def test_knet_counts_lose_their_offset(save):
    header = "Sampling Freq(Hz) 4Hz\nDuration Time(s)  1\nScale Factor      2000(gal)/1000\nMemo.\n"
    motion = read_motion(save(header + "-9000 -9010 -8950 -9040"))
    assert motion.dt == 0.25
    assert motion.acceleration == pytest.approx([0, -0.2, 1, -0.8])


@pytest.mark.parametrize(
    "variables", [{"record": [TIME, IN_G]}, {"record": np.c_[TIME, IN_G]}, {"ag": IN_G, "t": TIME, "n": 60}]
)
def test_matlab(tmp_path, variables):
    scipy.io.savemat(tmp_path / "record.mat", variables)
    motion = read_motion(tmp_path / "record.mat", units="m/s2")
    assert (motion.dt, motion.acceleration.tolist()) == (0.02, IN_G.tolist())


@pytest.mark.parametrize("name", ["at2", "csmip", "smc", "cosmos", "esm"])
def test_an_agencys_file_cut_at_any_line_is_whole_or_refused(save, name):
    text, options = SAME[name]
    lines = text.splitlines(keepends=True)
    for length in range(len(lines)):
        try:
            motion = read_motion(save("".join(lines[:length])), **options)
        except InputError:
            continue
        assert motion.acceleration.size == 60


def test_size_limit(save):
    path = save(peer())
    with path.open("r+b") as file:
        file.truncate(SIZE_LIMIT + 1)
    with pytest.raises(InputError, match="over 50 MB"):
        read_motion(path)


def assert_matches(motion, expected):
    assert (motion.acceleration.size, motion.dt) == (expected["npts"], expected["dt"])
    assert motion.pga == pytest.approx(expected["pga_m_s2"], abs=1e-7)
    assert motion.pga_time == pytest.approx(expected["pga_time_s"])
    ends = np.array([expected["first_value"], expected["last_value"], expected["peak_signed_file_units"]])
    factor = {"g": GRAVITY, "cm/s2": 0.01, "m/s2": 1}[expected["units"]]
    assert motion.acceleration[[0, -1, expected["pga_index"]]] == pytest.approx(ends * factor)


def test_real_records(shared_data):
    folder = shared_data / "motions"
    causes = {"dt/units": "--dt.*--units", "needs units": "--units", "channel": "--channel"}
    causes |= {"not acceleration": "a velocity", "counts": "counts"}
    for entry in json.loads((folder / "manifest.json").read_text(encoding="utf-8"))["files"]:
        path = folder / entry["file"]
        if entry["expect"] == "read":
            assert_matches(read_motion(path), entry)
            continue
        with pytest.raises(InputError, match=next(causes[key] for key in causes if key in entry["expect"])):
            read_motion(path)
        if given := entry.get("given"):
            assert_matches(read_motion(path, None if "dt" in entry else given["dt"], given["units"]), given)
        for channel in entry.get("channels", []):
            assert_matches(read_motion(path, channel=channel["channel"]), channel)


def test_a_count_above_the_samples_is_not_one_of_them(tmp_path):
    for text in ("60\n" + columns(IN_GAL), "60" + wrapped(IN_GAL, 60)):
        (path := tmp_path / "counted.txt").write_text(text)
        assert read_motion(path, dt=0.02, units="gal").acceleration == pytest.approx(IN_G * GRAVITY)
    for head in ("60\n0.02\n", "0.02\n60\n"):
        path.write_text(head + columns(IN_GAL))
        with pytest.raises(InputError, match="a count and a time step"):
            read_motion(path, dt=0.02, units="gal")


def test_a_matlab_file_may_state_its_step(tmp_path):
    scipy.io.savemat(path := tmp_path / "record.mat", {"ag": IN_G, "dt": 0.02})
    assert read_motion(path, units="g").dt == 0.02
    with pytest.raises(InputError, match=r"time step is 0\.02"):
        read_motion(path, dt=0.01, units="g")
