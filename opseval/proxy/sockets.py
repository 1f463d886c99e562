"""The socket wire: one listener, on which each trial has an unguessable path of its own."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    nullcontext,
)
from functools import partial

from opseval.core.config import OWN_PORTS, Listen, Tls
from opseval.core.described_systems import known_systems
from opseval.core.errors import UsageError
from opseval.core.http import Request
from opseval.proxy.connection import serve
from opseval.proxy.earlier_trials import EarlierTrials
from opseval.proxy.http_protocol import Destination, HttpProtocol, Port
from opseval.proxy.meter import Meter, Pool, meter_of
from opseval.proxy.toxics import Toxiproxy
from opseval.proxy.wire import Handler, Origins, OwnListener

DEFAULTS = Listen()
FLUSH_SECONDS = 1


class Listener:
    """What stands behind every port.

    Each request goes to the trial that its path names, unless a `handler` is set to take them all.

    A fixed port is for the one trial that is running. With `grace_seconds`, the handler is cancelled that
    long after a request's client has left.
    """

    def __init__(self) -> None:
        self.origins = Origins("", "", "")
        self.handler: Handler | None = None
        self.ownerless = Meter()  # counts the connections that are no trial's
        self.grace_seconds: Callable[[Request], float] | None = None
        self.own_listeners: dict[str, OwnListener] = {}  # of the systems that have one on a fixed port
        self.earlier_trials = EarlierTrials()
        # Opens a port for one system in one trial. None where the agent may not reach just any port.
        self.open_own_origin: Callable[[str, str], AbstractAsyncContextManager[str]] | None = None
        self._trials: dict[str, Handler] = {}
        self._pool = Pool()

    @contextmanager
    def serving(self, key: str, handler: Handler) -> Iterator[None]:
        """Passes the requests below `/key` to this handler, for as long as the block lasts."""
        self._trials[key] = handler
        meter = meter_of(handler)
        if meter:
            meter.pool = self._pool
        try:
            yield
        finally:
            del self._trials[key]
            if meter:
                meter.release()

    def port(self, *, system: str = "", trial: str = "", elsewhere: bool = False) -> Port:
        """Returns what a port's connections share. The port may be one system's, and one trial's."""
        return Port(partial(self._find, system, trial), self.ownerless, elsewhere)

    def _find(self, system: str, trial: str, path: str) -> Destination | None:
        if self.handler:
            return Destination(self.handler, path, self.ownerless, self.grace_seconds)
        if system:
            key = trial or next(iter(self._trials), "")
            below = f"/{system}{path}"
        else:
            key, slash, rest = path.removeprefix("/").partition("/")
            below = slash + rest
        handler = self._trials.get(key)
        if handler is None:
            return None
        return Destination(handler, below, meter_of(handler) or self.ownerless)


@asynccontextmanager
async def listen(settings: Listen = DEFAULTS, toxiproxy: Toxiproxy | None = None) -> AsyncIterator[Listener]:
    """Opens the ports, and yields their listener."""
    if toxiproxy and (settings.has_fixed_systems or settings.tls or settings.advertise):
        raise UsageError("a profile with Toxiproxy can't be used with fixed ports, TLS or `advertise`")
    listener = Listener()
    ports: list[Port] = []
    servers: list[asyncio.Server] = []
    tls = _tls(settings.tls) if settings.tls else None
    scheme = "https" if tls else "http"

    async def open_origin(name: str, port: Port) -> str:
        server, address = await serve(partial(HttpProtocol, port), settings, name, tls)
        servers.append(server)
        ports.append(port)
        return f"{scheme}://{address}"

    @asynccontextmanager
    async def open_own_origin(trial: str, system: str) -> AsyncIterator[str]:
        port = listener.port(system=system, trial=trial)
        server, address = await serve(partial(HttpProtocol, port), settings, system, tls)
        try:
            yield f"{scheme}://{address}"
        finally:
            await _close([server], [port])

    if not (toxiproxy or settings.ports):
        listener.open_own_origin = open_own_origin
    try:
        origin = await open_origin("opseval", listener.port())
        async with AsyncExitStack() as stack:
            fixed = {}
            for name in (each for each in settings.ports if each not in OWN_PORTS):
                own_listener = await stack.enter_async_context(known_systems[name].listen(settings))
                if own_listener:
                    listener.own_listeners[name] = own_listener
                else:
                    fixed[name] = await open_origin(name, listener.port(system=name))
            elsewhere = await open_origin("elsewhere", listener.port(elsewhere=True))
            own = Origins(origin, origin, elsewhere, fixed)
            with toxiproxy.in_front_of(own) if toxiproxy else nullcontext(own) as listener.origins:
                yield listener
    finally:
        await _close(servers, ports)


async def _close(servers: list[asyncio.Server], ports: list[Port]) -> None:
    """Closes the ports and their connections, and gives the requests under way a moment to end."""
    for server in servers:
        server.close()
    for connection in [each for port in ports for each in port.connections]:
        connection.transport.close()
    if tasks := [each for port in ports for each in port.tasks]:
        await asyncio.wait(tasks, timeout=FLUSH_SECONDS)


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
