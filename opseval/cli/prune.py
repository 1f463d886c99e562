from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from opseval.cli import options

Age = Annotated[float, options.duration("older-than", "Such as 14d.")]
DryRun = Annotated[bool, options.option("dry-run", "List them, and delete none.")]
Unfinished = Annotated[
    bool, options.option("unfinished", "Also runs that have not ended, and may be under way.")
]
MAX_AGE_SECONDS = 1000 * 365 * 24 * 3600


def prune(
    older_than: Age,
    unfinished: Unfinished = False,
    dry_run: DryRun = False,
    store: options.Store = None,
    json: options.Json = False,
) -> None:
    """Delete old runs from the store.

    It keeps each soak that the next would be set against, and the newest gate of each name that passed.
    """
    from opseval.core.models import counted
    from opseval.reports.terminal import print_runs
    from opseval.reports.text import console, print_json
    from opseval.runs.pruning import prunable
    from opseval.store.store import Store

    old = prunable(
        Store(store),
        datetime.now(UTC) - timedelta(seconds=min(older_than, MAX_AGE_SECONDS)),
        unfinished=unfinished,
    )
    if old and not dry_run:
        writable = Store(store, to_write=True)
        for each in old:
            writable.delete(each.run)
        writable.database.compact()
    if json:
        print_json(old)
        return
    if old:
        print_runs(old, console())
    typer.echo(f"{'Would delete' if dry_run else 'Deleted'} {counted(len(old), 'run')}.")
