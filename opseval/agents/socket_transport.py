"""How a built-in agent's httpx client reaches a socket. httpx's own way would take half of a trial's time."""

import asyncio
from contextlib import closing

import httpx
from yarl import URL

from opseval.proxy.upstream.direct import DirectConnections
from opseval.proxy.upstream.response import DECODED, NoReply

SET_BY_THE_CONNECTION = ("host", "content-length", "transfer-encoding")


class SocketTransport(httpx.AsyncBaseTransport):
    """A transport that sends each request once, and enforces its read timeout."""

    def __init__(self) -> None:
        self._connections: dict[URL, DirectConnections] = {}  # by origin

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        try:
            return await self._exchange(request)
        except TimeoutError as error:
            raise httpx.ReadTimeout("timed out", request=request) from error
        except NoReply as error:
            kind = httpx.ConnectError if isinstance(error.__cause__, OSError) else httpx.RemoteProtocolError
            raise kind(str(error), request=request) from error

    async def aclose(self) -> None:
        for each in self._connections.values():
            each.close()

    async def _exchange(self, request: httpx.Request) -> httpx.Response:
        url = URL(str(request.url), encoded=True)
        origin = url.origin()
        if origin not in self._connections:
            self._connections[origin] = DirectConnections(origin)
        headers = {name: each for name, each in request.headers.items() if name not in SET_BY_THE_CONNECTION}
        read_seconds = request.extensions.get("timeout", {}).get("read")
        async with asyncio.timeout(read_seconds):
            reply = await self._connections[origin].send(request.method, url, headers, await request.aread())
        parts = []
        with closing(reply):
            while not reply.is_at_end:
                async with asyncio.timeout(read_seconds):
                    parts.append(await reply.read())
        reply_headers = [
            (name.encode(), value.encode(errors="surrogateescape"))
            for name, value in reply.headers
            if not (name == "content-encoding" and value.lower() in DECODED)  # the body is decoded already
        ]
        return httpx.Response(reply.status, headers=reply_headers, content=b"".join(parts))
