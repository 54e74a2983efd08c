"""The files that a script writes, such as its recorders', which are kept with its test."""

import logging
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...substructures.files.text import DATA_LIMIT, MEGABYTE

log = logging.getLogger(__name__)


def read_outputs(folder: Path, sources: Collection[str]) -> dict[str, bytes]:
    outputs, room, given = {}, DATA_LIMIT, {folder / name for name in sources}
    for path in sorted(each for each in folder.rglob("*") if each.is_file() and each not in given):
        name, size = path.relative_to(folder).as_posix(), path.stat().st_size
        if size > room:
            log.warning(
                "%s is not kept, as a script's files may take %d MB in all", name, DATA_LIMIT // MEGABYTE
            )
        elif size:
            # A file that cannot be read must not cost the test its result.
            with suppress(OSError):
                outputs[name], room = path.read_bytes(), room - size
    return outputs


def as_array(content: bytes) -> NDArray:
    """A table of numbers as such, and anything else as its bytes."""
    with suppress(ValueError):
        if content.strip():
            return np.loadtxt(content.decode().replace(",", " ").splitlines(), comments=None, ndmin=2)
    return np.frombuffer(content, np.uint8)
