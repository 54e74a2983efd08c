import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
FOLDERS = ("controller", "drivers", "emulators", "substructures")


def test_the_wheel_holds_every_file_of_the_source_under_one_name(tmp_path):
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    expected = {f"hybridlab/{path.relative_to(tmp_path).as_posix()}" for path in tmp_path.rglob("*.*")}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next((tmp_path / "dist").glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert {f"hybridlab/{folder}/py.typed" for folder in FOLDERS} <= expected


def test_help_and_status_import_nothing_heavy():
    script = (
        "import sys; from hybridlab.controller.cli.app import build_app; build_app();"
        "import hybridlab.controller.store; print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert not {"numpy", "numba", "scipy", "pydantic", "pint", "plotly", "h5py"} & set(loaded.split())
