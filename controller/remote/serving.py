"""Opens sites: a laboratory's own, or emulated ones for a dry run."""

import secrets
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ...drivers import DriverError
from ...drivers.mqtt import Broker
from ...substructures.errors import InputError
from ..rig import Rig
from .job import LaboratoryError
from .laboratory import Attendant, WorkerLaboratory
from .ledger import Ledger
from .messages import check_name
from .site import LEASE, Site
from .station import RemoteStation

if TYPE_CHECKING:
    from ..study import Study


class Nobody:
    """The operator of an unattended site."""

    async def ask(self, question: str) -> None:
        return None

    def tell(self, message: str) -> None:
        pass


@asynccontextmanager
async def open_site(
    rig: str | Path | Rig,
    name: str,
    broker: Broker,
    folder: str | Path,
    *,
    attendant: Attendant | None = None,
    tests: int = 1,
    armed: bool = False,
    lease: float = LEASE,
) -> AsyncIterator[Site]:
    """The site serves while this is open. A rig's file gives the tests a process of their own; a `Rig` does not.

    One arming covers `tests` tests, and `armed` gives the first one in advance.
    """
    ledger = Ledger(Path(folder).absolute())
    source = rig if isinstance(rig, Rig) else Path(rig)
    laboratory = WorkerLaboratory(source, ledger, attendant or Nobody(), tests, armed)
    async with AsyncExitStack() as opened:
        try:
            site = Site(check_name(name), broker, laboratory, ledger, lease)
            await opened.enter_async_context(laboratory)
            await opened.enter_async_context(site)
        except (DriverError, LaboratoryError, ValueError) as error:
            raise InputError(str(error)) from None
        yield site


@asynccontextmanager
async def private_broker() -> AsyncIterator[tuple[Broker, Path]]:
    """An embedded broker on 127.0.0.1 whose password only this user can read, and a temporary folder."""
    try:
        from ...drivers.mqtt.embedded import LOOPBACK, embedded_broker
    except ImportError:
        raise InputError("emulated sites need amqtt: install hybridlab with its `broker` extra") from None
    with tempfile.TemporaryDirectory(prefix="hybridlab-sites-") as folder:
        password_file = Path(folder, "password")
        password_file.write_text(password := secrets.token_hex(16))
        async with embedded_broker({"dry-run": password}) as port:
            yield Broker(f"mqtt://{LOOPBACK}:{port}", "dry-run", password_file), Path(folder)


@asynccontextmanager
async def emulated_sites(
    study: Study, count: int, rig: Rig | None = None
) -> AsyncIterator[list[RemoteStation]]:
    """Unopened stations for `count` sites in this process, each with `rig` or else ideal emulators."""
    rig = rig or Rig.emulated(study)
    if rig.physical:
        raise InputError("emulated sites take only a rig whose drivers are all emulators")
    names = [f"site-{number}" for number in range(1, count + 1)]
    async with private_broker() as (broker, folder), AsyncExitStack() as sites:
        for name in names:
            await sites.enter_async_context(open_site(rig, name, broker, folder / name))
        yield [RemoteStation(name, broker, study, emulated=True) for name in names]
