"""Stands the proxy in front of a user's own server, until it is told to stop."""

import asyncio
import re
import signal
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any, Protocol, TextIO

from yarl import URL

from opseval.core.clock import Clock
from opseval.core.config import Listen
from opseval.core.errors import UsageError
from opseval.core.events import Event, Sent, Shown
from opseval.core.http import Reply, Request
from opseval.core.operations import LOGIN, UPSTREAM
from opseval.core.recorder import Recorder
from opseval.core.registry import registry
from opseval.core.results import Finding
from opseval.core.secrets import Secrets
from opseval.core.system import System
from opseval.faults.effects.base import FaultEnvironment
from opseval.faults.fault import Fault
from opseval.faults.injector import Injector
from opseval.proxy.meter import MB, Meter
from opseval.proxy.profile import Profile
from opseval.proxy.proxy import Proxy
from opseval.proxy.sockets import listen
from opseval.proxy.upstream.client import MAX_WHOLE_BYTES, direct_client
from opseval.proxy.upstream.forwarder import Forwarder, Forwarding
from opseval.proxy.wire import WaitingClient, problem
from opseval.scoring.exchanges import Exchange
from opseval.scoring.traffic import Conduct, RecentPairing

READ_GRACE_SECONDS = 0.1
WRITE_GRACE_SECONDS = 30
MAX_UPLOAD_BYTES = 128 * MB  # of all the requests that are arriving or being served
MAX_PLAIN_JSON_BYTES = 8 * MB  # with no fault on, a longer reply is streamed
LARGE_BLOCK_BYTES = 8 * MB
SECRET_HEADER = "auth|cookie|key|secret|token"
SECRET_PARAMETER = r"[\w-]*(?:key|secret|password|access_token)"


class TrafficView(Protocol):
    """Something that shows the proxy's URL, and then each exchange that passes through it."""

    def started(self, url: str) -> None: ...

    def passed(self, number: int, exchange: Exchange, findings: Sequence[Finding]) -> None: ...


@dataclass
class StandaloneProxy:
    """The proxy of `opseval proxy`, with what it has seen of its clients and its upstream."""

    upstream: URL
    faults: tuple[Fault, ...]
    profile: Profile
    system_type: type[System] | None = None  # if a file describes the upstream
    conduct: Conduct = field(default_factory=Conduct)
    answers: int = 0  # from the upstream itself
    failures: Counter[str] = field(default_factory=Counter)  # the upstream's own, by cause

    def __post_init__(self) -> None:
        if refused := [each.name for each in self.faults if each.needs_world]:
            raise UsageError(
                f"{', '.join(refused)}: this needs opseval's own world; leave it out, or use a scenario"
            )

    async def run(
        self, view: TrafficView, port: int, seed: int, limit_seconds: float | None, record: TextIO | None
    ) -> None:
        """Serves until Ctrl-C or the time limit."""

        def on_exchange(exchange: Exchange) -> None:
            findings = self.conduct.judge(exchange)
            view.passed(self.conduct.requests, exchange, findings)

        make_system = (
            self.system_type.in_front_of if self.system_type else registry().first(lambda each: each.upstream)
        )
        if make_system is None:
            raise UsageError("no plug-in says what a request to your own server means")
        faults = [each for each in self.profile.beside(self.faults) if not each.needs_world]
        _keep_freed_memory()
        clock = Clock(datetime.now(UTC))
        stop = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, stop.set)
        async with AsyncExitStack() as stack:
            max_json_bytes = MAX_WHOLE_BYTES if faults else MAX_PLAIN_JSON_BYTES
            client = stack.enter_context(direct_client(self.upstream, max_json_bytes))
            settings = Listen(ports={"opseval": port} if port else {})
            listener = await stack.enter_async_context(listen(settings, self.profile.toxiproxy))
            origins = listener.origins
            injector = Injector(
                faults, seed, FaultEnvironment(clock, self.profile.pace, origins.elsewhere, None)
            )
            forwarder = Forwarder(client, str(self.upstream.origin()), origins.systems)
            base_path = self.upstream.path.rstrip("/")
            own_url = origins.systems + self.upstream.raw_path.rstrip("/")
            urls = (str(self.upstream), own_url, base_path)
            system = make_system(
                Forwarding(forwarder, client, *urls, self.profile.operations, injector if faults else None)
            )
            secret_names = self.system_type.credential_fields if self.system_type else ()
            recorder = _StreamingRecorder(clock, on_exchange, record, secret_names)
            proxy = Proxy(
                {UPSTREAM: system}, injector, recorder, lambda _: None, records_bodies=record is not None
            )
            listener.ownerless.max_bytes = MAX_UPLOAD_BYTES
            listener.handler = partial(_forward, proxy, listener.ownerless)
            listener.grace_seconds = _grace_seconds
            view.started(own_url)
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), limit_seconds)
            self.answers = client.answers
            self.failures = client.failures.copy()


async def _forward(proxy: Proxy, uploads: Meter, request: Request, client: WaitingClient) -> Reply | None:
    """Returns the reply to a request, whose body counts among the uploads until then."""
    uploads.hold(len(request.body))
    try:
        if request.body and uploads.is_full:
            return problem(503, "opseval can hold no more uploads at once. It did not inject this.")
        reply = await proxy.handle(UPSTREAM, request, client)
        if reply and not reply.stream:
            await asyncio.sleep(0)  # so that the writes of many replies go together, and wake the client once
        return reply
    finally:
        uploads.hold(-len(request.body))


def _keep_freed_memory() -> None:
    """Has glibc keep one reply's memory for the next, as it does once a large block has been freed."""
    bytes(LARGE_BLOCK_BYTES)


def _grace_seconds(request: Request) -> float:
    """Returns how long to wait for the upstream once the client has left. A write may yet commit."""
    return READ_GRACE_SECONDS if request.method in ("GET", "HEAD") else WRITE_GRACE_SECONDS


class _StreamingRecorder(Recorder):
    """A recorder that passes each exchange on, and keeps no history.

    Bodies may hold real people's data, so they go only to a record, if one is asked for.
    """

    def __init__(
        self,
        clock: Clock,
        on_exchange: Callable[[Exchange], None],
        record: TextIO | None,
        secret_names: Sequence[str],
    ) -> None:
        super().__init__(clock, Secrets())
        self._on_exchange = on_exchange
        self._record = record
        self._pairing = RecentPairing()
        named = [re.escape(each) for each in secret_names]
        self._secret_header = re.compile("|".join((SECRET_HEADER, *named)), re.IGNORECASE)
        parameters = "|".join((SECRET_PARAMETER, *named))
        self._secret_parameter = re.compile(rf"([?&](?:{parameters})=)[^&]*", re.IGNORECASE)

    def _redact(self, fields: Any) -> Any:
        if headers := fields.get("headers"):
            secret_ones = filter(self._secret_header.search, headers)
            fields["headers"] = headers | dict.fromkeys(secret_ones, "<secret>")
        if self._record and "target" in fields:
            fields["target"] = self._secret_parameter.sub(r"\1<secret>", fields["target"])
        return fields

    def _keep(self, event: Event) -> None:
        has_body = isinstance(event, Sent | Shown) and event.body
        bare = event.model_copy(update={"body": ""}) if has_body else event
        exchange = self._pairing.add(bare)
        if self._record and exchange:
            kept = bare if LOGIN in exchange.operations else event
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
