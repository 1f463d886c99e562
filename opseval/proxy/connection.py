"""One HTTP exchange on a real socket: each way in which its reply can go."""

import asyncio
import socket
import ssl
import struct
import time
from collections.abc import Callable
from contextlib import closing, suppress
from email.utils import formatdate
from functools import lru_cache
from http import HTTPStatus

from opseval.core.config import Listen
from opseval.core.errors import UsageError
from opseval.core.http import MAX_BODY_BYTES, Reply, Stream
from opseval.proxy.request_reader import Head
from opseval.proxy.wire import pieces, problem

NO_BODY_STATUSES = (204, 304)
CUT_STREAM_SECONDS = 1
PHRASES = {each.value: each.phrase.encode() for each in HTTPStatus}
LAST_CHUNK = b"0\r\n\r\n"


class ClientSocket:
    """The sending side of a client's connection."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self.transport = transport
        self.gone = asyncio.Event()
        self.has_room = asyncio.Event()  # it is clear while the client is slow to read
        self.has_room.set()

    def write(self, *parts: bytes) -> None:
        if any(parts) and not self.transport.is_closing():
            self.transport.writelines(filter(None, parts))


class Connection:
    """One request's client."""

    is_virtual = False

    def __init__(self, client: ClientSocket, head: Head) -> None:
        self._client = client
        self._head = head
        self._sent_bytes: int | None = None  # of the body, once the head has gone
        self._is_chunked = False
        self._is_last = head.is_http_10 or "close" in head.headers.get("connection", "").lower()

    async def hold(self, seconds: float) -> float:
        started = time.monotonic()
        try:
            async with asyncio.timeout(seconds):
                await self._client.gone.wait()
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
            await self._write(reply, reply.body[self._sent_bytes or 0 :])
            return self._end()
        transport = self._client.transport
        if reply and reply.delivery == "truncate":
            body = await _start_of(reply.stream) if reply.stream else reply.body
            await self._write(reply, body[: len(body) // 2])
        if reply and reply.delivery == "reset":
            reset(transport)
        return transport.close()

    async def fail(self) -> None:
        """Answers 500, unless a reply has begun, and closes the connection."""
        self._is_last = True
        await self.finish(problem(500, "opseval failed.") if self._sent_bytes is None else None)

    def _end(self) -> None:
        """Ends a reply that went whole."""
        if self._is_chunked:
            self._client.write(LAST_CHUNK)
        if self._is_last:
            self._client.transport.close()

    async def _relay(self, reply: Reply, stream: Stream) -> bool:
        """Passes a stream on, and returns whether all of it got through.

        One that never ends stops when the client leaves.
        """

        async def copy() -> None:
            await self._write(reply, b"")
            async for chunk in stream:
                await self._write(reply, chunk)
                await asyncio.sleep(0)  # a stream that is always ready must not keep other requests waiting

        copying = asyncio.create_task(copy())
        tasks = (copying, asyncio.create_task(self._client.gone.wait()))
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            return copying.done() and copying.exception() is None
        finally:
            for task in tasks:
                task.cancel()
            stream.close()

    async def _write(self, reply: Reply, body: bytes) -> None:
        """Sends a part of the body, after the head if that has not gone yet, and waits for a slow client."""
        has_body = reply.status not in NO_BODY_STATUSES and self._head.method != "HEAD"
        head = b""
        if self._sent_bytes is None:
            self._is_chunked = has_body and reply.stream is not None and not self._head.is_http_10
            head = self._reply_head(reply)
        self._sent_bytes = (self._sent_bytes or 0) + len(body)
        if self._is_chunked and body:
            body = b"%x\r\n%b\r\n" % (len(body), body)
        self._client.write(head, body if has_body else b"")
        if not self._client.has_room.is_set():
            await self._client.has_room.wait()

    def _reply_head(self, reply: Reply) -> bytes:
        """Returns the status line and the headers, with a date and a length where the reply lacks them."""
        lines = [b"HTTP/1.1 %d %b" % (reply.status, PHRASES.get(reply.status, b""))]
        lines += map(b": ".join, reply.wire_headers())
        if "date" not in reply.headers:
            lines.append(_date_line(int(time.time())))
        has_length = reply.status not in NO_BODY_STATUSES and not reply.stream
        if (
            has_length
            and "content-length" not in reply.headers
            and (reply.body or self._head.method != "HEAD")
        ):
            lines.append(b"content-length: %d" % len(reply.body))
        if self._is_chunked:
            lines.append(b"transfer-encoding: chunked")
        if "close" in reply.headers.get("connection", "").lower():
            self._is_last = True
        elif self._is_last:
            lines.append(b"connection: close")
        lines.append(b"\r\n")
        return b"\r\n".join(lines)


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
def _date_line(second: int) -> bytes:
    return f"date: {formatdate(second, usegmt=True)}".encode()


def reset(transport: asyncio.Transport) -> None:
    """Ends a connection with a TCP reset."""
    if transport.is_closing():
        return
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
