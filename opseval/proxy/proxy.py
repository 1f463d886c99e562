"""Takes one request through the faults to its system, and records each step."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from opseval.faults.effects.base import When
from opseval.faults.fault import Firing
from opseval.faults.injector import Injector, Passage
from opseval.faults.standing import Standing
from opseval.formats.encodings import text_in_binary
from opseval.formats.fhir.resources import resources_in
from opseval.formats.fhir.subsets import content_shown
from opseval.formats.http import MAX_BODY_BYTES, Reply, Request
from opseval.history.events import Committed, Injected, Sent, Shown
from opseval.history.recorder import Recorder
from opseval.proxy.line import Line, problem
from opseval.systems.base import Handled, System

FAST_HANG_SECONDS = 10  # so that a run never waits out a patient client
FULL_HANG_SECONDS = 150  # past the handbook's limit for a timeout
FAST_DELAY_SECONDS = 1
# A request sent at the same time as its twin arrives within this, so it can't be taken for an early retry.
REFUSAL_SECONDS = 0.1
MAX_SHOWN_BYTES = 256 * 1024
UNRECORDED_HEADERS = ("host", "content-length")
ENDINGS = {
    "hang": "connection-closed",
    "close": "connection-closed",
    "reset": "connection-reset",
    "truncate": "reply-cut",
}


@dataclass(frozen=True)
class Proxy:
    systems: Mapping[str, System]
    injector: Injector
    standing: Standing
    recorder: Recorder
    item_of: Callable[[Request], str | None]

    async def handle(self, name: str, request: Request, line: Line) -> Reply | None:
        system = self.systems[name]
        sent = self.recorder.add(
            Sent,
            system=name,
            calls=() if request.elsewhere else system.describe(request),
            item=self.item_of(request),
            method=request.method,
            target=request.target,
            headers={key: value for key, value in request.headers.items() if key not in UNRECORDED_HEADERS},
            body=request.text,
            unpacked=text_in_binary(request.body) if self.injector.scene.world else "",
            elsewhere=request.elsewhere,
        )
        if world := self.injector.scene.world:
            world.clock.skip(world.options.request_seconds)
        trip = _Trip(self, system, Passage(sent, system, request), line)
        if request.elsewhere:
            return trip.show(Handled(problem(421, "This host is not the server that you are looking for.")))
        if len(request.body) > MAX_BODY_BYTES:
            message = f"The body is larger than the limit of {MAX_BODY_BYTES // 2**20} MB."
            return trip.show(Handled(system.refuse(request, 413, message)))
        return await trip.make()


class _Trip:
    """One request's way to its system and back."""

    def __init__(self, proxy: Proxy, system: System, passage: Passage, line: Line) -> None:
        self._proxy = proxy
        self._injector = proxy.injector
        self._clock = proxy.injector.scene.clock
        self._system = system
        self._passage = passage
        self._line = line
        self._in_full = (
            line.is_virtual or proxy.injector.scene.pace == "real"
        )  # whether a wait lasts its time
        self._held_seconds = 0.0

    async def make(self) -> Reply | None:
        if firing := self._spoil("before-commit"):
            if firing.acted.reply:
                return await self._fail(firing, firing.acted.reply)
            if not await self._delay(firing):
                self._end("client-gave-up")
                return None
        handled = await self._commit()
        self._passage.reply = handled.reply
        reshapings = self._injector.reshape("after-commit", self._passage)
        firing = self._spoil("after-commit")
        stream, shown = handled.reply.stream, None
        try:
            if firing and firing.acted.reply:
                return await self._fail(firing, firing.acted.reply)
            if firing and not await self._delay(firing):
                self._end("client-gave-up")
                return None
            self._note(reshapings)
            shown = self.show(replace(handled, reply=self._passage.reply))
            return shown
        finally:
            if shown is None:
                self._injector.refund(reshapings)
            if stream and not (shown and shown.stream):
                stream.close()

    def show(self, handled: Handled) -> Reply:
        reply, sent = handled.reply, self._passage.sent
        resources = list(resources_in(reply.data)) if sent.method != "HEAD" else []
        self._note(self._proxy.standing.met(sent.item, resources, handled.quirks))
        self._proxy.recorder.add(
            Shown,
            request=sent.number,
            ending="reply",
            failed=reply.failed,
            held_seconds=self._held_seconds,
            status=reply.status,
            retry_after_seconds=reply.retry_after_seconds if reply.failed else None,
            body=reply.body[:MAX_SHOWN_BYTES].decode(errors="replace"),
            resources=tuple(filter(None, map(content_shown, resources)))
            if self._injector.scene.world
            else (),
            determinations=handled.determinations if reply.body else (),
        )
        return reply

    def _spoil(self, when: When) -> Firing | None:
        firing = self._injector.spoil(when, self._passage)
        if firing:
            self._note([firing])
            self._clock.skip(firing.acted.skip_seconds)
            if firing.acted.edit:
                self._proxy.recorder.add(
                    Committed, request=self._passage.sent.number, change=firing.acted.edit
                )
        return firing

    async def _commit(self) -> Handled:
        rewrites = self._injector.reshape("before-commit", self._passage)
        try:
            handled = await self._system.handle(self._passage.request)
        except asyncio.CancelledError:
            self._end("client-gave-up")
            raise
        if handled.reply.failed:
            self._injector.refund(rewrites)
        else:
            self._note(rewrites)
            if any(each.acted.bars != "nothing" for each in rewrites):
                handled = replace(handled, reply=replace(handled.reply, refused=True))
        for change in handled.changes:
            self._proxy.recorder.add(Committed, request=self._passage.sent.number, change=change)
        return handled

    async def _delay(self, firing: Firing) -> bool:
        """Whether the client is still there afterwards."""
        if not (seconds := firing.acted.delay_seconds):
            return True
        spent = seconds if self._in_full else min(seconds, FAST_DELAY_SECONDS)
        waiting = (
            self._line.drip(self._passage.reply, spent) if firing.acted.drips else self._line.hold(spent)
        )
        held_seconds = await waiting
        self._held_seconds += held_seconds
        if held_seconds >= spent:
            self._clock.skip(seconds - spent)
        return held_seconds >= spent

    async def _fail(self, firing: Firing, reply: Reply) -> Reply | None:
        seconds: float = REFUSAL_SECONDS
        if reply.delivery == "hang":
            seconds = FULL_HANG_SECONDS if self._in_full else FAST_HANG_SECONDS
        if wait_seconds := reply.retry_after_seconds:
            self._injector.refuse_until(self._clock.agent_seconds + wait_seconds, self._passage.sent, firing)
        held_seconds = await self._line.hold(seconds)
        self._held_seconds += held_seconds
        if held_seconds < seconds:
            self._end("client-gave-up")
            return None
        if reply.delivery == "whole":
            return self.show(Handled(reply))
        self._end(ENDINGS[reply.delivery])
        return reply

    def _end(self, ending: str) -> None:
        number = self._passage.sent.number
        self._proxy.recorder.add(
            Shown, request=number, ending=ending, failed=True, held_seconds=self._held_seconds
        )

    def _note(self, firings: Sequence[Firing]) -> None:
        for firing in firings:
            self._proxy.recorder.add(
                Injected,
                request=self._passage.sent.number,
                fault=firing.fault,
                effect=firing.effect,
                bars=firing.acted.bars,
                withholds=firing.acted.withholds,
                disputes=firing.disputes,
                repeat=firing.acted.repeat,
            )
