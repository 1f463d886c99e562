"""The socket wire: one listener, on which each trial has an unguessable path of its own."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    nullcontext,
    suppress,
)
from dataclasses import replace
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from opseval.core.config import OWN_PORTS, Listen, Tls
from opseval.core.described_systems import known_systems
from opseval.core.errors import UsageError
from opseval.core.http import Reply, Request
from opseval.proxy.connection import Connection, serve
from opseval.proxy.earlier_trials import EarlierTrials
from opseval.proxy.toxics import Toxiproxy
from opseval.proxy.wire import Handler, Origins, OwnListener, WaitingClient, problem, shift

DEFAULTS = Listen()
# An idle connection that closed just as the agent reused it would be a fault that nobody injected.
KEEP_ALIVE_SECONDS = 24 * 3600
FLUSH_SECONDS = 1


class _Protocol(H11Protocol):
    """uvicorn's h11 protocol, which also gives the app its transport and a future for its closing.

    ASGI alone can't close without a reply. The quicker parsers refuse or mangle what real clients send. See
    tests/proxy/test_http.py.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.app_state = self.app_state | {"transport": transport, "gone": self.loop.create_future()}

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.app_state["gone"].set_result(None)


class Listener:
    """The ASGI app behind every port.

    `handler` takes every request. At first it passes each to the trial that its path names.

    A fixed port is for the one trial that is running. With `grace_seconds`, the handler is cancelled that
    long after a request's client has left.
    """

    def __init__(self) -> None:
        self.origins = Origins("", "", "")
        self.handler: Handler = self._to_trial
        self.grace_seconds: Callable[[Request], float] | None = None
        self.own_listeners: dict[str, OwnListener] = {}  # of the systems that have one on a fixed port
        self.earlier_trials = EarlierTrials()
        # Opens a port for one system in one trial. None where the agent may not reach just any port.
        self.open_own_origin: Callable[[str, str], AbstractAsyncContextManager[str]] | None = None
        self._trials: dict[str, Handler] = {}

    @contextmanager
    def serving(self, key: str, handler: Handler) -> Iterator[None]:
        """Passes the requests below `/key` to this handler, for as long as the block lasts."""
        self._trials[key] = handler
        try:
            yield
        finally:
            del self._trials[key]

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        connection = Connection(scope, receive, send)
        with suppress(asyncio.CancelledError):  # or uvicorn would log it as a crash
            if request := await connection.read():
                if system := scope["state"].get("system"):
                    trial = scope["state"].get("trial") or next(iter(self._trials), "")
                    request = replace(request, path=f"/{trial}/{system}{request.path}")
                grace = self.grace_seconds
                with connection.cancelling_once_gone(grace(request)) if grace else nullcontext():
                    reply = await self.handler(request, connection)
                await connection.finish(reply)
            return
        await connection.finish(None)

    async def _to_trial(self, request: Request, client: WaitingClient) -> Reply | None:
        key, below = shift(request)
        handler = self._trials.get(key)
        return await handler(below, client) if handler else problem(404, "No such trial is running.")


@asynccontextmanager
async def listen(settings: Listen = DEFAULTS, toxiproxy: Toxiproxy | None = None) -> AsyncIterator[Listener]:
    """Opens the ports, and yields their listener."""
    if toxiproxy and (settings.has_fixed_systems or settings.tls or settings.advertise):
        raise UsageError("a profile with Toxiproxy can't be used with fixed ports, TLS or `advertise`")
    listener = Listener()
    state = ServerState()
    servers: list[asyncio.Server] = []
    tls = _tls(settings.tls) if settings.tls else None
    scheme = "https" if tls else "http"
    config = _uvicorn_config(listener)

    async def open_origin(name: str, **given: object) -> str:
        server, address = await serve(
            lambda: _Protocol(config, state, {"elsewhere": False} | given), settings, name, tls
        )
        servers.append(server)
        return f"{scheme}://{address}"

    @asynccontextmanager
    async def open_own_origin(trial: str, system: str) -> AsyncIterator[str]:
        given = {"elsewhere": False, "trial": trial, "system": system}
        own_state = ServerState()
        server, address = await serve(lambda: _Protocol(config, own_state, given), settings, system, tls)
        try:
            yield f"{scheme}://{address}"
        finally:
            await _close([server], own_state)

    if not (toxiproxy or settings.ports):
        listener.open_own_origin = open_own_origin
    try:
        origin = await open_origin("opseval")
        async with AsyncExitStack() as stack:
            fixed = {}
            for name in (each for each in settings.ports if each not in OWN_PORTS):
                own_listener = await stack.enter_async_context(known_systems[name].listen(settings))
                if own_listener:
                    listener.own_listeners[name] = own_listener
                else:
                    fixed[name] = await open_origin(name, system=name)
            own = Origins(origin, origin, await open_origin("elsewhere", elsewhere=True), fixed)
            with toxiproxy.in_front_of(own) if toxiproxy else nullcontext(own) as listener.origins:
                yield listener
    finally:
        await _close(servers, state)


def _uvicorn_config(listener: Listener) -> uvicorn.Config:
    return uvicorn.Config(
        listener,
        http=_Protocol,
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        # A client's bad HTTP is answered with a 400, and is no news for the user's terminal.
        log_level=logging.ERROR,
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
    )


async def _close(servers: list[asyncio.Server], state: ServerState) -> None:
    """Closes the ports and their connections, and gives the requests under way a moment to end."""
    for server in servers:
        server.close()
    for connection in list(state.connections):
        connection.transport.close()
    if state.tasks:
        await asyncio.wait(state.tasks, timeout=FLUSH_SECONDS)


def _tls(files: Tls) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(files.cert, files.key, password="")
    except OSError as error:
        raise UsageError(
            f"can't use {files.cert} and {files.key} for TLS: {error.strerror}; "
            "give a PEM certificate, and its key with no passphrase"
        ) from None
    return context
