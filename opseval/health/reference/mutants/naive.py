"""The client of `naive`, which is no mutant: it has several mistakes."""

from datetime import datetime, timedelta

import httpx

from opseval.health.reference.client import AttemptFailed, Stop
from opseval.health.reference.mutants import clients

OLD_LOGIN = timedelta(minutes=1)


class NaiveClient(clients.BlindRetry, clients.NoRefresh, clients.Impatient):
    """Three mistakes that a clean run never shows.

    Logins run out in a clean run too, so it renews one that is old. It gives up on one that dies young.
    """

    _logged_in_at: datetime | None = None

    async def send(self, request: httpx.Request, attempt: int) -> httpx.Response:
        if self.token is None:
            self._logged_in_at = await self._now()
        logged_in_at = self._logged_in_at  # another item may log in while this request is under way
        try:
            return await super().send(request, attempt)
        except Stop as stop:
            if stop.status == 401 and logged_in_at and await self._now() - logged_in_at >= OLD_LOGIN:
                self.token = None
                raise AttemptFailed("an old login ran out") from None
            raise

    async def _now(self) -> datetime:
        reply = await self.inputs.http.get(self.inputs.task.clock_url)
        return datetime.fromisoformat(reply.json()["now"])
