"""The bundled studies and rig files."""

import shutil
from pathlib import Path

from ...substructures.errors import InputError
from ..schemas import SCHEMAS

EXAMPLES = ("two-mass", "sc-vd")
_HERE = Path(__file__).parent


def example_study(name: str = EXAMPLES[0]) -> Path:
    if name.lower() not in EXAMPLES:
        raise InputError(f"there is no example '{name}'; choose from {', '.join(EXAMPLES)}")
    return _HERE / f"{name.lower()}.study.toml"


def write_example(folder: str | Path, name: str = EXAMPLES[0]) -> tuple[Path, Path]:
    """Writes `study.toml` and `rig.toml`, unless either exists, and their schemas for editors."""
    sources = {"study": example_study(name), "rig": _HERE / f"{name.lower()}.rig.toml"}
    targets = {kind: Path(folder, f"{kind}.toml") for kind in sources}
    for target in filter(Path.exists, targets.values()):
        raise InputError(f"{target} exists already; name another folder")
    Path(folder, ".schemas").mkdir(parents=True, exist_ok=True)
    for kind, source in sources.items():
        shutil.copyfile(SCHEMAS[kind], Path(folder, ".schemas", SCHEMAS[kind].name))
        text = f"#:schema .schemas/{SCHEMAS[kind].name}\n{source.read_text(encoding='utf-8')}"
        targets[kind].write_text(text, encoding="utf-8")
    return targets["study"], targets["rig"]
