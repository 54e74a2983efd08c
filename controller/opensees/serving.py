"""What `hybridlab opensees` does: one test for a model that the user starts."""

import socket
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from ...substructures.errors import InputError
from ..campaign import run_test
from ..loop.opensees import OpenSeesSide
from ..remote import names_site
from ..results import TestResult
from ..rig import Rig, load_rig
from ..study import Study
from .listening import LOOPBACK, listening

FIRST_PORT = 8090


def serve_opensees(
    study: Study,
    parameters: Mapping[str, float | str] | None = None,
    rig: str | Path | None = None,
    *,
    ports: Sequence[int] | None = None,
    host: str = LOOPBACK,
    out: str | Path | None = None,
    arm: bool = False,
    on_ready: Callable[[str], None] = print,
) -> tuple[TestResult, Path | None]:
    """Like `run_test`. It listens from the start, and tells `on_ready` once the rig is ready for the model."""
    if study.opensees is None:
        raise InputError("the study has no [opensees]; add one, with the model's units and duration")
    if study.opensees.script:
        raise InputError(f"the study starts {study.opensees.script} itself; use `hybridlab test`")
    if rig and names_site(rig):
        raise InputError(f"{rig}: a site takes whole tests only; run this beside the rig")
    ports = ports or range(FIRST_PORT, FIRST_PORT + len(study.specimens))
    if len(ports) != len(study.specimens):
        raise InputError(f"give one port for each specimen: {', '.join(study.specimens)}")
    lab, units = load_rig(rig, study) if rig else Rig.emulated(study), study.opensees.units
    with listening(ports, host) as listeners:
        places = ", ".join(map(_place, study.specimens, listeners, strict=True))
        ready = f"Listening for {places}, in {units.length}, {units.force} and s. Start the OpenSees model."
        sides = partial(OpenSeesSide, rig=lab, listeners=listeners, on_ready=partial(on_ready, ready))
        return run_test(study, parameters, rig, out=out, arm=arm, side_factory=sides)


def _place(specimen: str, listener: socket.socket) -> str:
    host, port = listener.getsockname()
    return f"'{specimen}' on {host}:{port}"
