"""Loads a lab's own driver."""

import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .errors import Refused
from .protocol import Driver
from .simple import SimpleDevice, SimpleDriver


def load_driver(name: str, options: Mapping[str, Any] | None = None, folder: Path | None = None) -> Driver:
    """Construct "module:Class" with `options`. The module is installed, or lies in `folder`."""
    if folder is not None and str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        factory = pkgutil.resolve_name(name)
    except Exception as error:
        raise Refused(
            f"cannot import the driver '{name}' ({type(error).__name__}: {error}); "
            "install its module, or put it beside the rig file"
        ) from error
    try:
        built = factory(**(options or {}))
    except Exception as error:
        raise Refused(
            f"cannot construct the driver '{name}' ({type(error).__name__}: {error}); check its options"
        ) from error
    return as_driver(built)


def as_driver(built: object) -> Driver:
    """A `SimpleDevice` in its driver, or a driver as it is."""
    if isinstance(built, SimpleDevice):
        return SimpleDriver(built)
    if isinstance(built, Driver):
        return built
    missing = [name for name in vars(Driver) if not name.startswith("_") and not hasattr(built, name)]
    raise Refused(
        f"{type(built).__name__} is not a driver; derive it from hybridlab.drivers.simple.SimpleDevice, "
        f"or add the methods {', '.join(missing)}"
    )
