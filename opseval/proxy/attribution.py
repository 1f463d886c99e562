"""Which item a request is about."""

from collections.abc import Sequence

from opseval.core.http import Request
from opseval.core.keys import ItemKey
from opseval.core.world import World

MAX_BYTES_READ = 64 * 1024


def item_of(request: Request, keys: Sequence[ItemKey], world: World) -> str | None:
    """Returns the id of the item that a request is about. None if it names none, or several."""
    if len(keys) == 1:
        return keys[0].id
    text = f"{request.path}/?{request.query} {request.body[:MAX_BYTES_READ].decode(errors='replace')}"
    named = world.items_named_in(text, keys)
    return named[0] if len(named) == 1 else None
