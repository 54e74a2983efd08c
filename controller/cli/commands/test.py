"""hybridlab test"""

from ..common import Arm, AsJson, RigFile, Settings, StudyFile, TestFolder, announce_compiling, assignments
from ..testing import show_test


def command(
    study: StudyFile,
    rig: RigFile = None,
    values: Settings = None,
    out: TestFolder = None,
    arm: Arm = False,
    as_json: AsJson = False,
) -> None:
    """Run one test."""
    from ...campaign import run_test
    from ...study import load_study

    announce_compiling()
    loaded = load_study(study)
    result, folder = run_test(loaded, assignments(values), rig, out=out, arm=arm)
    show_test(result, folder, loaded.units, as_json)
