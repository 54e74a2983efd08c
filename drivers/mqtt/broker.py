"""Where a broker is and how to log in, refused unless it is safe."""

import ipaddress
import os
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from ..errors import Refused

PASSWORD_VARIABLE = "HYBRIDLAB_MQTT_PASSWORD"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_LONGEST_TOPIC = 200
_LONGEST_PASSWORD = 1000


@dataclass(frozen=True)
class Broker:
    """Holds no secret: the password is read only to connect. An unsafe address raises `Refused` at once."""

    url: str
    username: str | None = None
    password_file: Path | None = None
    password_variable: str = PASSWORD_VARIABLE
    ca_file: Path | None = None

    def __post_init__(self) -> None:
        scheme, host, _ = _split(self.url)
        if not _is_loopback(host):
            if scheme != "mqtts":
                raise Refused(f"a broker on another machine needs TLS; write mqtts://{host}")
            if not self.username:
                raise Refused("a broker on another machine needs a login; give a username and its password")
        if self.ca_file and scheme != "mqtts":
            raise Refused("a certificate authority is given, but mqtt:// is not encrypted; write mqtts://")
        if self.password_file and not self.username:
            raise Refused("a password file is given, but no username; add it")

    @property
    def address(self) -> tuple[str, int]:
        return _split(self.url)[1:]

    def password(self) -> str | None:
        if not self.username:
            return None
        if self.password_file:
            return _read_password(self.password_file)
        if password := os.environ.get(self.password_variable):
            return password
        # Neither here nor for a missing file is the name repeated: it may be the password itself.
        variable = (
            PASSWORD_VARIABLE
            if self.password_variable == PASSWORD_VARIABLE
            else "that password_variable names"
        )
        raise Refused(
            f"the user '{self.username}' has no password for {self.url}; "
            f"set the environment variable {variable}, or name a password file"
        )

    def tls(self) -> ssl.SSLContext | None:
        """Verifies the certificate and the host's name, against `ca_file` or else the system's authorities."""
        if _split(self.url)[0] != "mqtts":
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise Refused(f"{self.ca_file}: no certificate in PEM format ({error.strerror})") from None
        context.sslsocket_class = _TidySocket
        return context


class _TidySocket(ssl.SSLSocket):
    """paho leaves the socket open when a handshake fails."""

    def do_handshake(self, block: bool = False) -> None:
        try:
            super().do_handshake(block)
        except OSError:
            self.close()
            raise


def check_topic(topic: str) -> str:
    """A topic that means only itself."""
    if not topic.isprintable() or len(topic) > _LONGEST_TOPIC or "" in topic.split("/"):
        raise Refused(f'a topic is up to {_LONGEST_TOPIC} printable characters in levels, such as "lab/bay2"')
    if "+" in topic or "#" in topic or topic.startswith("$"):
        raise Refused("a topic may hold neither + nor #, nor begin with $: a broker reads these as commands")
    return topic


def _split(url: str) -> tuple[str, str, int]:
    # No message repeats the address, which may hold a password.
    if "@" in url:
        remedy = f"give a username, and its password in {PASSWORD_VARIABLE} or a file"
        raise Refused(f"a broker's address may hold no login; {remedy}")
    try:
        parts = urlsplit(url.strip())
        port = _PORTS[parts.scheme] if parts.port is None else parts.port
        extra = parts.path.strip("/") or parts.query or parts.fragment
        if parts.scheme in _PORTS and parts.hostname and parts.hostname.encode("idna") and port and not extra:
            return parts.scheme, parts.hostname, port
    except KeyError, ValueError:
        pass
    raise Refused("a broker's address is mqtts://HOST:PORT, or mqtt://127.0.0.1:PORT on this machine")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _read_password(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            password = file.readline(_LONGEST_PASSWORD).rstrip("\n")
    except OSError as error:
        raise Refused(f"cannot read the password file ({error.strerror}); check its path") from None
    except UnicodeError:
        raise Refused(f"{path}: this password file is not UTF-8 text; save it as such") from None
    if not password:
        raise Refused(f"{path}: the first line of a password file must hold the password")
    return password
