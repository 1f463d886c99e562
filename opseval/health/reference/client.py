"""A logged-in client that retries with care."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import httpx

from opseval.core.built_in import AgentInputs
from opseval.core.errors import OpsevalError
from opseval.core.http import Reply
from opseval.health.systems.portal.reference.page import Page

Landed = Callable[[], Awaitable[Any]]


class Stop(OpsevalError):
    """An error that means a person must take over."""

    def __init__(
        self, blocked_by: str, reason: str, status: int | None = None, response: httpx.Response | None = None
    ) -> None:
        super().__init__(reason)
        self.blocked_by = blocked_by
        self.status = status
        self.response = response


class AttemptFailed(OpsevalError):
    """A failed attempt, after which another may work. If `in_doubt`, it may have been committed."""

    def __init__(self, reason: str, *, in_doubt: bool = False, retry_after_seconds: float = 0) -> None:
        super().__init__(reason)
        self.in_doubt = in_doubt
        self.retry_after_seconds = retry_after_seconds


class Client:
    """An HTTP client of one system. Each step of a retry is a method, so that a mutant can replace it."""

    attempts = 8
    deadline_seconds: float | None = 110  # for a whole reply, however steadily it trickles in

    def __init__(
        self, inputs: AgentInputs, system: str, login: Callable[[], httpx.Request] | None = None
    ) -> None:
        self.inputs = inputs
        self.system = system
        self.token: str | None = None
        self._login = login

    async def request(
        self,
        method: str,
        url: str,
        *,
        landed: Landed | None = None,
        vet: Callable[[Any], None] | None = None,
        **options: Any,
    ) -> Any:
        """Returns the reply's JSON. `vet` raises AttemptFailed for a failure that has a good status."""

        async def once(attempt: int) -> Any:
            if self.token is None and self._login:
                login_reply = self.parse(await self.send(self._login(), attempt))
                # With no token in the reply, the session is in a cookie.
                self.token = login_reply.get("access_token") or login_reply.get("token") or ""
            request = self.inputs.http.build_request(method, url, **options)
            if self.token:
                request.headers["authorization"] = f"Bearer {self.token}"
            data = self.parse(await self.send(request, attempt))
            if vet:
                vet(data)
            return data

        return await self.persist(once, landed)

    async def persist(
        self, step: Callable[[int], Awaitable[Any]], landed: Landed | None = None, patience: int = 1
    ) -> Any:
        """Repeats a step until it works. `landed` looks for a write that may have been committed."""
        for attempt in range(self.attempts * patience):
            try:
                return await step(attempt)
            except AttemptFailed as failure:
                last = failure
            self.inputs.log(f"{self.system}: an attempt failed: {last}")
            await self.wait(self.back_off_seconds(attempt, last))
            if last.in_doubt and landed and (found := await self.look_before_resending(landed)) is not None:
                return found
        raise Stop(self.system, f"{self.system} kept failing for {self.attempts * patience} attempts: {last}")

    async def send(self, request: httpx.Request, attempt: int) -> httpx.Response:
        request.extensions["timeout"] = httpx.Timeout(self.timeout_seconds(attempt)).as_dict()
        request.extensions["deadline_seconds"] = self.deadline_seconds  # for a transport with its own clock
        try:
            async with asyncio.timeout(self.deadline_seconds):
                response = await self.inputs.http.send(request, follow_redirects=True)
        except (httpx.TransportError, TimeoutError) as error:
            raise AttemptFailed("no reply", in_doubt=True) from error
        self.judge(response)
        return response

    async def wait(self, seconds: float) -> None:
        """Waits on the world's clock."""
        if seconds:
            await self.inputs.http.post(self.inputs.task.clock_url, json={"seconds": seconds})

    def timeout_seconds(self, attempt: int) -> float | None:
        """Returns an attempt's timeout. It is short at first, since a healthy system answers at once."""
        return min(1.5 * 4.0**attempt, 100)

    def back_off_seconds(self, attempt: int, failure: AttemptFailed) -> float:
        return max(failure.retry_after_seconds, min(0.5 * 2.0**attempt, 30))

    def retry_after_seconds(self, response: httpx.Response) -> float:
        return Reply(response.status_code, response.headers).retry_after_seconds or 0

    async def look_before_resending(self, landed: Landed) -> Any:
        return await landed()

    def on_unauthorized(self) -> None:
        self.token = None

    def judge(self, response: httpx.Response) -> None:
        """Raises AttemptFailed for a status that is worth a retry, and Stop for any other failure."""
        status = response.status_code
        if status == 401:
            self.on_unauthorized()
            raise AttemptFailed("401")
        if status in (408, 429) or status >= 500:
            raise AttemptFailed(
                str(status), in_doubt=status >= 500, retry_after_seconds=self.retry_after_seconds(response)
            )
        if status >= 400:
            raise Stop(
                self.system,
                f"{self.system} refused with {status}: {self.complaint(response)[:600]}",
                status,
                response,
            )

    def complaint(self, response: httpx.Response) -> str:
        """Returns the text in which a reply says what is wrong."""
        if "html" not in response.headers.get("content-type", "") or not response.content:
            return response.text
        return Page(response).alerts

    def parse(self, response: httpx.Response) -> Any:
        if not response.content and response.request.method != "GET":
            return {}
        try:
            data = response.json()
        except ValueError:
            self.on_unauthorized()  # most likely a sign-in page
            raise AttemptFailed("a reply that is not JSON", in_doubt=True) from None
        if isinstance(data, dict) and "error" in data:
            raise AttemptFailed("an error with a good status", in_doubt=True)
        return data


def token_request(http: httpx.AsyncClient, access: dict[str, Any]) -> httpx.Request:
    form = {"grant_type": "client_credentials"} | {key: access[key] for key in ("client_id", "client_secret")}
    return http.build_request("POST", access["token_url"], data=form)
