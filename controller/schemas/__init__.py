"""JSON Schemas of the study and rig files, for editors."""

from pathlib import Path
from typing import Any

SCHEMAS = {kind: Path(__file__).with_name(f"{kind}.schema.json") for kind in ("study", "rig")}


def generate(kind: str) -> dict[str, Any]:
    from ..rig import Rig
    from ..study import Study

    return {"study": Study, "rig": Rig}[kind].model_json_schema()
