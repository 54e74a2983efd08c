"""A study as JSON, and a result with its history as one NumPy .npz archive: numbers and JSON, never a pickle."""

import io
import json
import zipfile
from dataclasses import fields
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from pydantic import create_model

from ...substructures.errors import InputError
from ..results import History, TestResult
from ..store.ledger import to_json
from .messages import RESULT_LIMIT, STUDY_LIMIT, Data, Text

if TYPE_CHECKING:
    from ..study import Study

# Eight signals of eight bytes, for each channel and step.
_BYTES_PER_SAMPLE = 64
_CHECKED_AS: dict[Any, Any] = {str: Text, list[str]: list[Text]}
_FIELDS: dict[str, Any] = {
    each.name: _CHECKED_AS.get(each.type, each.type) for each in fields(TestResult) if each.name != "history"
}
_Summary = create_model("Summary", __base__=Data, **_FIELDS)


def pack_study(study: Study) -> bytes:
    """Without what only the campaign needs, so that a site sees no observations and one study stays one."""
    require_sendable(study)
    table = {key: part for key, part in study.to_json().items() if key not in ("campaign", "observations")}
    if len(content := json.dumps(table).encode()) > STUDY_LIMIT:
        raise InputError(f"a site takes a study of at most {STUDY_LIMIT / 1e6:g} MB; shorten its record")
    return content


def require_sendable(study: Study) -> None:
    if _BYTES_PER_SAMPLE * study.steps * study.channels > RESULT_LIMIT:
        raise InputError(f"a site sends a history of at most {RESULT_LIMIT / 1e6:g} MB; trim the motion")


def pack_result(result: TestResult) -> bytes:
    summary = result.to_json()
    summary["responses"] = {name: value for name, value in result.responses.items() if np.isfinite(value)}
    text = to_json(summary)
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
                names = (name for name in archive if name != "result")
                arrays = {name: archive[name].astype(float, copy=False) for name in names}
                result.history = History.from_arrays(arrays)
    except (zipfile.BadZipFile, KeyError, TypeError, AttributeError, MemoryError, RecursionError) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from None
    return result
