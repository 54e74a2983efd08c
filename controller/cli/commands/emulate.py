"""hybridlab emulate"""

import gc
import signal
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ..common import StudyFile, say


def command(
    study: StudyFile,
    rig: Annotated[Path, typer.Option(help="The rig file whose serial or MQTT devices are played.")],
    port: Annotated[
        str | None,
        typer.Option(help="The device's end of a cable. Default: a new pseudo-terminal at the rig's port."),
    ] = None,
    specimen: Annotated[str | None, typer.Option(help="Play only this specimen's device.")] = None,
    fault: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=VALUE][@STEP]", help="Switch on a fault, such as emergency-stop@500."),
    ] = None,
    ramps: Annotated[
        bool, typer.Option("--ramps", help="Take lockstep steps as slowly as a real rig.")
    ] = False,
    keep_specimen: Annotated[
        bool, typer.Option("--keep-specimen", help="Keep the specimen's damage from test to test.")
    ] = False,
) -> None:
    """Play the device end of a serial or MQTT rig with the emulator, until Ctrl-C."""
    from ....drivers import DriverError
    from ....substructures.errors import InputError
    from ...emulation import play_devices
    from ...rig import load_rig
    from ...study import load_study

    loaded = load_study(study)
    devices = play_devices(
        loaded,
        load_rig(rig, loaded),
        port=port,
        specimen=specimen,
        faults=fault or (),
        ramps=ramps,
        keep_specimen=keep_specimen,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), devices as threads:
            # A full collection of everything imported would outlast many real-time steps.
            gc.freeze()
            for name, thread in threads.items():
                say(f"Emulating '{name}' on {thread.transport.name}")
            print("ready", flush=True)
            # In slices, since Windows cannot interrupt an endless wait.
            while not wait([each.finished for each in threads.values()], 0.5, FIRST_COMPLETED).done:
                pass
    except DriverError as error:
        raise InputError(str(error)) from error
