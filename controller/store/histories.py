"""One HDF5 file for each test's history."""

import json
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ...substructures.errors import InputError
from ..results import History, TestResult
from .durable import replacing
from .ledger import to_json

_UNITS = {"dt": "s", "target": "m", "displacement": "m", "velocity": "m/s", "force": "N"}


def write_history(path: Path, result: TestResult, history: History) -> None:
    """The file holds the result too, so that the test survives a kill before the ledger hears of it."""
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as draft, h5py.File(draft, "w") as file:
        file.attrs["result"] = to_json(result.to_json())
        for name, values in history.to_arrays().items():
            # HDF5 would take a slash for a group.
            escaped = name.replace("%", "%25").replace("/", "%2F")
            dataset = file.create_dataset(escaped, data=np.asarray(values))
            if name in _UNITS:
                dataset.attrs["unit"] = _UNITS[name]


def read_history(path: Path) -> History:
    with _open(path) as file:
        arrays = {name.replace("%2F", "/").replace("%25", "%"): each[()] for name, each in file.items()}
    return History.from_arrays(arrays)


def read_result(path: Path) -> TestResult:
    with _open(path) as file:
        return TestResult(**json.loads(file.attrs["result"]))


def _open(path: Path) -> Any:
    try:
        # A finished file never changes, so readers need no lock, which some network drives lack.
        return h5py.File(path, "r", locking=False)
    except OSError as error:
        raise InputError(f"{path}: this history cannot be read ({error}); restore it from a copy") from None
