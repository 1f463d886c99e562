"""Sends one request on to the upstream, exactly once, and brings its reply back."""

from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp
from yarl import URL

from opseval.formats.http import Reply, Request, media_type
from opseval.systems.upstream.links import Relinker, for_loopback

CONNECT_SECONDS = 30
MAX_JSON_BYTES = 64 * 2**20  # JSON is held whole, for its links and its faults; more of it is only passed on
MAX_HELD_BYTES = 2**20  # for any other body, and only if its length is known
MAX_HEADER_BYTES = 64 * 1024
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
NOT_SENT_ON = (*HOP_BY_HOP, "host", "content-length", "accept-encoding", "expect")
# Left to the client, which may have sent none.
NOT_ADDED = ("accept", "content-type", "user-agent")
DECODED = ("gzip", "deflate")


@dataclass
class _Rest:
    start: bytes
    response: aiohttp.ClientResponse
    on_failure: Callable[[str], None]

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self.start
        try:
            async for chunk in self.response.content.iter_any():
                yield chunk
        except aiohttp.ClientError:
            self.on_failure("a reply that broke off")
            raise

    def close(self) -> None:
        self.response.release()


class Forwarder:
    def __init__(self, session: aiohttp.ClientSession, upstream_origin: str, own_origin: str) -> None:
        self.answers = 0
        self.failures: Counter[str] = Counter()  # by cause
        self._session = session
        self._origin = upstream_origin
        self._outward = Relinker(own_origin, upstream_origin)
        self._inward = Relinker(upstream_origin, own_origin)

    def fail(self, cause: str) -> None:
        self.failures[cause] += 1

    async def send(self, request: Request, *, relink_body: bool) -> Reply:
        """Raises aiohttp.ClientError, TimeoutError or ValueError if the upstream fails to answer."""
        headers = {
            name: self._outward.header(name, value)
            for name, value in request.headers.items()
            if name not in NOT_SENT_ON
        }
        is_json = "json" in request.media_type and "content-encoding" not in headers
        target = f"/{request.raw_path.removeprefix('/')}{'?' * bool(request.query)}{request.query}"
        response = await self._session.request(
            request.method,
            URL(self._origin + target, encoded=True),
            headers=headers | {"accept-encoding": "identity" if "range" in headers else ", ".join(DECODED)},
            data=(self._outward.json(request.body) if is_json else request.body) or None,
            allow_redirects=False,
        )
        try:
            return await self._reply(response, relink_body)
        except BaseException:
            response.close()
            raise

    async def _reply(self, response: aiohttp.ClientResponse, relink_body: bool) -> Reply:
        if not 200 <= response.status <= 599:
            raise ValueError
        self.answers += 1
        headers, cookies = self._headers(response)
        is_json = media_type(headers).endswith(("/json", "+json", "/json+fhir"))
        limit = MAX_JSON_BYTES if is_json else MAX_HELD_BYTES if "content-length" in response.headers else 0
        chunks, size = [], 0
        while size < limit and (chunk := await response.content.readany()):
            chunks.append(chunk)
            size += len(chunk)
        body = b"".join(chunks)
        if not response.content.at_eof():
            return Reply(response.status, headers, cookies=cookies, stream=_Rest(body, response, self.fail))
        response.release()
        whole = self._inward.json(body) if is_json and relink_body else body
        return Reply(response.status, headers, whole, cookies=cookies)

    def _headers(self, response: aiohttp.ClientResponse) -> tuple[dict[str, str], tuple[str, ...]]:
        """With the cookies apart."""
        headers, cookies = dict[str, str](), []
        for spelling, value in response.headers.items():
            if (name := spelling.lower()) == "set-cookie":
                cookies.append(for_loopback(value))
            elif name not in HOP_BY_HOP:
                value = self._inward.header(name, value)
                headers[name] = f"{headers[name]}, {value}" if name in headers else value
        is_decoded = headers.get("content-encoding", "").lower() in DECODED
        if is_decoded:
            del headers["content-encoding"]
        if is_decoded or response.method != "HEAD":
            headers.pop("content-length", None)
        return headers, tuple(cookies)


@asynccontextmanager
async def forwarding(upstream_origin: str, own_origin: str) -> AsyncIterator[Forwarder]:
    async with session_without_retries() as session:
        yield Forwarder(session, upstream_origin, own_origin)


@asynccontextmanager
async def session_without_retries() -> AsyncIterator[aiohttp.ClientSession]:
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=NOT_ADDED,
        max_field_size=MAX_HEADER_BYTES,
    ) as session:
        # aiohttp would send a PUT or a DELETE again when a reused connection dies, and has no public switch.
        session._retry_connection = False
        yield session
