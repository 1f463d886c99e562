"""The socket wire: one listener, on which each trial has an unguessable path of its own."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial

from aiohttp import web

from opseval.config import Listen, PortName, Tls
from opseval.errors import UsageError
from opseval.formats.http import Reply, Request
from opseval.proxy import mllp
from opseval.proxy.carryover import Carryover
from opseval.proxy.connection import Connection, Peer, serve
from opseval.proxy.line import Handler, Line, Origins, problem, shift
from opseval.proxy.toxics import Toxiproxy

DEFAULTS = Listen()
FLUSH_SECONDS = 1
OWN_PORTS = ("opseval", "elsewhere")


class Listener:
    """`handler` takes every request. At first it passes each to the trial that its path names.

    A fixed port is for the one trial that is running. With `grace_seconds`, the handler is cancelled that
    long after a request's client has left.
    """

    def __init__(self) -> None:
        self.origins = Origins("", "", "")
        self.handler: Handler = self._to_trial
        self.grace_seconds: Callable[[Request], float] | None = None
        self.door: mllp.Door | None = None  # on a fixed port
        self.carryover = Carryover()
        self._trials: dict[str, Handler] = {}

    @contextmanager
    def serving(self, key: str, handler: Handler) -> Iterator[None]:
        self._trials[key] = handler
        try:
            yield
        finally:
            del self._trials[key]

    async def answer(self, port: PortName, exchange: web.BaseRequest) -> web.StreamResponse:
        connection, reply = Connection(exchange), None
        with suppress(ConnectionError, web.RequestPayloadError):  # the request broke off
            request = await connection.read(elsewhere=port == "elsewhere")
            if port not in OWN_PORTS:
                request = replace(request, path=f"/{next(iter(self._trials), '')}/{port}{request.path}")
            with connection.abandoning(self.grace_seconds(request)) if self.grace_seconds else nullcontext():
                reply = await self.handler(request, connection)
        return await connection.finish(reply)

    async def _to_trial(self, request: Request, line: Line) -> Reply | None:
        key, below = shift(request)
        handler = self._trials.get(key)
        return await handler(below, line) if handler else problem(404, "No such trial is running.")


@asynccontextmanager
async def listen(settings: Listen = DEFAULTS, toxiproxy: Toxiproxy | None = None) -> AsyncIterator[Listener]:
    if toxiproxy and (settings.has_fixed_systems or settings.tls or settings.advertise):
        raise UsageError("a profile with Toxiproxy can't be used with fixed ports, TLS or `advertise`")
    listener, servers = Listener(), dict[asyncio.Server, web.Server]()
    tls = _tls(settings.tls) if settings.tls else None

    async def open_origin(name: PortName) -> str:
        http = web.Server(partial(listener.answer, name))
        server, address = await serve(partial(Peer, http), settings, name, tls)
        servers[server] = http
        return f"http{'s' * bool(tls)}://{address}"

    try:
        origin = await open_origin("opseval")
        systems = [name for name in settings.ports if name not in (*OWN_PORTS, "hl7")]
        fixed = {str(name): await open_origin(name) for name in systems}
        own = Origins(origin, origin, await open_origin("elsewhere"), fixed)
        async with mllp.listen(settings) if "hl7" in settings.ports else nullcontext() as listener.door:
            with toxiproxy.in_front_of(own) if toxiproxy else nullcontext(own) as listener.origins:
                yield listener
    finally:
        for server, http in servers.items():
            server.close()
            for peer in http.connections:
                peer.force_close()
        await asyncio.gather(*(http.shutdown(FLUSH_SECONDS) for http in servers.values()))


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
