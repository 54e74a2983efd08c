"""hybridlab site"""

from pathlib import Path
from typing import Annotated

import typer

from ....substructures.errors import InputError
from ..common import Arm, printable, say


def command(
    rig: Annotated[Path, typer.Option(help="This laboratory's rig file.", show_default=False)],
    broker: Annotated[str, typer.Option(metavar="URL", help="mqtts://HOST:PORT", show_default=False)],
    name: Annotated[
        str | None, typer.Option(help="The site's name. Default: the username, or else the rig's name.")
    ] = None,
    username: Annotated[
        str | None, typer.Option(help="The login; its password is in HYBRIDLAB_MQTT_PASSWORD or a file.")
    ] = None,
    password_file: Annotated[Path | None, typer.Option(help="Its first line is the password.")] = None,
    ca_file: Annotated[
        Path | None, typer.Option(help="The authority that signed the broker's certificate.")
    ] = None,
    folder: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keeps the results. Default: beside the rig file.")
    ] = None,
    tests: Annotated[int, typer.Option(min=1, help="How many tests one arming covers.")] = 1,
    arm: Arm = False,
    lease: Annotated[
        float,
        typer.Option(
            min=0.5, max=3600, help="The seconds of silence after which a controller loses the site."
        ),
    ] = 15.0,
) -> None:
    """Accept whole tests over MQTT and run them on this rig, until Ctrl-C. Prints `ready` once it listens."""
    import asyncio
    import signal
    import sys
    from contextlib import suppress

    from ....drivers import Refused
    from ....drivers.mqtt import Broker
    from ...blocking import block_on
    from ...loop import Console
    from ...remote import names_site, open_site
    from ...rig import load_rig

    class Terminal(Console):
        async def ask(self, question: str) -> str | None:
            # A site may stand for hours before its first question, and a stray yes must not answer that.
            self._used = True
            return await super().ask(printable(question))

        def tell(self, message: str) -> None:
            super().tell(printable(message))

    try:
        address = Broker(broker, username, password_file, ca_file=ca_file)
        address.password()
    except Refused as error:
        raise InputError(str(error)) from None
    if names_site(rig):
        raise InputError(
            f"{rig}: this file names a site for a controller; give the rig file with the specimens"
        )
    loaded = load_rig(rig)
    called, kept = name or username or loaded.name or rig.stem, folder or rig.with_name(f"{rig.stem}-site")

    async def serve() -> None:
        signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
        async with open_site(
            rig, called, address, kept, attendant=Terminal(), tests=tests, armed=arm, lease=lease
        ):
            kind = "physical" if loaded.physical else "emulated"
            say(f"The {kind} site '{called}' keeps its results in {kept.resolve()}")
            print("ready", flush=True)
            await asyncio.Event().wait()

    # A shell starts background jobs with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Ctrl-Z would leave a test running with no terminal to stop it.
    if sys.platform != "win32":
        signal.signal(signal.SIGTSTP, signal.SIG_IGN)
    with suppress(KeyboardInterrupt):
        block_on(serve())
