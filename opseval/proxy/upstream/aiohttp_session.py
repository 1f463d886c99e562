"""Reaches any server through aiohttp, which can also go through a proxy that the environment names."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp
from yarl import URL

from opseval.proxy.upstream.response import CONNECT_SECONDS, MAX_HEADER_BYTES, NoReply, Open, Response

# Left to the client, which may have sent none.
NOT_ADDED = ("accept", "content-type", "user-agent")
FAILURES = (aiohttp.ClientError, TimeoutError, ValueError)


@dataclass(frozen=True)
class _Response:
    """One of aiohttp's responses, as a `Response`."""

    inner: aiohttp.ClientResponse

    @property
    def status(self) -> int:
        return self.inner.status

    @property
    def headers(self) -> Iterable[tuple[str, str]]:
        return self.inner.headers.items()

    @property
    def is_at_end(self) -> bool:
        return self.inner.content.at_eof()

    async def read(self) -> bytes:
        try:
            return await self.inner.content.readany()
        except FAILURES as error:
            raise _no_reply(error) from error

    def close(self) -> None:
        self.inner.release()


@asynccontextmanager
async def aiohttp_session(*, trust_env: bool) -> AsyncIterator[Open]:
    """Yields a function that sends a request."""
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

        async def send(method: str, url: URL, headers: Mapping[str, str], body: bytes) -> Response:
            try:
                return _Response(
                    await session.request(
                        method, url, headers=headers, data=body or None, allow_redirects=False
                    )
                )
            except FAILURES as error:
                raise _no_reply(error) from error

        yield send


def _no_reply(error: Exception) -> NoReply:
    return NoReply(str(error) if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__)
