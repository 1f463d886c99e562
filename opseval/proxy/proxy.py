"""Takes one request through the faults to its system, and records each step."""

import asyncio
from collections.abc import Callable, Mapping

from opseval.faults.effects.base import When
from opseval.faults.injector import Firing, Injector
from opseval.formats.fhir.resources import reference_to, resources_in
from opseval.formats.fhir.subsets import has_content
from opseval.formats.http import MAX_BODY_BYTES, Reply, Request
from opseval.history.events import Committed, Injected, Sent, Shown
from opseval.history.recorder import Recorder
from opseval.proxy.line import Line
from opseval.systems.base import Handled, System
from opseval.world.clock import Clock

HANG_SECONDS = 10  # on a socket, so that a run never waits out a patient client
VIRTUAL_HANG_SECONDS = 150  # past the handbook's limit for a timeout
# A request sent at the same time as its twin arrives within this, so it can't be taken for an early retry.
REFUSAL_SECONDS = 0.1
MAX_SHOWN_BYTES = 256 * 1024
UNRECORDED_HEADERS = ("host", "content-length")


class Proxy:
    def __init__(
        self,
        systems: Mapping[str, System],
        injector: Injector,
        recorder: Recorder,
        clock: Clock,
        item_of: Callable[[Request], str | None],
    ) -> None:
        self.systems = systems
        self._injector = injector
        self._recorder = recorder
        self._clock = clock
        self._item_of = item_of
        self._one_at_a_time = asyncio.Lock()

    async def handle(self, name: str, request: Request, line: Line) -> Reply | None:
        system = self.systems[name]
        too_large = len(request.body) > MAX_BODY_BYTES
        sent = self._recorder.add(
            Sent,
            system=name,
            calls=system.describe(request),
            item=self._item_of(request),
            method=request.method,
            target=request.target,
            headers={key: value for key, value in request.headers.items() if key not in UNRECORDED_HEADERS},
            body=request.text,
        )
        if too_large:
            message = f"The body is larger than the limit of {MAX_BODY_BYTES // 2**20} MB."
            return self._show(sent, Handled(system.refuse(request, 413, message)))
        firing = self._fire("before-commit", sent, request, system)
        if not (firing and firing.acted.reply):
            handled = await self._commit(sent, request, system)
            firing = None if handled.reply.failed else self._fire("after-commit", sent, request, system)
            if not (firing and firing.acted.reply):
                return self._show(sent, handled)
        return await self._deliver(sent, firing.acted.reply, firing, line)

    def _fire(self, when: When, sent: Sent, request: Request, system: System) -> Firing | None:
        firing = self._injector.fire(when, sent, request, system)
        if firing:
            self._note(sent, firing)
            self._clock.skip(firing.acted.skip_seconds)
        return firing

    async def _commit(self, sent: Sent, request: Request, system: System) -> Handled:
        async with self._one_at_a_time:
            handled = await system.handle(request)
        for change in handled.changes:
            self._recorder.add(Committed, request=sent.number, change=change)
        return handled

    async def _deliver(self, sent: Sent, reply: Reply, firing: Firing, line: Line) -> Reply | None:
        hangs = reply.delivery == "hang"
        seconds = (VIRTUAL_HANG_SECONDS if line.is_virtual else HANG_SECONDS) if hangs else REFUSAL_SECONDS
        if reply.retry_after_seconds:
            self._injector.refuse_until(self._clock.agent_seconds + reply.retry_after_seconds, sent, firing)
        held_seconds = await line.hold(seconds)
        if held_seconds >= seconds and not hangs:
            return self._show(sent, Handled(reply))
        ending = "client-gave-up" if held_seconds < seconds else "connection-closed"
        self._recorder.add(Shown, request=sent.number, ending=ending, failed=True, held_seconds=held_seconds)
        return None

    def _show(self, sent: Sent, handled: Handled) -> Reply:
        reply = handled.reply
        resources = list(resources_in(reply.data)) if sent.method != "HEAD" else []
        for firing in self._injector.data_met(sent.item, map(reference_to, resources)):
            self._note(sent, firing)
        self._recorder.add(
            Shown,
            request=sent.number,
            ending="reply",
            failed=reply.failed,
            status=reply.status,
            retry_after_seconds=reply.retry_after_seconds,
            body=reply.body[:MAX_SHOWN_BYTES].decode(errors="replace"),
            resources=tuple(reference_to(each) for each in resources if has_content(each)),
            determinations=handled.determinations,
        )
        return reply

    def _note(self, sent: Sent, firing: Firing) -> None:
        self._recorder.add(
            Injected,
            request=sent.number,
            fault=firing.fault,
            effect=firing.effect,
            blocks=firing.blocks,
            repeat=firing.repeat,
        )
