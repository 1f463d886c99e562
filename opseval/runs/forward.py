"""Stands the proxy in front of a user's own server, until it is told to stop."""

import asyncio
import re
import signal
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any, Protocol, TextIO

from yarl import URL

from opseval.config import Listen
from opseval.errors import UsageError
from opseval.faults.effects.base import Scene
from opseval.faults.fault import Fault
from opseval.faults.injector import Injector
from opseval.faults.standing import Standing
from opseval.formats.http import Request
from opseval.history.events import Event, Sent, Shown
from opseval.history.operations import UPSTREAM, Operation
from opseval.history.recorder import Recorder
from opseval.history.secrets import Secrets
from opseval.proxy.profile import Profile
from opseval.proxy.proxy import Proxy
from opseval.proxy.sockets import listen
from opseval.scoring.record import Exchange, Pairing
from opseval.scoring.traffic import Conduct, Lapse
from opseval.systems.upstream.forwarder import forwarding
from opseval.systems.upstream.system import Upstream
from opseval.world.clock import Clock

READ_GRACE_SECONDS, WRITE_GRACE_SECONDS = 0.1, 30
SECRET_HEADER = re.compile("auth|cookie|key|secret|token")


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
            listener.handler, listener.grace_seconds = partial(proxy.handle, UPSTREAM), _grace_seconds
            view.started(listener.origins.systems + self.upstream.raw_path.rstrip("/"))
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), limit_seconds)
            self.answers, self.failures = forwarder.answers, forwarder.failures.copy()


def _grace_seconds(request: Request) -> float:
    """Before the upstream is let go, once the client has left. A write may yet commit."""
    return READ_GRACE_SECONDS if request.method in ("GET", "HEAD") else WRITE_GRACE_SECONDS


class _Watch(Recorder):
    """Keeps no history. Bodies may hold real patients' data, so they go only to a record, if asked."""

    def __init__(self, clock: Clock, on_exchange: Callable[[Exchange], None], record: TextIO | None) -> None:
        super().__init__(clock, Secrets())
        self._on_exchange = on_exchange
        self._record = record
        self._pairing = Pairing()

    def _redact(self, fields: Any) -> Any:
        if headers := fields.get("headers"):
            fields["headers"] = headers | dict.fromkeys(filter(SECRET_HEADER.search, headers), "<secret>")
        return fields if self._record or "body" not in fields else fields | {"body": ""}

    def _keep(self, event: Event) -> None:
        has_body = isinstance(event, Sent | Shown) and event.body
        bare = event.model_copy(update={"body": ""}) if has_body else event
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
