import pytest

from hybridlab.controller.rig import load_rig
from hybridlab.drivers import Limits
from hybridlab.substructures.errors import InputError
from tests.studies import build, two_masses, write

STUDY = build(two_masses())
LIMITS = {"stroke": "120 mm", "velocity": "1 m/s", "force": "50 kN"}
LINK = {"driver": "serial", "port": "COM4", "limits": LIMITS, "after_test": "reuse"}


def load(folder, rig=None, study=STUDY, **keys):
    link = {key: value for key, value in (LINK | keys).items() if value is not None}
    return load_rig(write(folder / "rig.toml", {"specimens": {"link": link}} | (rig or {})), study)


def test_the_defaults_are_the_safe_ones(tmp_path):
    rig = load(tmp_path)
    (mounting,) = rig.mount(STUDY, STUDY.point())
    assert rig.clock == "lockstep" and rig.physical and rig.safety.energy_monitor
    assert mounting.setup.probe.enabled and rig.ramp.build(1.0).speed == 0.005
    assert mounting.limits == (Limits(0.12, 1.0, 5e4, pytest.approx(0.012)),)


def test_other_spellings_and_units_mean_the_same(tmp_path):
    text = (
        '\ufeffClock = "Lockstep"\r\n\r\n[Specimens.link]\r\nDriver = "Serial"\r\nport = "COM4"\r\n'
        'after-test = "Reuse"\r\nlimits = { Stroke = 0.12, velocity = "1000 mm/s", force = "0.05 MN" }\r\n'
    )
    (tmp_path / "typed.toml").write_bytes(text.encode())
    assert load_rig(tmp_path / "typed.toml", STUDY).model_dump() == load(tmp_path).model_dump()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"limits": None}, "limits: a physical rig needs its limits"),
        ({"limits": {"stroke": 1, "force": 1}}, "limits.velocity: a physical rig needs this limit"),
        ({"limits": LIMITS | {"stroke": "120 kN"}}, "stroke"),
        ({"limits": LIMITS | {"force": 0}}, "force: must be above zero"),
        ({"limits": LIMITS | {"force": "inf"}}, "force"),
        ({"limits": [LIMITS] * 2}, "one for each of the 1 actuator"),
        ({"after_test": None}, 'after_test: say what becomes of the specimen: "reuse" or "replace"'),
        ({"driver": "serail"}, "no driver 'serail'.*serial"),
        ({"driver": None}, "name the driver"),
        ({"port": None}, "port: this key is required"),
        ({"baudrate": 9600}, "unknown key.*baud"),
        ({"angle": 30}, "write degrees as"),
        ({"map": [[1, 0]]}, "1 number"),
        ({"map": [[0]]}, "cannot move every channel"),
        ({"map": [[1]], "angle": "10 deg"}, "one of map and angle"),
        ({"numerical": {"law": "damper", "c": "$k1"}}, "uncertain parameter cannot stand here"),
        ({"emulator": {"law": "elastic", "k": "$k9"}}, "no such parameter"),
        ({"actuator": {"valve_gain": 3}}, "the model 'lag' has no such parameter"),
        ({"rig": {"ramp": {"speed": "2 m/s"}}}, "above the velocity limit"),
        ({"rig": {"safety": {"margin": 0.2}}}, "at least 1"),
        ({"rig": {"safety": {"bridge": 2}}}, "not be longer than the watchdog"),
        ({"rig": {"safety": {"watchdog": "2 h"}}}, "watchdog: .*at most"),
        ({"rig": {"compensation": {"delay": "5 ms"}}}, "take a delay"),
        ({"rig": {"compensation": {"kind": "ats", "delay": 5}}}, "delay: .*at most"),
        ({"rig": {"compensation": {"identification": 2}}}, "between 3 s"),
        ({"rig": {"specimens": {"lnk": LINK}}}, "no such specimen.*link"),
        ({"rig": {"specimens": {}}}, r"names every specimen of the study; add \[specimens.link\]"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_key(tmp_path, keys, message):
    with pytest.raises(InputError, match=rf"rig\.toml: .*{message}"):
        load(tmp_path, **keys)


def test_two_specimens_cannot_share_a_port(tmp_path):
    with pytest.raises(InputError, match="'link' is at COM4 too"):
        load(tmp_path, {"specimens": {"link": LINK, "brace": LINK}}, None)


def test_a_parameter_that_only_the_emulator_uses_is_refused_on_a_physical_rig(tmp_path):
    table = two_masses()
    table["parameters"]["k"] = {"distribution": "uniform", "low": 4e5, "high": 5e5}
    table["specimens"]["link"]["emulator"]["k"] = "$k"
    with pytest.raises(InputError, match="a physical specimen cannot be told its value"):
        load(tmp_path, study=build(table))
    assert not load(tmp_path, study=build(table), driver="emulator", port=None).physical


def test_a_labs_own_damper_law_bars_a_slow_physical_test(tmp_path):
    own = {"law": "tests.drivers.test_custom:Slider"}
    with pytest.raises(InputError, match="rate-dependent"):
        load(tmp_path, emulator=own)
    assert load(tmp_path, emulator=own, numerical={"law": "damper", "c": 50}).physical
