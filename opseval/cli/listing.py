from typing import Annotated

import typer

from opseval.cli import options
from opseval.core.errors import choose

Kind = Annotated[
    str | None,
    typer.Argument(
        metavar="[KIND]",
        help="scenarios, systems, faults, effects, operations, checks, proxies, scoreboards or agents.",
    ),
]


def list_kind(kind: Kind = None, as_json: options.Json = False) -> None:
    """Show what exists."""
    from opseval.reports.listing import kinds, print_listing
    from opseval.reports.text import console, print_json

    known = kinds()
    chosen = list(known) if kind is None else [choose("kind", kind, known)]
    listings = {name: known[name]() for name in chosen}
    if as_json:
        rows = [
            {"kind": name, "name": key, "description": text}
            for name, each in listings.items()
            for key, text in each.items()
        ]
        print_json(rows)
    else:
        print_listing(listings, console())
