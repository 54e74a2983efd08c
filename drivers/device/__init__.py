"""The device end of the wire protocol. firmware/ holds the same in C."""

from .background import DeviceThread
from .emulation import EmulatedHardware, emulated_device
from .endpoint import Device
from .faults import Faults
from .serving import DeviceEnd, serve
from .servo import Hardware

__all__ = [
    "Device",
    "DeviceEnd",
    "DeviceThread",
    "EmulatedHardware",
    "Faults",
    "Hardware",
    "emulated_device",
    "serve",
]
