"""The C device end, compiled for this machine and wrapped to look like the Python one."""

import ctypes
import shutil
import subprocess
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_float, c_size_t, c_uint8, c_void_p
from dataclasses import astuple
from pathlib import Path

import pytest

import hybridlab.drivers
from hybridlab.drivers.device.endpoint import SERVO_PERIOD, STOP_TIME
from hybridlab.drivers.device.servo import SHORTEST_PERIOD

SOURCE = Path(hybridlab.drivers.__file__).parent / "firmware"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]

_Reals = CFUNCTYPE(None, POINTER(c_float))
_Interlocks = CFUNCTYPE(c_uint8)
_Send = CFUNCTYPE(None, c_void_p, c_size_t)


def compile_with(compiler, *arguments):
    if shutil.which(compiler) is None:
        pytest.skip(f"there is no {compiler}")
    result = subprocess.run([compiler, f"-I{SOURCE}", *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def build_library(folder):
    path = folder / "hybridlab.so"
    compile_with("cc", "-std=c99", *STRICT, "-shared", "-fPIC", SOURCE / "hybridlab.c", "-o", path)
    library = ctypes.CDLL(str(path))
    library.hl_start.restype, library.hl_period.restype = c_bool, c_float
    library.hl_receive.argtypes = c_void_p, c_char_p, c_size_t
    library.hl_tick.argtypes = c_void_p, c_bool
    return library


class _Config(ctypes.Structure):
    _fields_ = [
        ("names", c_char_p),
        ("channels", c_uint8),
        ("extras", c_uint8),
        ("emulated", c_bool),
        ("limits", POINTER(c_float)),
        ("servo_period", c_float),
        ("shortest_period", c_float),
        ("stop_time", c_float),
        ("drive", _Reals),
        ("sense", _Reals),
        ("interlocks", _Interlocks),
        ("send", _Send),
    ]


class FirmwareDevice:
    streaming = False

    def __init__(self, library, info, hardware):
        self._library, self._sent = library, bytearray()

        def sense(measured):
            for index, value in enumerate(hardware.sense()):
                measured[index] = value

        limits = [value for channel in info.limits for value in astuple(channel)]
        self._config = _Config(
            "\n".join([info.identity, info.calibration, info.units, *info.extras]).encode(),
            info.channels,
            len(info.extras),
            info.emulated,
            (c_float * len(limits))(*limits),
            SERVO_PERIOD,
            SHORTEST_PERIOD,
            STOP_TIME,
            _Reals(lambda command: hardware.drive(command[: 3 * info.channels])),
            _Reals(sense),
            _Interlocks(hardware.interlocks),
            _Send(lambda data, count: self._sent.extend(ctypes.string_at(data, count))),
        )
        self._state = ctypes.create_string_buffer(4096)
        if not library.hl_start(self._state, ctypes.byref(self._config)):
            raise ValueError("the configuration is unusable")

    @property
    def period(self):
        return self._library.hl_period(self._state)

    def receive(self, data):
        self._library.hl_receive(self._state, data, len(data))
        return self._take()

    def tick(self, overrun=False):
        self._library.hl_tick(self._state, overrun)
        return self._take()

    def _take(self):
        data = bytes(self._sent)
        self._sent.clear()
        return data
