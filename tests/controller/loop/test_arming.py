"""People in the bay, and the wrong device."""

import os
import select
import sys

import pytest

from hybridlab.controller.loop import Console
from hybridlab.controller.results import StationUnavailable
from hybridlab.drivers import Limits

INTERLOCKS = ["emergency_stop", "guard_open", "pressure_low"]


async def refused(made, message):
    runs = len(made.hardware.runs)
    with pytest.raises(StationUnavailable, match=message):
        await made.test()
    made.link.wait(0.05)
    assert len(made.hardware.runs) == runs


@pytest.mark.parametrize("clock", ["lockstep", "real-time"])
async def test_nothing_moves_unarmed_not_even_a_probe(bay, clock):
    made = bay(clock, position=0.001)
    made.new_station(armings=0)
    await refused(made, "not armed; confirm at a terminal, or pass --arm")
    assert made.never_moved and "within the limit of 100 mm" in made.operator.briefings[0]
    assert not list((made.folder / "journals").iterdir())


async def test_an_arming_covers_its_number_of_tests_and_expires(bay):
    made = bay(ramps=False)
    made.new_station(tests=2)
    assert [(await made.test()).status for _ in range(2)] == ["completed"] * 2
    await refused(made, "used up")
    made.operator.permit.grant(5)
    made.operator.permit.given -= 8 * 3600 + 1
    await refused(made, "expired")


@pytest.mark.parametrize("switch", INTERLOCKS)
async def test_an_open_interlock_refuses_the_test(bay, switch):
    made = bay()
    setattr(made.faults, switch, True)
    made.link.wait(0.01)
    await refused(made, switch.split("_")[0])
    assert made.never_moved and not made.operator.briefings


@pytest.mark.parametrize("switch", [*INTERLOCKS, "reset"])
@pytest.mark.parametrize("when", ["between tests", "once prepared"])
async def test_a_trip_or_restart_cancels_the_arming_though_it_is_cleared(bay, switch, when):
    made = bay(ramps=False)
    await (made.test() if when == "between tests" else made.prepare())
    for value in (True, False):
        setattr(made.faults, switch, value)
        made.link.wait(0.01)
    runs = len(made.hardware.runs)
    with pytest.raises(StationUnavailable):
        await (made.test() if when == "between tests" else made.run())
    assert len(made.hardware.runs) == runs and not made.operator.permit.tests
    made.operator.armings = 1
    assert (await made.test()).status == "completed"


async def test_a_guard_opened_during_a_rest_cancels_even_an_unused_arming(bay):
    made = bay(rest=0.3)
    made.new_station(armings=0)
    made.operator.permit.grant(5)
    cancel = made.operator.permit.cancel

    def set_guard(opened):
        made.faults.guard_open = opened
        made.link.wait(0.01)

    made.operator.heard = lambda _: set_guard(True)
    made.operator.permit.cancel = lambda why: (cancel(why), set_guard(False))
    with pytest.raises(StationUnavailable, match=r"cancelled.*guard"):
        await made.test(carried={"ended": 1e12})
    assert made.never_moved


@pytest.mark.parametrize(
    ("keys", "info", "message"),
    [
        ({"identity": "bay 1"}, {}, "identity = 'bay 1', but the device says 'bay 2'"),
        ({"calibration": "cal-6"}, {}, "calibration = 'cal-6', but the device says 'cal-7'"),
        ({"emulated": False}, {"emulated": True}, "emulated = False, but the device says True"),
        ({}, {"units": "in,kip"}, "units 'in,kip'"),
        ({"temperature": {"below": 30}}, {}, "no extra channel 'temperature'"),
    ],
)
async def test_the_wrong_device_is_refused(bay, keys, info, message):
    made = bay(info=info, **keys)
    await refused(made, message)
    assert made.never_moved


async def test_the_devices_own_limits_count_too(bay):
    made = bay(info={"limits": (Limits(stroke=0.05),)})
    result = await made.test()
    assert result.out_of_range and "OVER the limit of 50 mm" in result.reason and not made.hardware.runs


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("version=2", "version 2 of the wire protocol, and this hybridlab version 1"),
        ("latency=0.016", "does not fit in the step of 4 ms.*latency timer"),
        ("baud=115200", "raise the baud rate"),
    ],
)
async def test_an_unfit_link_is_refused_before_anyone_is_asked(bay, fault, message):
    made = bay("real-time")
    made.faults.switch_on(fault)
    await refused(made, message)
    assert not made.operator.briefings


async def test_a_board_that_restarts_when_its_port_opens_is_waited_for(bay):
    made = bay(ramps=False)
    made.faults.boot_time, made.faults.reset = 2.0, True
    assert (await made.test()).status == "completed"


async def test_a_folder_that_cannot_be_written_fails_before_anything_moves(bay):
    made = bay()
    (made.folder / "journals").write_text("in the way")
    await refused(made, "no journal can be kept here")


@pytest.fixture
def keyboard(monkeypatch):
    if os.name != "posix":
        pytest.skip("needs pseudo-terminals")
    typed, terminal = os.openpty()
    with os.fdopen(typed, "wb", buffering=0) as keys, os.fdopen(terminal) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield keys


class Typist:
    """Stands in for standard error, and answers the question that appears there."""

    def __init__(self, keys, answer):
        self.keys, self.answer = keys, answer

    def write(self, text):
        pass

    def flush(self):
        self.keys.write(self.answer)


@pytest.mark.parametrize(
    ("answer", "tests"), [(b"yes", 5), (b" Y", 5), (b"2", 2), (b"9", 5), (b"", 0), (b"no", 0)]
)
async def test_the_question_at_the_terminal(keyboard, monkeypatch, answer, tests):
    console = Console(5)
    monkeypatch.setattr(sys, "stderr", Typist(keyboard, answer + b"\n"))
    await console.arm("")
    assert console.permit.tests == tests


async def test_a_yes_typed_during_a_test_answers_nothing(keyboard, monkeypatch):
    console = Console(5, armed=True)
    console.permit.cancel("a trip")
    keyboard.write(b"yes\n")
    select.select([sys.stdin], [], [])
    monkeypatch.setattr(sys, "stderr", Typist(keyboard, b"no\n"))
    await console.arm("")
    assert not console.permit.tests


class Typing(Console):
    def __init__(self, tests, *answers):
        super().__init__(tests)
        self.answers, self.questions = list(answers), []

    async def ask(self, question):
        self.questions.append(question)
        return self.answers.pop(0)


async def test_a_second_arming_covers_only_the_tests_that_are_left():
    console = Typing(4, "1", "yes")
    await console.arm("")
    console.permit.spend()
    await console.arm("")
    assert "arm 3 test(s)" in console.questions[1] and console.permit.tests == 3


async def test_an_operator_who_says_no_is_not_told_to_find_a_terminal(bay):
    made = bay()
    made.station.operator = Typing(1, "no")
    await refused(made, "not armed; run again, and type yes$")
    assert made.never_moved
