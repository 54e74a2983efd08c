"""hybridlab demo"""

from pathlib import Path
from typing import Annotated

import typer

from ..common import AsJson


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The campaign's folder.")] = Path("hybridlab-demo"),
    as_json: AsJson = False,
) -> None:
    """Run a whole emulated campaign from a bundled study, ending with its report."""
    from ...examples import example_study
    from ..campaigning import run_and_report

    run_and_report(example_study(), out, [], watch=False, as_json=as_json)
