"""The one HTTP client for a user's own servers. It sends each request exactly once."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, replace

import aiohttp
from yarl import URL

from opseval.core.errors import OpsevalError
from opseval.core.http import Reply, media_type

CONNECT_SECONDS = 30
FETCH_SECONDS = 120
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
# Left to the client, which may have sent none.
NOT_ADDED = ("accept", "content-type", "user-agent")
DECODED = ("gzip", "deflate")


class UpstreamError(OpsevalError):
    """The server gave no whole reply. The message names the cause."""


@dataclass
class _RestOfBody:
    """A body that is too long to hold, and so is passed on as it arrives."""

    start: bytes
    response: aiohttp.ClientResponse
    failures: Counter[str]

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self.start
        try:
            async for chunk in self.response.content.iter_any():
                yield chunk
        except aiohttp.ClientError:
            self.failures["a reply that broke off"] += 1
            raise

    def close(self) -> None:
        self.response.release()


class UpstreamClient:
    """A client that follows no redirect, keeps no cookie and never retries."""

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self.answers = 0
        self.failures: Counter[str] = Counter()  # by cause
        self._session = session

    async def send(self, method: str, url: URL, headers: Mapping[str, str], body: bytes = b"") -> Reply:
        """Returns the reply, with a long body as a stream. Raises an UpstreamError if there is none."""
        encodings = "identity" if "range" in headers else ", ".join(DECODED)
        try:
            response = await self._session.request(
                method,
                url,
                headers={**headers, "accept-encoding": encodings},
                data=body or None,
                allow_redirects=False,
            )
            try:
                return await self._reply(response)
            except BaseException:
                response.close()
                raise
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            cause = str(error) if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
            self.failures[cause] += 1
            raise UpstreamError(cause) from error

    async def fetch(self, method: str, url: URL, headers: Mapping[str, str], body: bytes = b"") -> Reply:
        """Returns the reply with its whole body. Raises an UpstreamError if that doesn't come in time."""
        try:
            async with asyncio.timeout(FETCH_SECONDS):
                reply = await self.send(method, url, headers, body)
                if reply.stream is None:
                    return reply
                with closing(reply.stream):
                    chunks = [chunk async for chunk in reply.stream]
                return replace(reply, body=b"".join(chunks), stream=None)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise UpstreamError(type(error).__name__) from error

    async def _reply(self, response: aiohttp.ClientResponse) -> Reply:
        if not 200 <= response.status <= 599:
            raise ValueError
        self.answers += 1
        headers, cookies = _headers(response)
        limit = MAX_HELD_BYTES if "content-length" in response.headers else 0
        if is_json(headers):
            limit = MAX_JSON_BYTES
        chunks = []
        size = 0
        while size < limit and (chunk := await response.content.readany()):
            chunks.append(chunk)
            size += len(chunk)
        body = b"".join(chunks)
        if not response.content.at_eof():
            stream = _RestOfBody(body, response, self.failures)
            return Reply(response.status, headers, cookies=cookies, stream=stream)
        response.release()
        return Reply(response.status, headers, body, cookies=cookies)


def is_json(headers: Mapping[str, str]) -> bool:
    subtype = media_type(headers).partition("/")[2]
    return "json" in subtype.split("+")


def _headers(response: aiohttp.ClientResponse) -> tuple[dict[str, str], tuple[str, ...]]:
    """Returns the headers that are true of the decoded body, and the cookies apart."""
    headers: dict[str, str] = {}
    cookies = []
    for spelling, value in response.headers.items():
        name = spelling.lower()
        if name == "set-cookie":
            cookies.append(value)
        elif name not in HOP_BY_HOP:
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
    is_decoded = headers.get("content-encoding", "").lower() in DECODED
    if is_decoded:
        del headers["content-encoding"]
    if is_decoded or response.method != "HEAD":
        headers.pop("content-length", None)
    return headers, tuple(cookies)


@asynccontextmanager
async def upstream_client(*, trust_env: bool = False) -> AsyncIterator[UpstreamClient]:
    """Yields a client. With `trust_env`, it goes through any proxy that the environment names."""
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=NOT_ADDED,
        max_field_size=MAX_HEADER_BYTES,
        trust_env=trust_env,
    ) as session:
        # aiohttp would send a PUT or a DELETE again when a reused connection dies, and has no public switch.
        session._retry_connection = False
        yield UpstreamClient(session)
