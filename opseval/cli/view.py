from typing import Annotated

import typer

from opseval.cli import options
from opseval.cli.show import Name

DEFAULT_PORT = 7577
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="On 127.0.0.1. With 0, any free one.")]


def view(name: Name = None, store: options.Store = None, port: Port = DEFAULT_PORT) -> None:
    """Serve the stored runs to a browser on this machine, until Ctrl-C."""
    import asyncio
    from contextlib import suppress

    from opseval.reports.viewer import serve
    from opseval.runs.stored import locate
    from opseval.store.store import Store

    if name is None:
        found = Store(store)
        path = "/"
    else:
        found, run_id, trial_id = locate(name, store)
        path = f"/runs/{run_id}#{trial_id}" if trial_id else f"/runs/{run_id}"
    with suppress(KeyboardInterrupt):
        asyncio.run(serve(found, port, lambda origin: typer.echo(f"Open {origin}{path}")))
