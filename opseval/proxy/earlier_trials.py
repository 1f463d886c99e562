"""What passes from one trial to the next when the agent, or the systems' addresses, outlast a trial."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote_plus

from opseval.core.http import Request
from opseval.core.ids import ISSUED_ID
from opseval.core.logins import Logins
from opseval.core.world import World
from opseval.proxy.endpoint import TrialEndpoint

TRIALS_REMEMBERED = 50
MAX_BYTES_READ = 64 * 1024


class EarlierTrials:
    """The last trial's logins, and the ids that recent trials issued."""

    def __init__(self) -> None:
        self._logins: Logins | None = None
        self._ids: deque[set[str]] = deque(maxlen=TRIALS_REMEMBERED)

    @contextmanager
    def spanning(self, world: World, endpoint: TrialEndpoint, *, at_same_urls: bool) -> Iterator[None]:
        """Lends a trial the earlier ones' logins, and keeps from it any late requests that can reach it."""
        if self._logins:
            world.logins.inherit(self._logins)
        endpoint.is_late = lambda request: at_same_urls and self._is_late(request, world)
        try:
            yield
        finally:
            self._logins = world.logins
            self._ids.append(world.issued_ids)

    def _is_late(self, request: Request, world: World) -> bool:
        """Whether a request names an earlier trial's records, and none of this one's.

        To mix them is the agent's doing.
        """
        body = request.body[:MAX_BYTES_READ].decode(errors="replace")
        named = set(ISSUED_ID.findall(unquote_plus(f"{request.target} {body}")))
        return any(not named.isdisjoint(each) for each in self._ids) and named.isdisjoint(world.issued_ids)
