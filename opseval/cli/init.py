from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[
    Path, typer.Argument(metavar="[FOLDER]", help="By default, the current one.", show_default=False)
]
NEXT = """
Next, in that folder:
  opseval check .    validates the files, and proves that they can be passed and failed
  opseval gate       runs the example agent through scoreboards/smoke.yaml
Then name your own agent in opseval.toml, and fill in `env` in .github/workflows/opseval.yml."""


def init(folder: Folder = Path()) -> None:
    """Write a starter project. Your files are kept, and the schemas are brought up to date."""
    from opseval.reports.text import one_line
    from opseval.starter import write_project

    for path, was_written in write_project(folder):
        typer.echo(f"{'wrote' if was_written else 'kept '}  {one_line(str(path), 500)}")
    typer.echo(NEXT)
