"""The HTTP client for a user's own servers. It sends each request exactly once, and bounds what it holds."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import replace

from yarl import URL

from opseval.core.errors import OpsevalError
from opseval.core.http import Reply, media_type
from opseval.proxy.meter import MB, TrialMeter, current_meter
from opseval.proxy.upstream.aiohttp_session import aiohttp_session
from opseval.proxy.upstream.direct import DirectConnections
from opseval.proxy.upstream.long_body import LongBody
from opseval.proxy.upstream.response import DECODED, NoReply, Open, Response

FETCH_SECONDS = 120
MAX_WHOLE_BYTES = 64 * MB  # of a body that must be held whole, as JSON is for its faults
MAX_HELD_BYTES = MB  # of a body that is not JSON, and only if its length is known
PART_BYTES = 256 * 1024
MAX_CAUSES = 50
ACCEPTED = ", ".join(DECODED)
HOP_BY_HOP = (
    "connection",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
)


class UpstreamError(OpsevalError):
    """The server gave no whole reply. The message names the cause, and so does any `__cause__`."""


class UpstreamClient:
    """A client that follows no redirect, keeps no cookie and never retries.

    What it reads while a trial's request is being served counts as that trial's traffic.
    """

    def __init__(self, open_response: Open, max_json_bytes: int = MAX_WHOLE_BYTES) -> None:
        self.answers = 0
        self.failures: Counter[str] = Counter()  # by cause
        self._open = open_response
        self._max_json_bytes = max_json_bytes  # more of it is only passed on

    async def send(self, method: str, url: URL, headers: Mapping[str, str], body: bytes = b"") -> Reply:
        """Returns the reply, with a long body as a stream. Raises an UpstreamError if there is none."""
        accepted = "identity" if "range" in headers else ACCEPTED
        try:
            response = await self._open(method, url, {**headers, "accept-encoding": accepted}, body)
            try:
                return await self._reply(method, response)
            except BaseException:
                response.close()
                raise
        except NoReply as error:
            self._note_failure(str(error))
            raise UpstreamError(str(error)) from error.__cause__

    async def fetch(self, method: str, url: URL, headers: Mapping[str, str], body: bytes = b"") -> Reply:
        """Returns the reply with its whole body. Raises an UpstreamError if that is too slow or too long."""
        try:
            async with asyncio.timeout(FETCH_SECONDS):
                reply = await self.send(method, url, headers, body)
                if reply.stream is None:
                    return reply
                with closing(reply.stream):
                    return replace(reply, body=await _whole(aiter(reply.stream)), stream=None)
        except NoReply as error:
            raise UpstreamError(str(error)) from error.__cause__
        except TimeoutError as error:
            raise UpstreamError(type(error).__name__) from error

    async def _reply(self, method: str, response: Response) -> Reply:
        if not 200 <= response.status <= 599:
            raise NoReply("a reply with an unknown status")
        self.answers += 1
        headers, cookies = _headers(response)
        limit = MAX_HELD_BYTES if "content-length" in headers else 0
        if is_json(headers):
            limit = self._max_json_bytes
        # What follows is true of the decoded body.
        is_decoded = headers.get("content-encoding", "").lower() in DECODED
        if is_decoded:
            del headers["content-encoding"]
        if is_decoded or method != "HEAD":
            headers.pop("content-length", None)
        meter = current_meter.get()
        body = await _start_of(response, limit, meter)
        if not response.is_at_end:
            stream = LongBody(body, self._parts(body, response, meter), response.close)
            return Reply(response.status, headers, cookies=cookies, stream=stream)
        response.close()
        return Reply(response.status, headers, body, cookies=cookies)

    async def _parts(
        self, start: bytes, response: Response, meter: TrialMeter | None
    ) -> AsyncIterator[bytes]:
        """Yields a long body, from its start."""
        for offset in range(0, len(start), PART_BYTES):
            yield start[offset : offset + PART_BYTES]
        try:
            while part := await response.read():
                if meter:
                    meter.spend(len(part))
                    meter.check()
                yield part
        except NoReply:
            self._note_failure("a reply that broke off")
            raise

    def _note_failure(self, cause: str) -> None:
        is_listed = cause in self.failures or len(self.failures) < MAX_CAUSES
        self.failures[cause if is_listed else "other causes"] += 1


async def _start_of(response: Response, limit: int, meter: TrialMeter | None) -> bytes:
    """Returns a body up to about the limit, and counts it as it arrives."""
    parts = []
    size = 0
    try:
        while size < limit and not response.is_at_end:
            part = await response.read()
            parts.append(part)
            size += len(part)
            if meter:
                meter.hold(len(part))
                if size > MAX_HELD_BYTES:  # a short reply may name a record that must be removed afterwards
                    meter.check()
    finally:
        if meter:
            meter.hold(-size)
            meter.spend(size)
    return b"".join(parts)


async def _whole(parts: AsyncIterator[bytes]) -> bytes:
    body = bytearray()
    async for part in parts:
        body += part
        if len(body) > MAX_WHOLE_BYTES:
            raise NoReply(f"a reply of more than {MAX_WHOLE_BYTES // MB} MB")
    return bytes(body)


def is_json(headers: Mapping[str, str]) -> bool:
    subtype = media_type(headers).partition("/")[2]
    return "json" in subtype.split("+")


def _headers(response: Response) -> tuple[dict[str, str], tuple[str, ...]]:
    """Returns the headers that are not for one hop alone, and the cookies apart."""
    headers: dict[str, str] = {}
    cookies = []
    for spelling, value in response.headers:
        name = spelling.lower()
        if name == "set-cookie":
            cookies.append(value)
        elif name not in HOP_BY_HOP:
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers, tuple(cookies)


@asynccontextmanager
async def upstream_client(*, trust_env: bool = False) -> AsyncIterator[UpstreamClient]:
    """Yields a client. With `trust_env`, it goes through any proxy that the environment names."""
    async with aiohttp_session(trust_env=trust_env) as send:
        yield UpstreamClient(send)


@contextmanager
def direct_client(origin: URL, max_json_bytes: int = MAX_WHOLE_BYTES) -> Iterator[UpstreamClient]:
    """Yields a quicker client, which reaches only this origin, and through no proxy."""
    with closing(DirectConnections(origin)) as connections:
        yield UpstreamClient(connections.send, max_json_bytes)
