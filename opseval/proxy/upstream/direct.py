"""Reaches one server over connections that are kept open, at a third of aiohttp's cost for a request."""

import asyncio
import socket
import ssl
import time
from collections.abc import Mapping
from typing import cast

import aiohappyeyeballs
from yarl import URL

from opseval.proxy.upstream.direct_response import DirectResponse
from opseval.proxy.upstream.response import CONNECT_SECONDS, NoReply, Response

IDLE_SECONDS = 15  # after which a server may be about to close a connection
NEXT_ADDRESS_SECONDS = 0.25
WITHOUT_BODY = ("GET", "HEAD", "OPTIONS", "TRACE")


class _ServerConnection(asyncio.Protocol):
    """One connection, which carries one request at a time."""

    def __init__(self, idle: dict["_ServerConnection", float]) -> None:
        self._idle = idle
        self._response: DirectResponse | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self._response:
            self._response.feed(data)
        else:
            self.transport.abort()  # nobody asked for it

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle.pop(self, None)
        if self._response:
            self._response.feed_end(is_clean=exc is None)

    def send(self, method: str, content: bytes) -> DirectResponse:
        """Sends a request, and returns its reply, which is still to come."""
        self._response = DirectResponse(self.transport, self._release, is_for_head=method == "HEAD")
        if self.transport.is_closing():
            self._response.feed_end(is_clean=False)
        else:
            self.transport.write(content)
        return self._response

    def _release(self, is_reusable: bool) -> None:
        self._response = None
        if is_reusable and not self.transport.is_closing() and not self.transport.get_write_buffer_size():
            self._idle[self] = time.monotonic()
        else:
            self.transport.abort()


class DirectConnections:
    """The connections to one origin."""

    def __init__(self, origin: URL) -> None:
        self._host = origin.raw_host or ""
        self._port = origin.port
        self._host_header = origin.host_port_subcomponent
        self._tls = ssl.create_default_context() if origin.scheme == "https" else None
        self._idle: dict[_ServerConnection, float] = {}  # since when, the latest last

    async def send(self, method: str, url: URL, headers: Mapping[str, str], body: bytes) -> Response:
        """Sends a request for a URL's path and query, and returns the reply once its head has come."""
        content = self._head(method, url, headers, body) + body
        await asyncio.sleep(0)  # so that the writes of many requests go together, and wake the server once
        connection = self._idle_connection() or await self._connect()
        response = connection.send(method, content)
        try:
            await response.read_head()
        except BaseException:
            response.close()
            raise
        return response

    def close(self) -> None:
        """Closes the idle connections."""
        while self._idle:
            self._idle.popitem()[0].transport.abort()

    def _head(self, method: str, url: URL, headers: Mapping[str, str], body: bytes) -> bytes:
        lines = [f"{method} {url.raw_path_qs} HTTP/1.1", f"host: {self._host_header}"]
        lines += map(": ".join, headers.items())
        if body or method not in WITHOUT_BODY:
            lines.append(f"content-length: {len(body)}")
        joined = "".join(lines)
        if "\r" in joined or "\n" in joined:
            raise NoReply("a request with a line break in a header")
        return ("\r\n".join(lines) + "\r\n\r\n").encode(errors="surrogateescape")

    def _idle_connection(self) -> _ServerConnection | None:
        while self._idle:
            connection, since = self._idle.popitem()
            if time.monotonic() - since < IDLE_SECONDS and not connection.transport.is_closing():
                return connection
            connection.transport.abort()
        return None

    async def _connect(self) -> _ServerConnection:
        loop = asyncio.get_running_loop()
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                addresses = await loop.getaddrinfo(self._host, self._port, type=socket.SOCK_STREAM)
                connected = await aiohappyeyeballs.start_connection(
                    addresses, happy_eyeballs_delay=NEXT_ADDRESS_SECONDS
                )
                _, connection = await loop.create_connection(
                    lambda: _ServerConnection(self._idle),
                    sock=connected,
                    ssl=self._tls,
                    server_hostname=self._host.rstrip(".") if self._tls else None,
                )
        except (OSError, UnicodeError) as error:
            cause = str(error) or type(error).__name__
            raise NoReply(f"Cannot connect to host {self._host}:{self._port}: {cause}") from error
        return connection
