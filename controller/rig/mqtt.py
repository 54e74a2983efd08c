"""The keys of a rig file that lead to a broker, and the MQTT driver's table."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationInfo, field_validator, model_validator

from ...drivers import Driver, Refused
from ...drivers.mqtt import PASSWORD_VARIABLE, Broker, check_topic
from ..study.fields import Interval, Misplaced, Section, lower_keys
from .setup import Setup

if TYPE_CHECKING:
    from ...drivers.wire import Transport
    from .mounting import Mounting


class BrokerKeys(Section):
    broker: str
    """`"mqtts://HOST:PORT"`, or on this machine `"mqtt://127.0.0.1:PORT"`."""
    username: str | None = None
    """Required for a broker on another machine."""
    password_file: Path | None = None
    """Its first line is the password."""
    password_variable: str = PASSWORD_VARIABLE
    """The environment variable that holds the password, if no file does."""
    ca_file: Path | None = None
    """The authority that signed the broker's certificate. Default: the system's authorities."""

    @model_validator(mode="before")
    @classmethod
    def _holds_no_secret(cls, table: Any) -> Any:
        if "password" in lower_keys(table):
            raise Misplaced(
                "password", f"a rig file holds no secret; set {PASSWORD_VARIABLE}, or give a password_file"
            )
        return table

    @field_validator("password_variable")
    @classmethod
    def _names_a_variable(cls, name: str) -> str:
        if not name.isidentifier():
            raise ValueError("give the name of an environment variable, not the password itself")
        return name

    @field_validator("password_file", "ca_file")
    @classmethod
    def _beside_the_rig_file(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        return path and (Path((info.context or {}).get("folder", ".")) / path.expanduser()).absolute()

    @model_validator(mode="after")
    def _safe(self) -> Self:
        try:
            self.build_broker()
        except Refused as error:
            raise Misplaced("broker", str(error)) from None
        return self

    def build_broker(self) -> Broker:
        return Broker(self.broker, self.username, self.password_file, self.password_variable, self.ca_file)


class MqttSetup(BrokerKeys, Setup):
    topic: str
    """Such as `"lab/bay2"`. The device has the two topics below it, `commands` and `replies`."""
    connect_timeout: Interval = 10.0
    """For the broker, and again for the device."""
    timeout: Interval = 5.0
    """The silence after which the link counts as lost."""

    @field_validator("topic")
    @classmethod
    def _plain(cls, topic: str) -> str:
        try:
            return check_topic(topic)
        except Refused as error:
            raise ValueError(str(error)) from None

    def build_driver(self, mounting: Mounting) -> Driver:
        from ...drivers.mqtt.transport import MqttDriver

        return MqttDriver(self.build_broker(), self.topic, self.connect_timeout, self.timeout)

    def device_transport(self) -> Transport:
        """The other end, which `hybridlab emulate` plays."""
        from ...drivers.mqtt.transport import MqttTransport

        return MqttTransport(self.build_broker(), self.topic, device=True, timeout=self.connect_timeout)

    @property
    def address(self) -> str:
        host, port = self.build_broker().address
        return f"topic {self.topic} of {host}:{port}"
