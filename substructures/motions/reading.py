"""Read a ground-motion record."""

import re
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files import GRAVITY
from .motion import Motion


def read_motion(
    path: str | Path, dt: float | None = None, units: str | None = None, channel: str | int | None = None
) -> Motion:
    """The PEER AT2 record in a file."""
    lines = Path(path).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    step = re.search(r"DT=\s*([\d.]+)", "".join(lines[3:4]))
    if not step:
        raise InputError(f"{path}: not a PEER AT2 record.")
    return Motion(np.array(" ".join(lines[4:]).split(), float) * GRAVITY, float(step[1]), lines[1].strip())
