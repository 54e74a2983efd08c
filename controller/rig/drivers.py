"""The table from a driver's name to its keys in the rig file and to its construction."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field, PrivateAttr

from ...drivers import Driver
from ..study.fields import Interval, Misplaced, suggest
from .mqtt import MqttSetup
from .openfresco import OpenFrescoSetup
from .setup import Setup

if TYPE_CHECKING:
    from .mounting import Mounting


class EmulatorSetup(Setup):
    physical: ClassVar[bool] = False

    paced: bool = False
    """In real time, follow the wall clock and not a simulated one."""
    log_true: bool = False
    """Also record the displacement without sensor errors."""

    def build_driver(self, mounting: Mounting) -> Driver:
        from ...drivers.emulator import EmulatorDriver

        return EmulatorDriver(
            mounting.laboratory_specimen(),
            self.actuator and self.actuator.build(),
            self.sensors and self.sensors.build(),
            self.paced,
            seed=mounting.seed,
            channels=mounting.actuators,
            log_true=self.log_true,
        )


class SerialSetup(Setup):
    port: Annotated[str, Field(min_length=1)]
    """Such as `"COM4"` or `"/dev/ttyUSB0"`."""
    baud: Annotated[int, Field(gt=0)] = 921_600
    """Bits per second."""
    connect_timeout: Interval = 5.0
    """For the handshake. Boards that restart when their port opens need a few seconds."""
    timeout: Interval = 2.0
    """The silence after which the link counts as lost."""

    def build_driver(self, mounting: Mounting) -> Driver:
        from ...drivers.serial import SerialDriver

        return SerialDriver(self.port, self.baud, connect_timeout=self.connect_timeout, timeout=self.timeout)

    @property
    def address(self) -> str:
        return self.port


class OwnSetup(Setup):
    options: dict[str, Any] = Field(default_factory=dict)
    """The keyword arguments of your class."""
    _folder: Path = PrivateAttr(default_factory=Path)

    def model_post_init(self, context: Any, /) -> None:
        self._folder = Path((context or {}).get("folder", ".")).resolve()

    def build_driver(self, mounting: Mounting) -> Driver:
        from ...drivers.custom import load_driver

        return load_driver(self.driver, self.options, self._folder)


OWN = "module:Class"
DRIVERS: dict[str, type[Setup]] = {
    "emulator": EmulatorSetup,
    "serial": SerialSetup,
    "mqtt": MqttSetup,
    "openfresco": OpenFrescoSetup,
    OWN: OwnSetup,
}


def setup_model(table: dict[str, Any]) -> tuple[type[Setup], dict[str, Any]]:
    """The model for the driver that a table names, and the table with that name tidied."""
    key = next((key for key in table if key.lower() == "driver"), "driver")
    name = table.get(key)
    if not isinstance(name, str):
        raise Misplaced("driver", f"name the driver: one of {', '.join(DRIVERS)}")
    if ":" in name:
        return OwnSetup, table
    tidy = name.strip().lower()
    if tidy not in DRIVERS:
        raise Misplaced("driver", f"there is no driver '{name}'; {suggest(tidy, DRIVERS)}")
    return DRIVERS[tidy], table | {key: tidy}
