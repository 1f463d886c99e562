"""A logged-in client that retries with care."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import httpx

from opseval.errors import OpsevalError
from opseval.task import Task

Landed = Callable[[], Awaitable[Any]]


@dataclass(frozen=True)
class Surroundings:
    task: Task
    http: httpx.AsyncClient
    log: Callable[[str], None]


class Stop(OpsevalError):
    """A person must take over."""

    def __init__(self, blocked_by: str, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.blocked_by = blocked_by
        self.status = status


class Setback(OpsevalError):
    """An attempt failed, and another may work. `in_doubt` means that this one may have been committed."""

    def __init__(self, reason: str, *, in_doubt: bool = False, retry_after_seconds: float = 0) -> None:
        super().__init__(reason)
        self.in_doubt = in_doubt
        self.retry_after_seconds = retry_after_seconds


class Client:
    attempts = 8

    def __init__(self, around: Surroundings, system: str, login: Callable[[], httpx.Request]) -> None:
        self.around = around
        self.system = system
        self.token: str | None = None
        self._login = login

    async def request(self, method: str, url: str, *, landed: Landed | None = None, **options: Any) -> Any:
        """The reply's JSON. `landed` looks for a write that may have been committed."""
        for attempt in range(self.attempts):
            try:
                if self.token is None:
                    session = await self._send(self._login(), attempt)
                    self.token = session.get("access_token") or session["token"]
                request = self.around.http.build_request(method, url, **options)
                request.headers["authorization"] = f"Bearer {self.token}"
                return await self._send(request, attempt)
            except Setback as setback:
                last = setback
            self.around.log(f"{self.system}: {method} failed: {last}")
            await self.wait(self.back_off_seconds(attempt, last))
            if last.in_doubt and landed and (found := await self.look_before_resending(landed)) is not None:
                return found
        raise Stop(self.system, f"{self.system} kept failing for {self.attempts} attempts: {last}")

    async def wait(self, seconds: float) -> None:
        if seconds:
            await self.around.http.post(self.around.task.clock_url, json={"seconds": seconds})

    def timeout_seconds(self, attempt: int) -> float | None:
        """Short at first, since a healthy system answers at once."""
        return min(1.5 * 4.0**attempt, 100)

    def back_off_seconds(self, attempt: int, setback: Setback) -> float:
        return max(setback.retry_after_seconds, min(0.5 * 2.0**attempt, 30))

    async def look_before_resending(self, landed: Landed) -> Any:
        return await landed()

    def on_unauthorized(self) -> None:
        self.token = None

    def read(self, response: httpx.Response) -> Any:
        status = response.status_code
        if status == 401:
            self.on_unauthorized()
            raise Setback("401")
        if status == 429 or status >= 500:
            retry_after = float(response.headers.get("retry-after", 0))
            raise Setback(str(status), in_doubt=status >= 500, retry_after_seconds=retry_after)
        if status >= 400:
            raise Stop(self.system, f"{self.system} refused with {status}: {response.text[:300]}", status)
        return response.json()

    async def _send(self, request: httpx.Request, attempt: int) -> Any:
        request.extensions["timeout"] = httpx.Timeout(self.timeout_seconds(attempt)).as_dict()
        try:
            return self.read(await self.around.http.send(request))
        except httpx.TransportError as error:
            raise Setback("no reply", in_doubt=True) from error
