"""The memory wire: an httpx transport straight into the proxy, on which waiting costs no real time."""

import asyncio

import httpx

from opseval.formats.http import Request
from opseval.proxy.line import Handler, shift
from opseval.world.clock import Clock

ORIGIN = "http://opseval.invalid"


class MemoryTransport(httpx.AsyncBaseTransport):
    def __init__(self, handler: Handler, clock: Clock) -> None:
        self._handler = handler
        self._clock = clock

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        await asyncio.sleep(0)  # as on a socket, other tasks get their turn
        line = _VirtualLine(self._clock, request.extensions.get("timeout", {}).get("read"))
        url = request.url
        _, below = shift(
            Request(
                request.method, url.path, url.query.decode(), dict(request.headers), await request.aread()
            )
        )
        reply = await self._handler(below, line)
        if line.timed_out:
            raise httpx.ReadTimeout("timed out", request=request)
        if reply is None:
            raise httpx.RemoteProtocolError(
                "Server disconnected without sending a response.", request=request
            )
        return httpx.Response(reply.status, headers=reply.wire_headers(), content=reply.body)


class _VirtualLine:
    is_virtual = True

    def __init__(self, clock: Clock, timeout_seconds: float | None) -> None:
        self.timed_out = False
        self._clock = clock
        self._timeout_seconds = float("inf") if timeout_seconds is None else timeout_seconds

    async def hold(self, seconds: float) -> float:
        await asyncio.sleep(0)
        held_seconds = min(seconds, self._timeout_seconds)
        self._clock.wait(held_seconds)
        self.timed_out = held_seconds < seconds
        return held_seconds
