"""The memory wire: an httpx transport straight into the proxy, on which waiting costs no real time."""

import asyncio
from collections.abc import Callable
from math import inf

import httpx

from opseval.core.clock import Clock
from opseval.core.http import Reply, Request
from opseval.proxy.wire import Handler, Origins, pieces

ORIGINS = Origins("http://opseval.invalid", "http://opseval.invalid", "http://elsewhere.invalid")


def _below_trial(url: httpx.URL) -> str:
    """Returns a URL's path without its first step, which names the trial."""
    return "/" + url.path.removeprefix("/").partition("/")[2]


class MemoryTransport(httpx.AsyncBaseTransport):
    """A transport that calls a handler directly.

    It enforces a request's read timeout, and its `deadline_seconds` extension for the whole reply.
    """

    def __init__(
        self, handler: Handler, clock: Clock, locate: Callable[[httpx.URL], str] = _below_trial
    ) -> None:
        self._locate = locate  # it gives a URL's path at the trial's endpoint
        self._handler = handler
        self._clock = clock

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        await asyncio.sleep(0)  # as on a socket, other tasks get their turn
        url = request.url
        read_seconds = request.extensions.get("timeout", {}).get("read") or inf
        deadline_seconds = request.extensions.get("deadline_seconds") or inf
        client = VirtualClient(self._clock, read_seconds, deadline_seconds)
        plain_request = Request(
            request.method,
            self._locate(url),
            url.query.decode(),
            dict(request.headers.items()),
            await request.aread(),
            elsewhere=f"{url.scheme}://{url.host}" == ORIGINS.elsewhere,
        )
        reply = await self._handler(plain_request, client)
        if client.timed_out:
            raise httpx.ReadTimeout("timed out", request=request)
        if reply and reply.delivery == "reset":
            raise httpx.ReadError("Connection reset by peer", request=request)
        if reply is None or reply.delivery != "whole":
            raise httpx.RemoteProtocolError(
                "The server disconnected before its reply was whole.", request=request
            )
        return httpx.Response(reply.status, headers=reply.wire_headers(), content=reply.body)


class VirtualClient:
    """A waiting client whose waits only move the world's clock."""

    is_virtual = True

    def __init__(self, clock: Clock, read_seconds: float, deadline_seconds: float) -> None:
        self.timed_out = False
        self._clock = clock
        self._read_seconds = read_seconds
        self._seconds_left = deadline_seconds

    async def hold(self, seconds: float) -> float:
        return await self._spend(seconds, longest_gap_seconds=seconds)

    async def drip(self, reply: Reply, seconds: float) -> float:
        return await self._spend(seconds, seconds / len(pieces(reply.body, seconds)))

    async def _spend(self, seconds: float, longest_gap_seconds: float) -> float:
        """Waits on the clock until the time is up or the client times out, and returns how long."""
        await asyncio.sleep(0)
        patience_seconds = self._read_seconds if longest_gap_seconds > self._read_seconds else inf
        held_seconds = min(seconds, patience_seconds, self._seconds_left)
        self._seconds_left -= held_seconds
        self._clock.wait(held_seconds)
        self.timed_out = held_seconds < seconds
        return held_seconds
