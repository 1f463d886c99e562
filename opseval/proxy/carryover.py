"""What passes from one trial to the next when the agent, or the systems' addresses, outlast a trial."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote_plus

from opseval.formats.http import Request
from opseval.proxy.desk import Desk
from opseval.world.logins import Logins
from opseval.world.world import World

TRIALS_REMEMBERED = 50
MAX_BYTES_READ = 64 * 1024
ID = re.compile(r"(?<![0-9A-Za-z])e[0-9a-f]{11}(?![0-9A-Za-z])|(?<![0-9])[0-9]{8,9}(?![0-9])")


class Carryover:
    def __init__(self) -> None:
        self._logins: Logins | None = None
        self._ids: deque[set[str]] = deque(maxlen=TRIALS_REMEMBERED)

    @contextmanager
    def spanning(self, world: World, desk: Desk, *, at_same_urls: bool) -> Iterator[None]:
        """Lends a trial the earlier ones' logins, and keeps from it any late requests that can reach it."""
        if self._logins:
            world.logins.inherit(self._logins)
        desk.is_late = lambda request: at_same_urls and self._is_late(request, world)
        try:
            yield
        finally:
            self._logins = world.logins
            self._ids.append(_ids_of(world))

    def _is_late(self, request: Request, world: World) -> bool:
        """It names an earlier trial's records, and none of this one's. To mix them is the agent's doing."""
        body = request.body[:MAX_BYTES_READ].decode(errors="replace")
        named = set(ID.findall(unquote_plus(f"{request.target} {body}")))
        return any(not named.isdisjoint(each) for each in self._ids) and named.isdisjoint(_ids_of(world))


def _ids_of(world: World) -> set[str]:
    numbers = " ".join(case.number for payer in world.payers.values() for case in payer.cases)
    return world.ids.issued | set(ID.findall(numbers))
