"""A campaign's summary, from its ledger alone, and so without numpy."""

from pathlib import Path
from typing import Any

from .folder import Folder


def read_status(path: str | Path | Folder) -> dict[str, Any]:
    """What `hybridlab status --json` prints, in SI."""
    folder = path if isinstance(path, Folder) else Folder(path)
    learning, conclusions = (folder.ledger.document(name, {}) for name in ("learning", "conclusions"))
    inferred = conclusions if conclusions.get("revision") == learning.get("revision") else learning
    records = list(folder.tests.values())
    finished = [each for each in records if each.result and each.purpose != "shakedown"]
    endings = [event for event in folder.events if event.kind in ("ended", "started")]
    return folder.about | {
        "folder": str(folder.path),
        "emulated": folder.emulated,
        "tests": [each.to_json() for each in finished if not each.withdrawn],
        "withdrawn": [each.to_json() for each in records if each.withdrawn or each.status == "skipped"],
        "shakedowns": [each.to_json() for each in records if each.purpose == "shakedown" and each.result],
        "pending": [each.to_json() for each in records if each.pending],
        "ending": endings[-1].data.get("reason", "") if endings else "",
        "learnt_from": learning.get("tests", []),
        "up_to_date": conclusions.get("revision", 0) == folder.revision,
        "surrogates": learning.get("surrogates", {}),
        "accuracy": learning.get("accuracy", {}),
        "twins": {name: _without_warm_start(twin) for name, twin in learning.get("twins", {}).items()},
        "posterior": inferred.get("posterior", {}),
        "estimates": conclusions.get("estimates", {}),
        "untested": conclusions.get("untested", {}),
        "validation": conclusions.get("validation", {}),
        "site_offsets": conclusions.get("site_offsets", {}),
        "convergence": [event.data for event in folder.events if event.kind == "learnt"],
        "warnings": [*learning.get("warnings", []), *conclusions.get("warnings", [])],
    }


def _without_warm_start(twin: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in twin.items() if key != "warm_start"}
