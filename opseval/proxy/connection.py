"""One HTTP exchange on a real socket: reading its request, and each way in which its reply can go."""

import asyncio
import socket
import ssl
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from email.utils import formatdate
from functools import lru_cache
from typing import Any

from opseval.core.config import Listen
from opseval.core.errors import UsageError
from opseval.core.http import MAX_BODY_BYTES, Reply, Request, Stream
from opseval.proxy.wire import pieces

NO_BODY_STATUSES = (204, 304)


class Connection:
    is_virtual = False

    def __init__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        self._scope = scope
        self._receive = receive
        self._send = send
        self._sent_bytes: int | None = None  # of the body, once the head has gone

    async def read(self) -> Request | None:
        """What is past the limit is drained and dropped, so that the client can read the refusal."""
        body = bytearray()
        while (message := await self._receive())["type"] == "http.request":
            if len(body) <= MAX_BODY_BYTES:
                body += message.get("body", b"")
            if not message.get("more_body"):
                return self._request(bytes(body))
        return None

    @contextmanager
    def abandoning(self, grace_seconds: float) -> Iterator[None]:
        """Cancels this exchange's task that long after its client has left."""
        gone, task = self._scope["state"]["gone"], asyncio.current_task()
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
        started, parts = time.monotonic(), pieces(reply.body, seconds)
        gap_seconds = seconds / len(parts)
        for part in [b"", *parts[:-1]]:
            await self._write(reply, part)
            if await self.hold(gap_seconds) < gap_seconds:
                return min(time.monotonic() - started, seconds * 0.999)
        return seconds

    async def finish(self, reply: Reply | None) -> None:
        if reply and reply.delivery == "whole":
            if reply.stream and not await self._relay(reply, reply.stream):
                return await self.finish(None)
            return await self._write(reply, reply.body[self._sent_bytes or 0 :], more=False)
        transport = self._scope["state"]["transport"]
        if reply and reply.delivery == "truncate":
            await self._write(reply, reply.body[: len(reply.body) // 2])
        if reply and reply.delivery == "reset":
            reset(transport)
        transport.close()
        return await self._disconnected()  # without which uvicorn would answer 500

    async def _relay(self, reply: Reply, stream: Stream) -> bool:
        """Whether the whole stream got through. One that never ends stops when the client leaves."""

        async def copy() -> None:
            await self._write(reply, b"")
            async for chunk in stream:
                await self._write(reply, chunk)

        tasks = copying, _ = asyncio.create_task(copy()), asyncio.create_task(self._disconnected())
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            return copying.done() and copying.exception() is None
        finally:
            for task in tasks:
                task.cancel()
            stream.close()

    async def _write(self, reply: Reply, body: bytes, *, more: bool = True) -> None:
        has_body = reply.status not in NO_BODY_STATUSES
        if self._sent_bytes is None:
            computed = {"date": _http_date(int(time.time()))}
            if has_body and not reply.stream and (reply.body or self._scope["method"] != "HEAD"):
                computed["content-length"] = str(len(reply.body))
            headers = [
                (name.encode(), text.encode()) for name, text in computed.items() if name not in reply.headers
            ]
            await self._send(
                {
                    "type": "http.response.start",
                    "status": reply.status,
                    "headers": [*reply.wire_headers(), *headers],
                }
            )
        self._sent_bytes = (self._sent_bytes or 0) + len(body)
        await self._send({"type": "http.response.body", "body": body if has_body else b"", "more_body": more})

    async def _disconnected(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass

    def _request(self, body: bytes) -> Request:
        scope, headers = self._scope, dict[str, str]()
        for raw_name, raw_value in scope["headers"]:
            name, value = raw_name.decode("latin-1"), raw_value.decode(errors="replace")
            headers[name] = (
                f"{headers[name]}{';' if name == 'cookie' else ','} {value}" if name in headers else value
            )
        query, raw_path = (scope[key].decode(errors="replace") for key in ("query_string", "raw_path"))
        return Request(
            scope["method"], scope["path"], query, headers, body, raw_path, scope["state"]["elsewhere"]
        )


@lru_cache(maxsize=1)
def _http_date(second: int) -> str:
    return formatdate(second, usegmt=True)


def reset(transport: asyncio.Transport) -> None:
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
    """A listening server, and the host and port by which an agent reaches it."""
    bind, port = str(settings.bind), settings.ports.get(name, 0)
    try:
        server = await asyncio.get_running_loop().create_server(protocol, bind, port, backlog=2048, ssl=tls)
    except OSError:
        raise UsageError(
            f"can't listen on {bind}:{port}, which may be in use, or not this machine's; choose another"
        ) from None
    return server, f"{settings.host}:{server.sockets[0].getsockname()[1]}"
