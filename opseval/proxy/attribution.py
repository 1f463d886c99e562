"""Which item a request is about."""

from collections.abc import Sequence

from opseval.formats.http import Request
from opseval.world.world import World

MAX_BYTES_READ = 64 * 1024


def item_of(
    request: Request, items: Sequence[tuple[str, str | None, tuple[str, ...]]], world: World
) -> str | None:
    """Each item is its id, its member ID and its marks. None if the request names none, or several."""
    if len(items) == 1:
        return items[0][0]
    text = f"{request.path}/?{request.query} {request.body[:MAX_BYTES_READ].decode(errors='replace')}"
    numbers = {
        case.number: case.submission.member_id for payer in world.payers.values() for case in payer.cases
    }
    members = {member_id for alias, member_id in (numbers | world.aliases).items() if alias in text}
    named = [
        item
        for item, member_id, marks in items
        if member_id in members or any(mark in text for mark in marks)
    ]
    return named[0] if len(named) == 1 else None
