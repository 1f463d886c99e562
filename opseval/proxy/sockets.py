"""The socket wire: one loopback listener, on which each trial has an unguessable path of its own."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from email.utils import formatdate
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from opseval.formats.http import MAX_BODY_BYTES, Reply, Request
from opseval.proxy.line import Handler, problem, shift

HOST = "127.0.0.1"
# An idle connection that closed just as the agent reused it would be a fault that nobody injected.
KEEP_ALIVE_SECONDS = 24 * 3600
FLUSH_SECONDS = 1


class _Protocol(H11Protocol):
    """Hands the app its transport, since ASGI can't close without a reply.

    It is h11 and not httptools, which bounds no header and drops the body of Java's `Upgrade: h2c` requests.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.app_state = {"transport": transport}


class Listener:
    def __init__(self) -> None:
        self.origin = ""
        self._handlers: dict[str, Handler] = {}

    @contextmanager
    def serving(self, key: str, handler: Handler) -> Iterator[None]:
        self._handlers[key] = handler
        try:
            yield
        finally:
            del self._handlers[key]

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        body = await _read_body(receive)
        if body is None:
            return
        headers: dict[str, str] = {}
        for raw_name, raw_value in scope["headers"]:
            name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1")
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
        key, request = shift(
            Request(
                scope["method"], scope["path"], scope["query_string"].decode(errors="replace"), headers, body
            )
        )
        handler = self._handlers.get(key)
        with suppress(asyncio.CancelledError):  # the run is over, and uvicorn would log it as a crash
            reply = (
                await handler(request, _SocketLine(receive))
                if handler
                else problem(404, "No such trial is running.")
            )
            if reply:
                await _send(reply, send)
                return
        scope["state"]["transport"].close()
        await receive()  # the disconnect, without which uvicorn would answer 500


class _SocketLine:
    is_virtual = False

    def __init__(self, receive: Any) -> None:
        self._receive = receive

    async def hold(self, seconds: float) -> float:
        started = time.monotonic()
        try:
            async with asyncio.timeout(seconds):
                while (await self._receive())["type"] != "http.disconnect":
                    pass
        except TimeoutError:
            return seconds
        return time.monotonic() - started


@asynccontextmanager
async def listen() -> AsyncIterator[Listener]:
    listener, state = Listener(), ServerState()
    # A client's bad HTTP is answered with a 400, and is no news for the user's terminal.
    config = uvicorn.Config(
        listener,
        http=_Protocol,
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        log_level=logging.ERROR,
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
    )
    server = await asyncio.get_running_loop().create_server(
        lambda: _Protocol(config, state, {}), HOST, 0, backlog=2048
    )
    listener.origin = f"http://{HOST}:{server.sockets[0].getsockname()[1]}"
    try:
        yield listener
    finally:
        server.close()
        for connection in list(state.connections):
            connection.transport.close()
        if state.tasks:
            await asyncio.wait(state.tasks, timeout=FLUSH_SECONDS)


async def _read_body(receive: Any) -> bytes | None:
    """What is past the limit is drained and dropped, so that the client can read the refusal."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        if len(body) <= MAX_BODY_BYTES:
            body += message.get("body", b"")
        if not message.get("more_body"):
            return bytes(body)
    return None


async def _send(reply: Reply, send: Any) -> None:
    headers = [*reply.wire_headers(), (b"date", formatdate(usegmt=True).encode())]
    if reply.status not in (204, 304):
        headers.append((b"content-length", str(len(reply.body)).encode()))
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    await send({"type": "http.response.body", "body": reply.body})
