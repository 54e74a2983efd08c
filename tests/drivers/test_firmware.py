"""What concerns the C device end alone. tests/drivers/device runs on it too."""

import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hybridlab.drivers import Arming, DeviceInfo, Limits, Ramp
from hybridlab.drivers.device import Device, Faults
from hybridlab.drivers.serial import SerialDriver
from hybridlab.drivers.wire import messages
from hybridlab.drivers.wire.framing import Decoder, encode
from hybridlab.drivers.wire.messages import ARM, HEADER, HELLO, HOLD, QUERY, STATUS, STOP, TARGET
from tests.drivers.firmware import SOURCE, STRICT, compile_with
from tests.drivers.simulated import DT, LIMITS, Springs

pytestmark = pytest.mark.skipif(os.name != "posix", reason="built with POSIX tools")

BOARD = Path(__file__).parent / "board"
INFO = DeviceInfo("bay", (LIMITS,))


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    path = tmp_path_factory.mktemp("sanitized") / "replay"
    sanitizers = "-fsanitize=address,undefined,bounds,float-cast-overflow", "-fno-sanitize-recover=all"
    compile_with("cc", *STRICT, *sanitizers, BOARD / "replay.c", SOURCE / "hybridlab.c", "-o", path)
    return path


async def test_the_sketch_runs_a_test_over_a_terminal(tmp_path):
    compile_with("cc", "-c", SOURCE / "hybridlab.c", "-o", tmp_path / "end.o")
    sketch = "-xc++", SOURCE / "firmware.ino", "-xnone", tmp_path / "end.o"
    compile_with("c++", *STRICT, f"-I{BOARD}", *sketch, "-o", tmp_path / "board")
    board_side, host_side = os.openpty()
    driver, measured = SerialDriver(os.ttyname(host_side), timeout=20), np.zeros((2, 1))
    with subprocess.Popen([tmp_path / "board"], stdin=board_side) as board:
        try:
            assert (await driver.connect()).identity == "bay 1 actuator"
            await driver.arm(Arming(1, "lockstep", DT, (Limits(),), Ramp(speed=1.0), watchdog=30))
            for target in (0.01, -0.02, 0.003):
                await driver.send(np.array([[target], [0], [0]]))
                await driver.receive(measured, np.zeros(0))
                assert measured[:, 0] / [1, 4e5] == pytest.approx(target, abs=0.15 / 4096)
        finally:
            await driver.close()
            board.kill()
            os.close(board_side)
            os.close(host_side)


@pytest.mark.parametrize(
    "info",
    [
        DeviceInfo("bay", (LIMITS,) * 4),
        DeviceInfo("bay", ()),
        DeviceInfo("x" * 600, (LIMITS,)),
        DeviceInfo("bay", (Limits(stroke=np.nan),)),
    ],
)
def test_an_unusable_configuration_does_not_start(firmware, info):
    with pytest.raises(ValueError, match="unusable"):
        firmware(info, Springs(Faults(), info.channels, 0.0))


any_real = st.floats(width=32)
plausible = st.floats(-(2**-8), 2**-8, width=32)


@given(
    st.booleans(),
    st.dictionaries(st.integers(0, 11), any_real, max_size=1),
    st.lists(st.tuples(plausible | any_real, plausible | any_real, any_real) | st.binary(max_size=300)),
)
def test_no_input_corrupts_memory_or_passes_the_stroke(sanitized, real_time, odd_terms, requests):
    terms = dict(enumerate([0.002, 1, 1, 1, 1e-4, 0, 0, 1, *[np.inf] * 4])) | odd_terms
    # The first ticket mixes the greeting's id with the one tick that came before it.
    stream = encode(HEADER.pack(HELLO, 0, 1) + b"\x01")
    stream += encode(HEADER.pack(ARM, 9, 2) + struct.pack("<IB12f", 2654435761, real_time, *terms.values()))
    step = 0
    for request in requests:
        if isinstance(request, tuple):
            step += 1
            request = encode(messages.target_layout(1).pack(TARGET, 9, step, *request))
        stream += request + b"\xc0" * 2
    result = subprocess.run(
        [sanitized], input=stream, capture_output=True, env={"ASAN_OPTIONS": "detect_leaks=0"}
    )
    assert result.returncode == 0, result.stderr.decode()
    report = messages.unpack_report(Decoder().feed(result.stdout)[1][HEADER.size :], INFO)
    assert report.status.armed or odd_terms


class Conversation:
    """Plays events to one device end, and notes what does not depend on its ticket or its rounding."""

    def __init__(self, end):
        self.faults = Faults()
        self.hardware = Springs(self.faults, 1, 0.0)
        self.device = end(INFO, self.hardware)
        self.ticket = self.test_id = self.sequence = self.done = 0
        self.notes = []
        self.request(HELLO)

    def request(self, kind, body=b"", sequence=None):
        self.sequence += 1
        header = HEADER.pack(kind, self.test_id, self.sequence if sequence is None else sequence)
        self.hear(self.device.receive(encode(header + body)))

    def hear(self, data):
        for message in Decoder().feed(data):
            self.notes.append(message[: HEADER.size + (5 if message[0] == STATUS else 1)])
            if message[0] == STATUS:
                self.ticket = messages.unpack_report(message[HEADER.size :], INFO).ticket
            elif message[0] == messages.READING:
                self.done = HEADER.unpack_from(message)[2]

    def arm(self, clock):
        self.request(QUERY)
        self.test_id, self.done = self.test_id + 1, 0
        ramp = Ramp(speed=0.37, settle=0.002, average=0.003)
        self.request(
            ARM, messages.pack_arming(Arming(self.test_id, clock, DT, (Limits(),), ramp, 0.05), self.ticket)
        )

    def target(self, ahead, displacement, velocity):
        self.request(
            TARGET, struct.pack("<3f", displacement / 1024, velocity / 8, 1.0), max(self.done + ahead, 0)
        )

    def wait(self, ticks):
        for _ in range(ticks):
            self.hear(self.device.tick())

    def switch(self, name, on):
        setattr(self.faults, name, on)


arms = st.tuples(st.just("arm"), st.sampled_from(["lockstep", "real-time"]))
targets = st.tuples(st.just("target"), st.sampled_from([1, 1, 1, 1, 0, -1, 2]), *[st.integers(-3, 3)] * 2)
waits = st.tuples(st.just("wait"), st.integers(1, 6) | st.integers(1, 40))
orders = st.tuples(
    st.just("request"), st.sampled_from([HOLD, HOLD, STOP, QUERY]), st.sampled_from([b"\0", b"\1"])
)
switches = st.tuples(
    st.just("switch"), st.sampled_from(["guard_open", "pressure_low", "force_nan"]), st.booleans()
)
rounds = st.tuples(targets, waits, st.lists(orders | switches | arms | waits, max_size=1))


@settings(max_examples=100)
@given(arms, st.lists(rounds, max_size=15))
def test_both_device_ends_behave_alike(firmware, first, script):
    python, c = Conversation(Device), Conversation(firmware)
    for name, *arguments in [first, *(event for a, b, rest in script for event in (a, b, *rest))]:
        for each in (python, c):
            getattr(each, name)(*arguments)
    assert c.notes == python.notes
    np.testing.assert_allclose(c.hardware.commands, python.hardware.commands, atol=1e-7)
