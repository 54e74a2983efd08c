"""A result and its history as one NumPy .npz archive, which holds numbers and JSON and never a pickle."""

import io
import json
import zipfile
from typing import IO, Any, Literal

import numpy as np

from ..results import History, TestResult
from .messages import Data, Text


class _Summary(Data):
    status: Literal["completed", "stopped"]
    parameters: dict[str, float]
    responses: dict[str, float]
    reason: Text
    emulated: bool
    timing: dict[str, Any]
    quality: dict[str, Any]
    flags: list[Text]
    specimens: dict[str, Any]
    carried: dict[str, Any]
    pause: Text
    out_of_range: bool


def pack_result(result: TestResult) -> bytes:
    summary = result.to_json()
    summary["responses"] = {name: value for name, value in result.responses.items() if np.isfinite(value)}
    text = json.dumps(summary, default=lambda value: value.tolist())
    arrays = result.history.to_arrays() if result.history else {}
    np.savez(archive := io.BytesIO(), result=np.frombuffer(text.encode(), np.uint8), **arrays)
    return archive.getvalue()


def unpack_result(file: IO[bytes], history: bool = True) -> TestResult:
    """Raises `ValueError` unless the archive is what `pack_result` writes."""
    try:
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            # Stored members are no larger than the archive, whose size has a limit.
            if archive.zip is None or any(member.compress_type for member in archive.zip.infolist()):
                raise ValueError("the archive is compressed")
            result = TestResult(**dict(_Summary.model_validate(json.loads(archive["result"].tobytes()))))
            if history and "force" in archive:
                arrays = {
                    name: archive[name].astype(float, copy=False) for name in archive if name != "result"
                }
                result.history = History.from_arrays(arrays)
    except (zipfile.BadZipFile, KeyError, TypeError, AttributeError, MemoryError, RecursionError) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from None
    return result
