"""Drivers, the wire protocol and the device end."""

from .errors import DriverError, Fault, LinkError, Refused, Tripped
from .protocol import (
    Arming,
    Clock,
    DeviceInfo,
    Driver,
    Limits,
    Ramp,
    Status,
    TrialDriver,
    new_test_id,
    round_trip,
)

__all__ = [
    "Arming",
    "Clock",
    "DeviceInfo",
    "Driver",
    "DriverError",
    "Fault",
    "Limits",
    "LinkError",
    "Ramp",
    "Refused",
    "Status",
    "TrialDriver",
    "Tripped",
    "new_test_id",
    "round_trip",
]
