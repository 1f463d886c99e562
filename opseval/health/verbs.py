"""The verb `opseval import`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from opseval.core.errors import UsageError

Source = Annotated[Path, typer.Argument(metavar="FILE", help="An OpenAPI 3 document, or a HAR recording.")]
Name = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="The system's. [default: the file's]")
]
Host = Annotated[
    str | None, typer.Option("--host", metavar="HOST", help="In a recording. [default: the most called]")
]
Only = Annotated[
    list[str] | None,
    typer.Option("--only", metavar="TEXT", help="Only the paths with this text. Repeatable."),
]


def import_system(source: Source, name: Name = None, host: Host = None, only: Only = None) -> None:
    """Draft systems/NAME.yaml, which describes your payer's API, with no recorded secret or patient value."""
    from opseval.core import files
    from opseval.core.described_systems import FOLDER, check_name
    from opseval.core.models import counted
    from opseval.health.importing.draft import draft_of
    from opseval.health.importing.source import read_source
    from opseval.health.importing.writing import MARK, as_yaml
    from opseval.patterns.vocabulary import PatternError
    from opseval.reports.text import one_line

    name = (name or re.sub(r"[^a-z0-9]+", "-", source.name.lower().partition(".")[0]).strip("-")).lower()
    path = FOLDER / f"{name}.yaml"
    check_name(name, path, "choose another with --name")
    seen = read_source(source, host)
    seen.routes = [each for each in seen.routes if not only or any(text in each.path for text in only)]
    if not seen.routes:
        raise UsageError(f"{source} has no path with that text; change --only")
    try:
        draft = draft_of(seen)
    except PatternError as error:
        raise UsageError(
            f"{source}: can't draft {' '.join(map(str, error.at))}: {error}; use --only"
        ) from None
    text = as_yaml(draft, f"The API of {name}.", seen.base_url)
    if len(text.encode()) > files.MAX_BYTES:
        raise UsageError(
            f"the draft is over the limit of {files.MAX_BYTES // 1024} KB; choose paths with --only"
        )
    try:
        FOLDER.mkdir(exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"can't write {path}: {error.strerror}; choose another name with --name") from None
    guesses = counted(text.count(f"# {MARK}"), "line")
    lines = [
        f"Wrote {path}, with {counted(len(seen.routes), 'route')}.",
        *(f"  {operation:<19} {key}" for key, operation in draft.operations.items()),
        *seen.remarks,
        f"Check the {guesses} marked `{MARK}`, and then run: opseval check {path}",
    ]
    for line in lines:
        typer.echo(line[:2] + one_line(line[2:], 300) if line.startswith("  ") else one_line(line, 300))


VERBS = {"import": import_system}
