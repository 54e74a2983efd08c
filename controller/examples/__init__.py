"""The bundled studies and rig files."""

import shutil
from pathlib import Path

from ...substructures.errors import InputError

EXAMPLES = ("two-mass", "sc-vd")
_HERE = Path(__file__).parent


def example_study(name: str = EXAMPLES[0]) -> Path:
    if name.lower() not in EXAMPLES:
        raise InputError(f"there is no example '{name}'; choose from {', '.join(EXAMPLES)}")
    return _HERE / f"{name.lower()}.study.toml"


def write_example(folder: str | Path, name: str = EXAMPLES[0]) -> tuple[Path, Path]:
    """Writes `study.toml` and `rig.toml`, unless either exists."""
    sources = example_study(name), _HERE / f"{name.lower()}.rig.toml"
    targets = Path(folder, "study.toml"), Path(folder, "rig.toml")
    for target in filter(Path.exists, targets):
        raise InputError(f"{target} exists already; name another folder")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for source, target in zip(sources, targets, strict=True):
        shutil.copyfile(source, target)
    return targets
