"""What can go wrong beneath a driver."""

from enum import IntEnum


class Fault(IntEnum):
    """Why a device disarmed itself or refused to arm. The numbers are those on the wire."""

    NONE = 0
    EMERGENCY_STOP = 1
    GUARD_OPEN = 2
    PRESSURE_LOW = 3
    STROKE = 4
    VELOCITY = 5
    FORCE = 6
    TRACKING = 7
    NOT_FINITE = 8
    WATCHDOG = 9
    LATE = 10
    NOT_SETTLED = 11
    SEQUENCE = 12
    NOT_ARMED = 13
    BUSY = 14
    SETTINGS = 15
    RESET = 16

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    Fault.NONE: "no fault",
    Fault.EMERGENCY_STOP: "the emergency stop is pressed",
    Fault.GUARD_OPEN: "the guard is open",
    Fault.PRESSURE_LOW: "the hydraulic pressure is low",
    Fault.STROKE: "the stroke limit was reached",
    Fault.VELOCITY: "the velocity limit was reached",
    Fault.FORCE: "the force limit was reached",
    Fault.TRACKING: "the actuator is further from its command than the tracking limit",
    Fault.NOT_FINITE: "a target or a measurement is not a finite number",
    Fault.WATCHDOG: "the watchdog heard nothing from the host",
    Fault.LATE: "targets were late for longer than the device may bridge",
    Fault.NOT_SETTLED: "the actuator did not settle within tolerance in time",
    Fault.SEQUENCE: "a step arrived out of order",
    Fault.NOT_ARMED: "the device is not armed for this test",
    Fault.BUSY: "the device is armed for another test, or still moving",
    Fault.SETTINGS: "the device cannot work with this clock, step, ramp or these limits",
    Fault.RESET: "the device restarted",
}


class DriverError(Exception):
    """Any failure of a driver. The message is plain and complete."""


class LinkError(DriverError):
    """The device cannot be reached, or did not answer in time. Its watchdog holds the actuator."""


class Refused(DriverError):
    """The device or the link is unfit for what was asked. Nothing has moved."""


class Tripped(DriverError):
    """The device has disarmed itself and holds the actuator."""

    def __init__(self, fault: Fault, channel: int | None = None) -> None:
        super().__init__(fault, channel)
        self.fault = fault
        self.channel = channel

    def __str__(self) -> str:
        where = "" if self.channel is None else f" on channel {self.channel + 1}"
        return f"the device holds the actuator: {self.fault.meaning}{where}"
