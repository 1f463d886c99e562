"""One HTTP exchange on a real socket: reading its request, and each way in which its reply can go."""

import asyncio
import socket
import ssl
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from email.utils import formatdate
from functools import lru_cache
from typing import Any

from opseval.core.config import Listen
from opseval.core.errors import UsageError
from opseval.core.http import MAX_BODY_BYTES, Reply, Request, Stream
from opseval.proxy.wire import pieces

NO_BODY_STATUSES = (204, 304)
CUT_STREAM_SECONDS = 1


class Connection:
    """One request's client, as ASGI gives it."""

    is_virtual = False

    def __init__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        self._scope = scope
        self._receive = receive
        self._send = send
        self._sent_bytes: int | None = None  # of the body, once the head has gone

    async def read(self) -> Request | None:
        """Returns the request, or None if the client left first.

        What is past the limit is drained and dropped, so that the client can read the refusal.
        """
        body = bytearray()
        while (message := await self._receive())["type"] == "http.request":
            if len(body) <= MAX_BODY_BYTES:
                body += message.get("body", b"")
            if not message.get("more_body"):
                return self._request(bytes(body))
        return None

    @contextmanager
    def cancelling_once_gone(self, grace_seconds: float) -> Iterator[None]:
        """Cancels this exchange's task that long after its client has left."""
        gone = self._scope["state"]["gone"]
        task = asyncio.current_task()
        assert task

        def count_down(_: object) -> None:
            task.get_loop().call_later(grace_seconds, task.cancel)

        gone.add_done_callback(count_down)
        try:
            yield
        finally:
            gone.remove_done_callback(count_down)

    async def hold(self, seconds: float) -> float:
        started = time.monotonic()
        try:
            async with asyncio.timeout(seconds):
                await self._disconnected()
        except TimeoutError:
            return seconds
        return time.monotonic() - started

    async def drip(self, reply: Reply, seconds: float) -> float:
        if not reply.body:
            return await self.hold(seconds)
        started = time.monotonic()
        parts = pieces(reply.body, seconds)
        gap_seconds = seconds / len(parts)
        for part in [b"", *parts[:-1]]:
            await self._write(reply, part)
            if await self.hold(gap_seconds) < gap_seconds:
                return min(time.monotonic() - started, seconds * 0.999)
        return seconds

    async def finish(self, reply: Reply | None) -> None:
        """Delivers the reply in the way that it says. With None, it closes the connection."""
        if reply and reply.delivery == "whole":
            if reply.stream and not await self._relay(reply, reply.stream):
                return await self.finish(None)
            return await self._write(reply, reply.body[self._sent_bytes or 0 :], more=False)
        transport = self._scope["state"]["transport"]
        if reply and reply.delivery == "truncate":
            body = await _start_of(reply.stream) if reply.stream else reply.body
            await self._write(reply, body[: len(body) // 2])
        if reply and reply.delivery == "reset":
            reset(transport)
        transport.close()
        return await self._disconnected()  # without which uvicorn would answer 500

    async def _relay(self, reply: Reply, stream: Stream) -> bool:
        """Passes a stream on, and returns whether all of it got through.

        One that never ends stops when the client leaves.
        """

        async def copy() -> None:
            await self._write(reply, b"")
            async for chunk in stream:
                await self._write(reply, chunk)

        copying = asyncio.create_task(copy())
        tasks = (copying, asyncio.create_task(self._disconnected()))
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            return copying.done() and copying.exception() is None
        finally:
            for task in tasks:
                task.cancel()
            stream.close()

    async def _write(self, reply: Reply, body: bytes, *, more: bool = True) -> None:
        """Sends a part of the body, after the head if that has not gone yet."""
        if self._sent_bytes is None:
            headers = self._reply_headers(reply)
            await self._send({"type": "http.response.start", "status": reply.status, "headers": headers})
        self._sent_bytes = (self._sent_bytes or 0) + len(body)
        if reply.status in NO_BODY_STATUSES:
            body = b""
        await self._send({"type": "http.response.body", "body": body, "more_body": more})

    def _reply_headers(self, reply: Reply) -> list[tuple[bytes, bytes]]:
        """Returns the reply's headers, with a date and a length where it lacks them."""
        computed = {"date": _http_date(int(time.time()))}
        has_length = reply.status not in NO_BODY_STATUSES and not reply.stream
        if has_length and (reply.body or self._scope["method"] != "HEAD"):
            computed["content-length"] = str(len(reply.body))
        added = [
            (name.encode(), text.encode()) for name, text in computed.items() if name not in reply.headers
        ]
        return [*reply.wire_headers(), *added]

    async def _disconnected(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass

    def _request(self, body: bytes) -> Request:
        scope = self._scope
        headers: dict[str, str] = {}
        for raw_name, raw_value in scope["headers"]:
            name = raw_name.decode("latin-1")
            value = raw_value.decode(errors="replace")
            if name in headers:
                separator = "; " if name == "cookie" else ", "
                value = headers[name] + separator + value
            headers[name] = value
        query = scope["query_string"].decode(errors="replace")
        raw_path = scope["raw_path"].decode(errors="replace")
        return Request(
            scope["method"], scope["path"], query, headers, body, raw_path, scope["state"]["elsewhere"]
        )


async def _start_of(stream: Stream) -> bytes:
    """Returns what a stream gives in its first moment, and closes it."""
    start = bytearray()
    # Any failure of the stream's only ends it sooner.
    with closing(stream), suppress(Exception):
        async with asyncio.timeout(CUT_STREAM_SECONDS):
            async for chunk in stream:
                start += chunk
                if len(start) > MAX_BODY_BYTES:
                    break
    return bytes(start)


@lru_cache(maxsize=1)
def _http_date(second: int) -> str:
    return formatdate(second, usegmt=True)


def reset(transport: asyncio.Transport) -> None:
    """Ends a connection with a TCP reset."""
    with suppress(OSError):  # the client may have gone
        transport.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
        )
    transport.abort()


async def serve(
    protocol: Callable[[], asyncio.Protocol],
    settings: Listen,
    name: str,
    tls: ssl.SSLContext | None = None,
) -> tuple[asyncio.Server, str]:
    """Returns a listening server, and the host and port by which an agent reaches it."""
    bind = str(settings.bind)
    port = settings.ports.get(name, 0)
    try:
        server = await asyncio.get_running_loop().create_server(protocol, bind, port, backlog=2048, ssl=tls)
    except OSError:
        raise UsageError(
            f"can't listen on {bind}:{port}, which may be in use, or not this machine's; choose another"
        ) from None
    return server, f"{settings.host}:{server.sockets[0].getsockname()[1]}"
