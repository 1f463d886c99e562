"""An agent that is a running service. It finishes a job by its reply, by a callback or by being polled."""

import asyncio
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import httpx
from tenacity import retry, retry_if_exception_type, stop_after_delay

from opseval.agents import templates
from opseval.agents.base import Agent, AgentContext, AgentEnd
from opseval.agents.translation import NoStatus
from opseval.core.errors import OpsevalError, UsageError
from opseval.core.http import parse_json
from opseval.core.secrets import without_own_secrets
from opseval.core.task import MAX_REPORT_BYTES, MalformedReport, Report
from opseval.proxy.inbox import NotFinal

CONNECT_SECONDS = 10
MIN_POLL_SECONDS = 0.05
MAX_POLL_SECONDS = 2
POLL_SHARE = 0.05  # of the job's time so far, which is then as much as polling adds to it
FAILING_POLLS_SECONDS = 30  # for which polls may fail in a row, as while a job is not yet listed
CORRECTION_SECONDS = 5  # for a good callback to follow a malformed one
ACCEPTED = 202


class Unanswered(OpsevalError):
    """A call to the service failed. With `is_refusal`, the fault may lie in how it was called."""

    def __init__(self, message: str, *, is_refusal: bool) -> None:
        super().__init__(without_own_secrets(message))
        self.is_refusal = is_refusal


@dataclass
class ServiceAgent(Agent):
    """An agent that is given its task by a POST to a URL."""

    name: str
    url: str
    body: Any = "{task}"
    headers: Mapping[str, str] = field(default_factory=dict)
    poll: str | None = None
    reads_status: bool = False  # its settings say that a result has one
    has_log: bool = False
    can_restart: bool = False
    is_long_lived: bool = True
    _has_answered: bool = False

    async def run(self, context: AgentContext) -> AgentEnd:
        working = asyncio.create_task(self._post_job(context))
        called_back = asyncio.create_task(context.inbox.reported.wait())
        try:
            await asyncio.wait([working, called_back], return_when=asyncio.FIRST_COMPLETED)
        finally:
            working.cancel()
            called_back.cancel()
            await asyncio.wait([working, called_back])
        if context.inbox.reported.is_set() and context.inbox.report:
            self._has_answered = True
            return AgentEnd.of(context.inbox.report)
        try:
            return working.result()
        except Unanswered as error:
            if error.is_refusal and not self._has_answered:
                raise UsageError(
                    f"can't start the agent {without_own_secrets(self.name)!r}: {error}; "
                    "check that it is running, and its settings"
                ) from None
            return AgentEnd(crash=str(error))

    async def _post_job(self, context: AgentContext) -> AgentEnd:
        """Posts the job, and gets its result from the reply, by polling or by a callback."""
        values = templates.values_of(context)
        headers = {name: templates.as_text(each, values) for name, each in self.headers.items()}
        if "traceparent" not in map(str.lower, headers):
            headers["traceparent"] = context.task.traceparent
        async with client(headers) as http:
            url = templates.as_url(self.url, values)
            status, content = await call(http, "POST", url, json=templates.as_json(self.body, values))
            self._has_answered = True
            # A 202 only takes the job on, whatever words it uses.
            result: Report | MalformedReport
            if status == ACCEPTED:
                result = NoStatus(f"its reply is a {status}")
            else:
                result = context.inbox.take(content)
            if not isinstance(result, NotFinal):
                return AgentEnd.of(result)
            if self.poll:
                return await _poll(http, _poll_url(url, self.poll, values, content), context)
        paths_sent = templates.paths_in([self.url, self.body, self.headers])
        if any(path in paths_sent for path in ("task", "task_path", "report_url")):  # so it can call back
            return await _await_callback(context, result)
        if isinstance(result, NoStatus) and status != ACCEPTED and not self.reads_status:
            return AgentEnd.for_all(context.task, "completed")  # as with exit status 0
        raise UsageError(
            f"the reply of the agent {self.name!r} is no result ({result}); in its settings, "
            "check `report` and `statuses`, or add `poll` or a {report_url}"
        )


async def _poll(http: httpx.AsyncClient, url: str, context: AgentContext) -> AgentEnd:
    """Polls until a reply is final."""
    started = time.monotonic()
    last_logged = ""
    while True:
        result = context.inbox.take(await _next_poll(http, url, started))
        if not isinstance(result, NotFinal):
            return AgentEnd.of(result)
        if str(result) != last_logged:
            last_logged = str(result)
            context.log(f"opseval polls on, since {result}\n")


@retry(retry=retry_if_exception_type(Unanswered), stop=stop_after_delay(FAILING_POLLS_SECONDS), reraise=True)
async def _next_poll(http: httpx.AsyncClient, url: str, started: float) -> bytes:
    """Waits until a poll is due, and returns the body of its reply."""
    gap_seconds = POLL_SHARE * (time.monotonic() - started)
    await asyncio.sleep(min(max(gap_seconds, MIN_POLL_SECONDS), MAX_POLL_SECONDS))
    _, content = await call(http, "GET", url)
    return content


async def _await_callback(context: AgentContext, result: NotFinal) -> AgentEnd:
    """Waits for a callback, and returns a crash if it is malformed and not corrected in time.

    On a good callback, `ServiceAgent.run` cancels this.
    """
    context.log(f"opseval waits for a callback, since {result}\n")
    inbox = context.inbox
    while not isinstance(inbox.report, MalformedReport) or isinstance(inbox.report, NotFinal):
        await asyncio.sleep(MAX_POLL_SECONDS)
    await asyncio.sleep(CORRECTION_SECONDS)
    return AgentEnd.of(inbox.report)


def _poll_url(job_url: str, template: str, values: dict[str, Any], content: bytes) -> str:
    """Returns the URL to poll, which may use fields of the service's first reply."""
    with suppress(ValueError):
        values = values | {"reply": parse_json(content)}
    for path in templates.paths_in(template):
        if path.startswith("reply.") and templates.dig(values, path) is None:
            raise UsageError(f"`poll` needs {{{path}}}, which the agent's reply lacks; check its settings")
    try:
        return str(httpx.URL(job_url).join(templates.as_url(template, values)))
    except httpx.InvalidURL:
        raise Unanswered("its reply gives no URL that can be polled", is_refusal=False) from None


def client(headers: Mapping[str, str]) -> httpx.AsyncClient:
    return httpx.AsyncClient(
        headers={name: value.encode() for name, value in headers.items()},  # type: ignore[arg-type]
        verify=trust(),
        trust_env=False,
        timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
    )


async def call(http: httpx.AsyncClient, method: str, url: str, **options: Any) -> tuple[int, bytes]:
    """Returns a request's good status, and as much of the body as a report may have.

    Raises Unanswered for any other status, or for no reply.
    """
    what = f"{method} {url.partition('?')[0]}"
    content = b""
    try:
        async with http.stream(method, url, **options) as response:
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > MAX_REPORT_BYTES:
                    break
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        unsent = httpx.ConnectError | httpx.ConnectTimeout | httpx.InvalidURL | httpx.UnsupportedProtocol
        if isinstance(error, httpx.LocalProtocolError):  # whose message would show the header's value
            raise Unanswered(f"{what} has a header that HTTP can't carry", is_refusal=True) from None
        cause = str(error) or type(error).__name__
        raise Unanswered(f"{what} got no reply ({cause})", is_refusal=isinstance(error, unsent)) from None
    if not response.is_success:
        detail = content[:200].decode(errors="replace") if response.is_client_error else ""
        message = f"{what} got {response.status_code} {detail}".strip()
        raise Unanswered(message, is_refusal=not response.is_server_error)
    return response.status_code, content


@cache
def trust() -> ssl.SSLContext:
    """Returns a TLS context that trusts the system's authorities, or those in SSL_CERT_FILE."""
    return ssl.create_default_context()


def is_url(text: str) -> bool:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text)
        return url.scheme in ("http", "https") and bool(url.host) and (url.port or 0) < 2**16
    return False
