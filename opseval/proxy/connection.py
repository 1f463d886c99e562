"""One HTTP exchange on a real socket: reading its request, and each way in which its reply can go."""

import asyncio
import logging
import socket
import ssl
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import unquote

from aiohttp import web
from aiohttp.http import HttpProcessingError

from opseval.config import Listen, PortName
from opseval.errors import UsageError
from opseval.formats.http import MAX_BODY_BYTES, MAX_HEADER_BYTES, Reply, Request, Stream
from opseval.models import well_formed
from opseval.proxy.line import pieces

NO_BODY_STATUSES = (204, 304)
# An idle connection that closed just as the agent reused it would be a fault that nobody injected.
KEEP_ALIVE_SECONDS = 24 * 3600
# A client's bad HTTP is answered with a 400, and is no news for the user's terminal.
_LOG = logging.getLogger(__name__)
_LOG.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


class Peer(web.RequestHandler):
    """One client's socket. `gone` is done once that has closed."""

    def __init__(self, server: web.Server) -> None:
        loop = asyncio.get_running_loop()
        super().__init__(
            server,
            loop=loop,
            keepalive_timeout=KEEP_ALIVE_SECONDS,
            logger=_LOG,
            access_log=None,  # type: ignore[arg-type]
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
            auto_decompress=False,
        )
        self.gone: asyncio.Future[None] = loop.create_future()

    def connection_lost(self, exc: BaseException | None) -> None:
        super().connection_lost(exc)
        self.gone.set_result(None)


class Connection:
    is_virtual = False

    def __init__(self, exchange: web.BaseRequest) -> None:
        assert isinstance(exchange.protocol, Peer)
        self._exchange = exchange
        self._gone = exchange.protocol.gone
        self._begun: web.StreamResponse | None = None  # a reply that goes out in parts
        self._sent_bytes = 0

    async def read(self, *, elsewhere: bool) -> Request:
        """What is past the limit is drained and dropped, so that the client can read the refusal."""
        exchange, headers, body = self._exchange, dict[str, str](), bytearray()
        for raw_name, raw_value in exchange.raw_headers:
            name, value = raw_name.decode("latin-1").lower(), raw_value.decode(errors="replace")
            headers[name] = (
                f"{headers[name]}{';' if name == 'cookie' else ','} {value}" if name in headers else value
            )
        if headers.get("expect", "").lower() == "100-continue" and exchange.transport:
            exchange.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        while exchange.body_exists and (chunk := await exchange.content.readany()):
            if len(body) <= MAX_BODY_BYTES:
                body += chunk
        raw_path, _, query = well_formed(exchange.raw_path).partition("?")
        return Request(exchange.method, unquote(raw_path), query, headers, bytes(body), raw_path, elsewhere)

    @contextmanager
    def abandoning(self, grace_seconds: float) -> Iterator[None]:
        """Cancels this exchange's task that long after its client has left."""
        task = asyncio.current_task()
        assert task

        def count_down(gone: asyncio.Future[None]) -> None:
            gone.get_loop().call_later(grace_seconds, task.cancel)

        self._gone.add_done_callback(count_down)
        try:
            yield
        finally:
            self._gone.remove_done_callback(count_down)

    async def hold(self, seconds: float) -> float:
        started = time.monotonic()
        left, _ = await asyncio.wait([self._gone], timeout=seconds)
        return min(time.monotonic() - started, seconds * 0.999) if left else seconds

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

    async def finish(self, reply: Reply | None) -> web.StreamResponse:
        """aiohttp ends the response, unless the socket has closed."""
        if reply and reply.delivery == "whole":
            if not (self._begun or reply.stream):
                return web.Response(status=reply.status, headers=reply.wire_headers(), body=reply.body)
            if not reply.stream or await self._relay(reply, reply.stream):
                return await self._write(reply, reply.body[self._sent_bytes :])
        if reply and reply.delivery == "truncate":
            await self._write(reply, reply.body[: len(reply.body) // 2])
        if transport := self._exchange.transport:
            if reply and reply.delivery == "reset":
                reset(transport)
            transport.close()
        return web.Response()

    async def _relay(self, reply: Reply, stream: Stream) -> bool:
        """Whether the whole stream got through. One that never ends stops when the client leaves."""

        async def copy() -> None:
            await self._write(reply, b"")
            async for chunk in stream:
                await self._write(reply, chunk)

        copying = asyncio.create_task(copy())
        try:
            await asyncio.wait([copying, self._gone], return_when=asyncio.FIRST_COMPLETED)
            return copying.done() and copying.exception() is None
        finally:
            copying.cancel()
            stream.close()

    async def _write(self, reply: Reply, part: bytes) -> web.StreamResponse:
        if self._begun is None:
            self._begun = web.StreamResponse(status=reply.status, headers=reply.wire_headers())
            if not reply.stream and (reply.body or self._exchange.method != "HEAD"):
                self._begun.content_length = len(reply.body)
        self._sent_bytes += len(part)
        with suppress(ConnectionError):
            await self._begun.prepare(self._exchange)
            if reply.status not in NO_BODY_STATUSES and self._exchange.method != "HEAD":
                await self._begun.write(part)
        return self._begun


def reset(transport: asyncio.Transport) -> None:
    with suppress(OSError):  # the client may have gone
        transport.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
        )
    transport.abort()


async def serve(
    protocol: Callable[[], asyncio.Protocol],
    settings: Listen,
    name: PortName,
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
