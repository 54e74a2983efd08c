"""The table of the `openfresco` driver."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from ...drivers import Driver, Refused
from ..study.fields import Interval, Misplaced
from ..study.model_units import ModelUnits
from .setup import Setup

if TYPE_CHECKING:
    from .mounting import Mounting

Measured = Literal["displacement", "velocity", "acceleration", "force", "time"]
_NEEDED: tuple[Measured, ...] = ("displacement", "force")


class OpenFrescoSetup(Setup):
    host: Annotated[str, Field(pattern=r"^[\w.:-]+$")] = "127.0.0.1"
    """The controller's name or address."""
    port: Annotated[int, Field(ge=1, le=65535)]
    """The TCP port on which it listens."""
    units: ModelUnits
    """Those of its messages, which the protocol does not carry."""
    protocol: Literal["generic", "adapter"] = "generic"
    """A lab controller's generic TCP protocol, or that of OpenSees's `adapter` element."""
    measures: tuple[Measured, ...] = _NEEDED
    """What a controller's replies hold, if more than displacement and force."""
    period: Annotated[Interval, Field(le=10)] = 0.02
    """The time between a ramp's commands. Raise it to the controller's own ramp time, if it has one."""
    connect_timeout: Interval = 10.0
    """How long to wait for it to listen."""
    timeout: Interval = 30.0
    """The silence after which the link counts as lost."""

    @model_validator(mode="after")
    def _measures_enough(self) -> Self:
        if not set(self.measures) >= set(_NEEDED):
            raise Misplaced("measures", "must include displacement and force")
        if self.protocol == "adapter" and set(self.measures) != set(_NEEDED):
            raise Misplaced("measures", "an adapter gives only displacement and force; remove this key")
        return self

    def build_driver(self, mounting: Mounting) -> Driver:
        from ...drivers.openfresco.driver import OpenFrescoDriver
        from ...drivers.openfresco.link import Peer

        if mounting.clock != "lockstep":
            raise Refused('OpenFresco\'s protocol has no clock; use clock = "lockstep"')
        peer = Peer(
            self.host,
            self.port,
            mounting.actuators,
            self.units.size("m"),
            self.units.size("N"),
            self.protocol == "adapter",
            self.measures,
            self.connect_timeout,
            self.timeout,
        )
        return OpenFrescoDriver(peer, self.period)

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"
