"""Serial ports and pseudo-terminals as transports."""

import asyncio
import os
import re
import select
from contextlib import suppress
from pathlib import Path
from time import perf_counter, sleep

import serial

from .errors import LinkError
from .wire import WireDriver

DEFAULT_BAUD = 921_600

# A wait this short blocks the event loop, because a visit to the loop costs more than a whole exchange.
_BRIEF_WAIT = 0.002
# A real-time step is over within the spin, or else so long that a nap does not matter.
_LONGEST_SPIN, _NAP = 0.01, 0.0005
_CHUNK = 4096
# Such a port has no speed, but macOS refuses to give it one that is not standard.
_PSEUDO_TERMINAL, _STANDARD_BAUD = re.compile(r"/dev/(pts/|ttys)\d+"), 38_400
_ADVICE = "raise the baud rate, set the USB adapter's latency timer to 1 ms (FTDI's default is 16 ms)"


class SerialDriver(WireDriver):
    """A device on a serial port. `connect_timeout` allows for boards that restart when the port opens."""

    def __init__(
        self, port: str, baud: int = DEFAULT_BAUD, connect_timeout: float = 5.0, timeout: float = 2.0
    ) -> None:
        super().__init__(serial_transport(port, baud), connect_timeout, timeout)


class PortableSerial:
    """A serial port through pyserial's own calls alone, as Windows needs."""

    advice, trouble = _ADVICE, ""

    def __init__(self, port: str, baud: int = DEFAULT_BAUD) -> None:
        self.name = f"port {port}"
        self._port = serial.Serial(timeout=0, write_timeout=1.0, exclusive=True)
        self._path, self._baud = port, baud

    async def open(self) -> None:
        try:
            is_pseudo = os.name == "posix" and _PSEUDO_TERMINAL.fullmatch(os.path.realpath(self._path))
            self._port.port, self._port.baudrate = self._path, _STANDARD_BAUD if is_pseudo else self._baud
            self._port.open()
        except (OSError, ValueError, OverflowError) as error:
            raise LinkError(
                f"cannot open {self.name} ({error}); check its name and that no other program uses it. "
                "`python -m serial.tools.list_ports` lists the ports"
            ) from error
        # Only Linux has this switch for an adapter's latency timer, and not for every port.
        with suppress(AttributeError, NotImplementedError, ValueError):
            self._port.set_low_latency_mode(True)

    async def write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except OSError as error:
            raise _lost(self.name, error) from error

    async def read(self, timeout: float) -> bytes:
        # Polled, since Windows rounds a read's own timeout up to its 16 ms tick, and Wine takes it for an error.
        start = perf_counter()
        try:
            while not (waiting := self._port.in_waiting) and (waited := perf_counter() - start) < timeout:
                if waited > _LONGEST_SPIN:
                    sleep(_NAP)
                await asyncio.sleep(0)
            return self._port.read(waiting)
        except OSError as error:
            raise _lost(self.name, error) from error

    async def close(self) -> None:
        with suppress(OSError):
            self._port.close()

    def fileno(self) -> int:
        return self._port.fileno()


class _Descriptor:
    """Reads and writes a non-blocking POSIX descriptor directly, which is twice as fast as pyserial."""

    name: str
    advice, trouble = _ADVICE, ""
    _descriptor = -1

    async def write(self, data: bytes) -> None:
        try:
            os.write(self._descriptor, data)
        except BlockingIOError:
            pass
        except OSError as error:
            raise _lost(self.name, error) from error

    async def read(self, timeout: float) -> bytes:
        descriptor = self._descriptor
        try:
            ready = select.select((descriptor,), (), (), timeout if timeout < _BRIEF_WAIT else _BRIEF_WAIT)[0]
            if not ready and (timeout <= _BRIEF_WAIT or not await self._readable(timeout - _BRIEF_WAIT)):
                return b""
            if data := os.read(descriptor, _CHUNK):
                return data
        except BlockingIOError:
            return b""
        except (OSError, ValueError) as error:
            raise _lost(self.name, error) from error
        raise _lost(self.name, "it has closed")

    async def _readable(self, timeout: float) -> bool:
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(descriptor := self._descriptor, ready.set)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    await ready.wait()
        finally:
            loop.remove_reader(descriptor)
        return ready.is_set()


class PosixSerial(_Descriptor):
    """A serial port that pyserial opens and configures."""

    def __init__(self, port: str, baud: int = DEFAULT_BAUD) -> None:
        self._port = PortableSerial(port, baud)
        self.name = self._port.name

    async def open(self) -> None:
        await self._port.open()
        self._descriptor = self._port.fileno()
        _keep_dtr(self._descriptor)

    async def close(self) -> None:
        self._descriptor = -1
        await self._port.close()


class PseudoTerminal(_Descriptor):
    """The device's side of a new pseudo-terminal, whose other side is linked at `path` while it is open."""

    def __init__(self, path: str | Path) -> None:
        self.name = f"port {path}"
        self._path = Path(path).absolute()

    async def open(self) -> None:
        if os.name != "posix":
            raise LinkError("Windows has no pseudo-terminals; give one port of a null-modem pair with --port")
        import tty

        # Holding the host's side open too lets hosts come and go.
        self._descriptor, self._other_side = os.openpty()
        tty.setraw(self._other_side)
        os.set_blocking(self._descriptor, False)
        self._terminal = Path(os.ttyname(self._other_side))
        try:
            if self._is_ours() or self._is_left_over():
                self._path.unlink()
            self._path.symlink_to(self._terminal)
        except OSError as error:
            await self.close()
            raise LinkError(
                f"cannot make a pseudo-terminal at {self._path} ({error.strerror}); give the rig a port with "
                "a free, writable path, or name the device's end of the cable with --port"
            ) from error

    async def close(self) -> None:
        if self._descriptor >= 0:
            with suppress(OSError):
                if self._is_ours():
                    self._path.unlink()
            os.close(self._other_side)
            os.close(self._descriptor)
            self._descriptor = -1

    def _is_ours(self) -> bool:
        return self._path.is_symlink() and self._path.readlink() == self._terminal

    def _is_left_over(self) -> bool:
        """Whether the path is the link of an emulator that was killed."""
        dangling = self._path.is_symlink() and not self._path.exists()
        return dangling and self._path.readlink().parent == self._terminal.parent


def serial_transport(port: str, baud: int = DEFAULT_BAUD) -> PosixSerial | PortableSerial:
    """The fastest way to a port on this system."""
    return PosixSerial(port, baud) if os.name == "posix" else PortableSerial(port, baud)


def _keep_dtr(descriptor: int) -> None:
    """Many boards restart when DTR rises, and their outputs jump. Left high on closing, it rises only once."""
    import termios

    with suppress(termios.error):
        settings = termios.tcgetattr(descriptor)
        settings[2] &= ~termios.HUPCL
        termios.tcsetattr(descriptor, termios.TCSANOW, settings)


def _lost(name: str, cause: object) -> LinkError:
    return LinkError(f"lost {name} ({cause}); check the cable")
