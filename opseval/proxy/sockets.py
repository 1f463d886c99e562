"""The socket wire: one loopback listener, on which each trial has an unguessable path of its own."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from opseval.errors import UsageError
from opseval.formats.http import Reply, Request
from opseval.proxy.connection import Connection
from opseval.proxy.line import Handler, Line, Origins, problem, shift
from opseval.proxy.toxics import Toxiproxy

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
        self.app_state = self.app_state | {"transport": transport}


class Listener:
    """`handler` takes every request. At first it passes each to the trial that its path names."""

    def __init__(self) -> None:
        self.origins = Origins("", "", "")
        self.handler: Handler = self._to_trial
        self._trials: dict[str, Handler] = {}

    @contextmanager
    def serving(self, key: str, handler: Handler) -> Iterator[None]:
        self._trials[key] = handler
        try:
            yield
        finally:
            del self._trials[key]

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        connection = Connection(scope, receive, send)
        with suppress(asyncio.CancelledError):  # the run is over, and uvicorn would log it as a crash
            if request := await connection.read():
                await connection.finish(await self.handler(request, connection))
            return
        await connection.finish(None)

    async def _to_trial(self, request: Request, line: Line) -> Reply | None:
        key, below = shift(request)
        handler = self._trials.get(key)
        return await handler(below, line) if handler else problem(404, "No such trial is running.")


@asynccontextmanager
async def listen(port: int = 0, toxiproxy: Toxiproxy | None = None) -> AsyncIterator[Listener]:
    listener, state, servers = Listener(), ServerState(), list[asyncio.Server]()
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

    async def open_origin(port: int, *, elsewhere: bool) -> str:
        try:
            server = await asyncio.get_running_loop().create_server(
                lambda: _Protocol(config, state, {"elsewhere": elsewhere}), HOST, port, backlog=2048
            )
        except OSError:
            raise UsageError(
                f"can't listen on {HOST}:{port}, which may be in use; choose another port"
            ) from None
        servers.append(server)
        return f"http://{HOST}:{server.sockets[0].getsockname()[1]}"

    try:
        origin = await open_origin(port, elsewhere=False)
        own = Origins(origin, origin, await open_origin(0, elsewhere=True))
        with toxiproxy.in_front_of(own) if toxiproxy else nullcontext(own) as listener.origins:
            yield listener
    finally:
        for server in servers:
            server.close()
        for connection in list(state.connections):
            connection.transport.close()
        if state.tasks:
            await asyncio.wait(state.tasks, timeout=FLUSH_SECONDS)
