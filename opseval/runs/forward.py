"""Stands the proxy in front of a user's own server, until it is told to stop."""

import asyncio
import signal
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Protocol, TextIO

from yarl import URL

from opseval.config import Listen
from opseval.errors import UsageError
from opseval.faults.effects.base import Scene
from opseval.faults.fault import Fault
from opseval.faults.injector import Injector
from opseval.faults.standing import Standing
from opseval.formats.http import Reply, Request
from opseval.history.events import Event, Sent, Shown
from opseval.history.operations import UPSTREAM, Operation
from opseval.history.recorder import Recorder
from opseval.history.secrets import Secrets
from opseval.proxy.line import Line
from opseval.proxy.profile import Profile
from opseval.proxy.proxy import Proxy
from opseval.proxy.sockets import KEEP_ALIVE_SECONDS, listen
from opseval.scoring.record import Exchange, Pairing
from opseval.scoring.traffic import Conduct, Lapse
from opseval.systems.upstream.forwarder import forwarding
from opseval.systems.upstream.system import Upstream
from opseval.world.clock import Clock

GRACE_SECONDS, WRITE_GRACE_SECONDS = {"GET": 0.1, "HEAD": 0.1}, 30
SECRET_HEADERS = ("auth", "cookie", "key", "secret", "token")


class View(Protocol):
    def started(self, url: str) -> None: ...

    def passed(self, number: int, exchange: Exchange, lapses: Sequence[Lapse]) -> None: ...


@dataclass
class Session:
    upstream: URL
    faults: tuple[Fault, ...]
    profile: Profile
    conduct: Conduct = field(default_factory=Conduct)
    answers: int = 0  # from the upstream itself
    failures: Counter[str] = field(default_factory=Counter)  # the upstream's own, by cause

    def __post_init__(self) -> None:
        if refused := [each.name for each in self.faults if each.needs_world]:
            raise UsageError(
                f"{', '.join(refused)}: this needs opseval's own world; leave it out, or use a scenario"
            )

    async def run(
        self, view: View, port: int, seed: int, limit_seconds: float | None, record: TextIO | None
    ) -> None:
        def on_exchange(exchange: Exchange) -> None:
            lapses = self.conduct.judge(exchange)
            view.passed(self.conduct.requests, exchange, lapses)

        faults = [each for each in self.profile.beside(self.faults) if not each.needs_world]
        clock, standing, stop = Clock(datetime.now(UTC)), Standing(faults), asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, stop.set)
        async with (
            listen(Listen(ports={"opseval": port} if port else {}), self.profile.toxiproxy) as listener,
            forwarding(str(self.upstream.origin()), listener.origins.systems) as forwarder,
        ):
            shape = standing.shape if faults else None
            base_path = self.upstream.path.rstrip("/")
            system = Upstream(forwarder, base_path, self.profile.operations, shape)
            injector = Injector(
                faults, seed, Scene(clock, self.profile.pace, listener.origins.elsewhere, None)
            )
            proxy = Proxy(
                {UPSTREAM: system}, injector, standing, _Watch(clock, on_exchange, record), lambda _: None
            )
            listener.handler = lambda request, line: _while_wanted(proxy, request, line)
            view.started(listener.origins.systems + self.upstream.raw_path.rstrip("/"))
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), limit_seconds)
            self.answers, self.failures = forwarder.answers, forwarder.failures.copy()


async def _while_wanted(proxy: Proxy, request: Request, line: Line) -> Reply | None:
    """Lets go of the upstream when the client leaves. A write is waited for, since it may yet commit."""
    work = asyncio.create_task(proxy.handle(UPSTREAM, request, line))
    left = asyncio.create_task(line.hold(KEEP_ALIVE_SECONDS))
    try:
        await asyncio.wait([work, left], return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            await asyncio.wait([work], timeout=GRACE_SECONDS.get(request.method, WRITE_GRACE_SECONDS))
        return work.result() if work.done() else None
    finally:
        work.cancel()
        left.cancel()


class _Watch(Recorder):
    """Keeps no history. Bodies may hold real patients' data, so they go only to a record, if asked."""

    def __init__(self, clock: Clock, on_exchange: Callable[[Exchange], None], record: TextIO | None) -> None:
        super().__init__(clock, Secrets())
        self._on_exchange = on_exchange
        self._record = record
        self._pairing = Pairing()

    def _redact(self, value: Any) -> Any:
        return value

    def _keep(self, event: Event) -> None:
        if isinstance(event, Sent):
            masked = {
                name: "<secret>" for name in event.headers if any(word in name for word in SECRET_HEADERS)
            }
            event = event.model_copy(update={"headers": event.headers | masked})
        bare = event.model_copy(update={"body": ""}) if isinstance(event, Sent | Shown) else event
        exchange = self._pairing.add(bare)
        if self._record and exchange:
            kept = bare if Operation.LOGIN in exchange.operations else event
            print(kept.model_dump_json(), file=self._record, flush=True)
        if exchange and isinstance(event, Shown):
            self._on_exchange(exchange)


def parse_upstream(text: str | None) -> URL:
    if not text:
        raise UsageError("give the server to stand in front of, as in --upstream http://127.0.0.1:8080/fhir")
    with suppress(ValueError):
        url = URL(text.strip())
        if url.user or url.password or url.query_string or url.fragment:
            raise UsageError("--upstream takes no login, query or fragment; your client's own are passed on")
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    raise UsageError(f"can't read --upstream {text!r}; write it like http://127.0.0.1:8080/fhir")
