"""hybridlab init"""

from pathlib import Path
from typing import Annotated

import typer

from ...examples import EXAMPLES, write_example


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.", show_default=False)],
    example: Annotated[str, typer.Option(help=f"One of {', '.join(EXAMPLES)}.")] = EXAMPLES[0],
) -> None:
    """Write a commented study file and rig file to start from."""
    study, rig = write_example(folder, example)
    typer.echo(
        f"Wrote {study} and {rig}. Try a dry run:\n  hybridlab run {study} --out {folder / 'runs' / 'dry'}"
    )
