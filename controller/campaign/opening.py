"""Starts a campaign folder, or checks that a study may go on in one."""

import json
import platform
import uuid
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...substructures.errors import InputError
from ..simulation import replay, replayable
from ..store import Event, Folder
from ..store.folder import LEDGER
from ..store.ledger import FORMAT, Ledger
from ..study import Study, study_from_json

_PHYSICS = ("structure", "opensees", "specimens", "motion", "integration", "parameters")
_NOT_PHYSICS = ("twin", "description", "timeout", "start_timeout")
_ONLY_A_BUDGET = ("tests", "target_error", "validation", "shakedown", "seed")
_Values = dict[str, dict[str, float]]


def create(path: Path, study: Study, seed: int | None) -> None:
    about = {
        "format": FORMAT,
        "id": uuid.uuid4().hex,
        "seed": study.campaign.seed if seed is None else seed,
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in ("hybridlab", "numpy", "scipy", "numba")},
    }
    Ledger.create(path / LEDGER, {"about": about | _outline(study), "study": study.to_json()})


def stored_study(folder: Folder) -> Study:
    """Reading it imports nothing: a law of the user's own is imported only when a test needs it."""
    return study_from_json(folder.ledger.document("study"), trusted=True, source=str(folder.path))


def adopt(folder: Folder, study: Study, seed: int | None) -> None:
    """Take up whatever has changed in the study, unless it would make the stored tests wrong."""
    old, new = stored_study(folder).to_json(), study.to_json()
    if seed is None and new["campaign"]["seed"] != old["campaign"]["seed"]:
        seed = new["campaign"]["seed"]
    if seed not in (None, folder.about["seed"]):
        raise InputError(
            f"{folder.path} was begun with seed {folder.about['seed']}; keep that, or use a new folder"
        )
    if old == new:
        return
    ignored = (*_NOT_PHYSICS, "emulator") if folder.physical else _NOT_PHYSICS
    before, after = ({key: each.get(key) for key in _PHYSICS} for each in (old, new))
    if changed := _first_difference(before, after, ignored):
        raise InputError(
            f"the study's physics has changed since {folder.path} was begun ({changed} differs), "
            "so its tests no longer apply; undo the change, or use a new folder"
        )
    documents: dict[str, Any] = {"about": folder.about | _outline(study), "study": new}
    events, earlier, definitions = [], _definitions(old), _definitions(new)
    if earlier != definitions:
        values = documents["values"] = _values_by_definition(folder, earlier)
        events = _recomputed(folder, study, definitions, values)
    reordered = any(list(old[key]) != list(new[key]) for key in ("parameters", "responses"))
    if reordered or _first_difference(old, new, ("name", "description", *_ONLY_A_BUDGET)):
        events.append(Event("restudied"))
        documents |= {"learning": {}, "predictor": b"", "conclusions": {}, "posterior": b""}
    folder.write(*events, documents=documents)


def _outline(study: Study) -> dict[str, Any]:
    """What `status` needs of the study."""
    return {
        "name": study.name,
        "planned": study.campaign.tests,
        "target_error": study.campaign.target_error,
        "units": study.units,
        "parameter_names": list(study.parameters),
        "response_names": list(study.responses),
    }


def _first_difference(old: Any, new: Any, ignored: tuple[str, ...], key: str = "") -> str:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return "" if old == new else key or "everything"
    # In these tables the keys are users' names, which may be anything.
    skipped = () if key in ("specimens", "parameters", "responses", "observations") else ignored
    if key == "specimens" and list(old) != list(new):
        return "the order or names of the specimens"
    for name in (name for name in old | new if name not in skipped):
        place = f"{key}.{name}" if key else str(name)
        if found := _first_difference(old.get(name), new.get(name), ignored, place):
            return found
    return ""


def _definitions(study: dict[str, Any]) -> dict[str, str]:
    """By name, all that decides a response's value."""
    return {
        name: json.dumps([name, response | {"limit": None}], sort_keys=True)
        for name, response in study["responses"].items()
    }


def _values_by_definition(folder: Folder, definitions: dict[str, str]) -> _Values:
    """With those of responses that are gone: a value that a lab typed in cannot be computed again."""
    values: _Values = folder.ledger.document("values", {})
    for test in folder.tests.values():
        for name, value in test.responses.items():
            values.setdefault(str(test.number), {})[definitions.get(name, name)] = value
    return values


def _recomputed(folder: Folder, study: Study, definitions: dict[str, str], values: _Values) -> list[Event]:
    events = []
    for test in folder.tests.values():
        if test.result is None:
            continue
        known = values.get(str(test.number), {})
        responses = {name: known[each] for name, each in definitions.items() if each in known}
        missing = [name for name in definitions if name not in responses]
        history = test.history if missing else None
        if history is not None and (not test.sound or replayable(study, test.parameters, history)):
            responses = replay(study, test.parameters, history, test.amplitude) | responses
        elif missing and test.sound:
            raise InputError(
                f"responses.{missing[0]}: test {test.number} has no history that it can be computed from; "
                "undo the change, or withdraw that test first"
            )
        events.append(Event("recomputed", test.number, {"responses": responses}))
    return events
