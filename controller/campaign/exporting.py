"""A campaign as CSV and MATLAB files."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import savemat, whosmat
from scipy.io.matlab import MatReadError

from ...substructures.errors import InputError
from ...substructures.files.writing import write_csv
from ..learning.learner import unpack
from ..results import History
from ..store import Folder, TestRecord
from ..study import Study
from .opening import stored_study

_HISTORIES = "histories/test-[0-9][0-9][0-9][0-9]*.csv", "histories/test-[0-9][0-9][0-9][0-9].mat"
_SIGNAL_UNITS = {"time": "s", "displacement": "m", "velocity": "m/s", "force": "N", "target": "m"}


def export(path: str | Path, out: str | Path | None = None, *, histories: bool = True) -> Path:
    """Writes `tests.csv`, `posterior.csv`, `campaign.mat` and the histories, and returns their folder."""
    folder = Folder(path)
    study, target = stored_study(folder), Path(out or folder.path / "export")
    if out and not _is_export(target):
        _require_free(target)
    for pattern in _HISTORIES if histories else ():
        for old in target.glob(pattern):
            old.unlink()
    target.mkdir(parents=True, exist_ok=True)
    tests, units = [each for each in folder.tests.values() if each.result], folder.about["units"]
    facts = _facts(tests, units)
    values = {
        name: np.array([(each.parameters | each.responses).get(name, np.nan) for each in tests])
        for name in units
    }
    write_csv(target / "tests.csv", facts | values, units)
    matlab: dict[str, Any] = {
        "name": study.name,
        "tests": {key: _cells(column) for key, column in facts.items()},
    }
    for key, names in (("parameters", study.parameters), ("responses", study.responses)):
        matlab[key] = _labelled({name: values[name] for name in names}, units)
    if stored := folder.ledger.document("posterior"):
        samples = dict(zip(study.parameters, unpack(stored)["samples"].T, strict=True))
        write_csv(target / "posterior.csv", samples, units)
        matlab["posterior"] = _labelled(samples, units)
    else:
        (target / "posterior.csv").unlink(missing_ok=True)
    savemat(target / "campaign.mat", matlab, oned_as="column")
    for test in tests if histories else ():
        if (history := test.history) is not None:
            _export_history(study, history, target / "histories" / test.history_path.stem)
    return target


def _is_export(target: Path) -> bool:
    with suppress(OSError, ValueError, NotImplementedError, MatReadError):
        return {"tests", "parameters", "responses"} <= {name for name, *_ in whosmat(target / "campaign.mat")}
    return False


def _require_free(target: Path) -> None:
    for pattern in ("campaign.mat", "tests.csv", "posterior.csv", *_HISTORIES):
        for path in target.glob(pattern):
            raise InputError(f"{path} is not from an earlier export; move it, or export elsewhere")


def _facts(tests: list[TestRecord], taken: dict[str, str]) -> dict[str, list[Any]]:
    results = [each.result for each in tests if each.result]
    facts = {
        "test": [each.number for each in tests],
        "status": [each.status for each in tests],
        "kind": ["emulated" if each.emulated else "physical" for each in results],
        "purpose": [each.purpose for each in tests],
        "usable": ["yes" if each.sound else "no" for each in tests],
        "site": [each.station for each in tests],
        "remarks": [
            "; ".join(filter(None, [result.reason, *result.flags, test.withdrawn, *test.notes]))
            for test, result in zip(tests, results, strict=True)
        ],
    }
    return {f"test_{key}" if key in taken else key: column for key, column in facts.items()}


def _cells(column: Any) -> Any:
    return np.array(column, dtype=object if any(isinstance(each, str) for each in column) else float)


def _labelled(columns: dict[str, Any], units: dict[str, str]) -> dict[str, Any]:
    """Names go in a cell array, since not every name can be a MATLAB field's."""
    table = np.column_stack(list(columns.values())) if columns else np.empty((0, 0))
    return {
        "names": _cells(list(columns)),
        "units": _cells([units[name] for name in columns]),
        "values": table,
    }


def _export_history(study: Study, history: History, stem: Path) -> None:
    stem.parent.mkdir(exist_ok=True)
    time = np.arange(history.steps) * history.dt
    signals = {name: getattr(history, name) for name in _SIGNAL_UNITS if name != "time"}
    owners = study.channel_owners
    for channel, owner in enumerate(owners):
        columns = {"time": time} | {name: values[:, channel] for name, values in signals.items()}
        label = re.sub(r"[^\w-]", "_", owner, flags=re.ASCII)
        write_csv(stem.with_name(f"{stem.name}-{channel + 1}-{label}.csv"), columns, _SIGNAL_UNITS)
    labels = {"specimens": _cells(owners), "units": _SIGNAL_UNITS}
    savemat(stem.with_suffix(".mat"), {"time": time, **signals, **labels}, oned_as="column")
