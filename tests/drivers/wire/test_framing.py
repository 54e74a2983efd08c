"""Properties of both frame decoders. The C one is seen through what its device answers."""

import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridlab.drivers import DeviceInfo, Limits
from hybridlab.drivers.device import Faults
from hybridlab.drivers.wire import messages
from hybridlab.drivers.wire.framing import LONGEST_MESSAGE, Decoder, encode
from hybridlab.drivers.wire.messages import HEADER, HELLO, INFO, READING, TARGET
from tests.drivers.simulated import LIMITS, Springs

awkward = st.lists(st.sampled_from([0xC0, 0xDB, 0xDC, 0xDD]) | st.integers(0, 255), max_size=40).map(bytes)
numbers = awkward.map(lambda data: int.from_bytes(data[:4]))
noise = awkward | st.binary(min_size=600, max_size=1200) | st.just(b"U" * 3000)


def pieces(stream, cuts):
    edges = sorted(cut % (len(stream) + 1) for cut in cuts)
    return [stream[start:stop] for start, stop in zip([0, *edges], [*edges, len(stream)], strict=True)]


def new_device(end):
    hardware = Springs(Faults(), 1, 0.0)
    return end(DeviceInfo("bay", (LIMITS,)), hardware), hardware


def greeted(device, stream):
    """The test id and sequence number of each HELLO that the device found in these pieces."""
    answers = Decoder().feed(b"".join(device.receive(piece) for piece in stream))
    return [HEADER.unpack_from(answer)[1:] for answer in answers if answer[0] == INFO]


def hello(test_id, sequence):
    return encode(HEADER.pack(HELLO, test_id, sequence) + b"\x01")


def test_the_documented_frame():
    message = bytes.fromhex("03 c0000000 07000000 0000003d 00000000 00000000")
    assert message == messages.target_layout(1).pack(TARGET, 0xC0, 7, 0.03125, 0, 0)
    assert (
        encode(message)
        == b"\xc0\x03\xdb\xdc" + message[2:] + struct.pack("<I", zlib.crc32(message)) + b"\xc0"
    )


@pytest.mark.parametrize(("channels", "total"), [(1, 51), (2, 71)])
def test_a_step_fits_into_1024_hz_at_921600_baud(channels, total):
    target = messages.target_layout(channels).pack(TARGET, 1, 1, *[0.5] * 3 * channels)
    layout = messages.reading_layout(DeviceInfo("", (Limits(),) * channels))
    reading = layout.pack(READING, 1, 1, False, *[0.5] * 2 * channels)
    frames = encode(target) + encode(reading)
    assert len(frames) - frames.count(0xDB) == total
    assert len(frames) < 921_600 / 10 / 1024


@given(st.lists(st.tuples(noise, awkward.filter(len))), st.lists(st.integers(0)))
def test_every_message_is_read_once_whatever_lies_between(parts, cuts):
    stream, decoder = b"".join(junk + encode(message) for junk, message in parts), Decoder()
    assert [found for piece in pieces(stream, cuts) for found in decoder.feed(piece)] == [m for _, m in parts]


@given(st.lists(st.tuples(noise, numbers, numbers), max_size=6), st.lists(st.integers(0)))
def test_a_device_reads_every_request_once_whatever_lies_between(end, parts, cuts):
    stream = b"".join(junk + hello(*header) for junk, *header in parts)
    assert greeted(new_device(end)[0], pieces(stream, cuts)) == [part[1:] for part in parts]


def test_a_frame_cut_at_every_offset(end):
    frame, (device, _) = hello(0xC0DBDCDD, 0xDBC0), new_device(end)
    for cut in range(len(frame) + 1):
        assert greeted(device, [frame[:cut], frame[cut:]]) == [(0xC0DBDCDD, 0xDBC0)]
    for cut in range(len(frame) - 1):
        assert greeted(device, [frame[:cut] + hello(1, 2)]) == [(1, 2)]


@given(numbers, numbers)
def test_no_flipped_bit_passes(end, test_id, sequence):
    frame, (device, _) = hello(test_id, sequence), new_device(end)
    for bit in range(8, 8 * len(frame) - 8):
        spoilt = bytearray(frame)
        spoilt[bit // 8] ^= 1 << bit % 8
        assert device.receive(bytes(spoilt)) == b""


@given(st.lists(st.tuples(st.integers(0, 9) | st.integers(0, 255), st.binary(max_size=120))))
def test_well_framed_nonsense_moves_nothing(end, requests):
    device, hardware = new_device(end)
    for kind, rest in requests:
        device.receive(encode(bytes([kind]) + rest))
        device.tick()
    assert all(command == [0.0] for command in hardware.commands)


def test_an_endless_frame_takes_no_memory_and_a_long_message_is_dropped():
    decoder = Decoder()
    for _ in range(100):
        assert decoder.feed(bytes(10_000)) == []
    assert len(decoder.take_noise()) < 3 * LONGEST_MESSAGE
    longest = b"\xc0" * LONGEST_MESSAGE
    assert decoder.feed(encode(longest + b"x") + encode(longest)) == [longest]
