"""Takes one request through the faults to its system, and records each step."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from pydantic_core import to_json

from opseval.core.encodings import text_in_binary
from opseval.core.errors import UsageError
from opseval.core.events import Committed, Injected, Noted, Sent, Shown
from opseval.core.http import MAX_BODY_BYTES, Reply, Request
from opseval.core.recorder import Recorder
from opseval.core.registry import registry
from opseval.core.system import Handled, System
from opseval.faults.effects.base import When
from opseval.faults.fault import Firing
from opseval.faults.injector import Injector, RequestInFlight
from opseval.proxy.content_coding import refusal_of_coding
from opseval.proxy.meter import current_meter
from opseval.proxy.model.system import ModelSystem
from opseval.proxy.notifier import Notifier
from opseval.proxy.wire import WaitingClient, problem

FAST_HANG_SECONDS = 10  # so that a run never waits out a client with a long timeout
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
    """What every request to a system passes through."""

    systems: Mapping[str, System]
    injector: Injector
    recorder: Recorder
    item_of: Callable[[Request], str | None]
    notifier: Notifier | None = None  # in front of a user's own server there is none
    records_bodies: bool = True

    async def handle(self, name: str, request: Request, client: WaitingClient) -> Reply | None:
        """Returns the reply to a request for the named system, or None if the client gave up."""
        system = self.systems[name]
        if self.notifier and (notice := system.notice_in(request)):
            self.notifier.schedule(system, notice, self.item_of(notice.request))
            return Reply(200)
        calls = () if request.elsewhere else system.describe(request)
        for call in calls:
            if call.operation not in registry().operations:
                raise UsageError(f"the system {name} lacks {call.operation!r} among its `operations`")
        kept = system.as_recorded(request) if isinstance(system, ModelSystem) else request
        text = kept.text if self.records_bodies else ""
        meter = current_meter.get()
        if meter:  # before the work of recording it
            meter.keep(text, kept.target, *kept.headers, *kept.headers.values())
            meter.check()
        sent = self.recorder.add(
            Sent,
            system=name,
            calls=calls,
            item=self.item_of(request),
            method=request.method,
            target=kept.target,
            headers={key: value for key, value in kept.headers.items() if key not in UNRECORDED_HEADERS},
            body=text,
            unpacked=text_in_binary(kept.body) if self.injector.environment.world else "",
            elsewhere=request.elsewhere,
        )
        if meter:
            meter.keep(sent.unpacked)
        if (world := self.injector.environment.world) and not isinstance(system, ModelSystem):
            world.clock.skip(world.request_seconds)
        proxied = _ProxiedRequest(self, system, RequestInFlight(sent, system, request), client)
        if request.elsewhere:
            return proxied.show(
                Handled(problem(421, "This host is not the server that you are looking for."))
            )
        if len(request.body) > MAX_BODY_BYTES:
            message = f"The body is larger than the limit of {MAX_BODY_BYTES // 2**20} MB."
            return proxied.show(system.refuse_oversized(request, message))
        if self.plays(name) and (refusal := refusal_of_coding(system, request)):
            return proxied.show(Handled(refusal))
        return await proxied.run()

    def plays(self, name: str) -> bool:
        """Whether opseval itself answers for a system, and no server that it forwards to."""
        system = self.systems[name]
        has_world = self.injector.environment.world is not None
        return has_world and not system.upstream and not isinstance(system, ModelSystem)


class _ProxiedRequest:
    """One request's way to its system and back."""

    def __init__(
        self, proxy: Proxy, system: System, in_flight: RequestInFlight, client: WaitingClient
    ) -> None:
        self._proxy = proxy
        self._injector = proxy.injector
        self._clock = proxy.injector.environment.clock
        self._system = system
        self._in_flight = in_flight
        self._client = client
        self._waits_in_full = client.is_virtual or proxy.injector.environment.pace == "real"
        self._held_seconds = 0.0

    async def run(self) -> Reply | None:
        """Applies the faults before commit, has the system perform the request, and applies those after."""
        if firing := self._interrupt("before-commit"):
            if firing.result.reply:
                return await self._fail(firing, firing.result.reply)
            if not await self._delay(firing):
                self._record_no_reply("client-gave-up")
                return None
        handled = await self._commit()
        if isinstance(self._system, ModelSystem) and self._injector.may_act_on_reply(self._in_flight.sent):
            handled = replace(handled, reply=await self._system.gathered(handled.reply))
        if not self._injector.acts_on_requests:
            return self.show(handled)
        self._in_flight.reply = handled.reply
        reshapings = self._injector.reshape("after-commit", self._in_flight)
        firing = self._interrupt("after-commit")
        stream = handled.reply.stream
        shown = None
        try:
            if firing and firing.result.reply:
                failure = await self._fail(firing, firing.result.reply)
                stream = None if failure and failure.stream else stream  # which a cut reply still needs
                return failure
            if firing and not await self._delay(firing):
                self._record_no_reply("client-gave-up")
                return None
            self._record_firings(reshapings)
            reply = self._in_flight.reply
            has_lost_body = handled.reply.body and not reply.body
            told = () if has_lost_body else handled.determinations
            shown = self.show(replace(handled, reply=reply, determinations=told))
            return shown
        finally:
            if shown is None:
                self._injector.refund(reshapings)
            if stream and not (shown and shown.stream):
                stream.close()

    def show(self, handled: Handled) -> Reply:
        """Records that the agent is shown this reply, and returns it."""
        reply = handled.reply
        sent = self._in_flight.sent
        # What a model said is kept once, in an event of its own.
        is_kept = reply.status >= 400 or not isinstance(self._system, ModelSystem)
        records = list(self._system.records_in(reply)) if sent.method != "HEAD" else []
        body = reply.body if is_kept else b""
        self._record_firings(self._injector.met(sent.item, records, handled.quirks, body))
        contents = tuple(each.content_of for each in records if each.content_of)
        shown = self._proxy.recorder.add(
            Shown,
            request=sent.number,
            ending="reply",
            failed=reply.failed,
            held_seconds=self._held_seconds,
            status=reply.status,
            retry_after_seconds=reply.retry_after_seconds if reply.failed else None,
            body=body[:MAX_SHOWN_BYTES].decode(errors="replace") if self._proxy.records_bodies else "",
            resources=contents if self._injector.environment.world else (),
            determinations=handled.determinations,
        )
        if meter := current_meter.get():
            meter.keep(shown.body)
        return reply

    def _interrupt(self, when: When) -> Firing | None:
        """Returns the firing that fails or delays the request at this moment, and records it."""
        firing = self._injector.interrupt(when, self._in_flight)
        if firing:
            self._record_firings([firing])
            self._clock.skip(firing.result.skip_seconds)
            if firing.result.change:
                self._proxy.recorder.add(
                    Committed, request=self._in_flight.sent.number, change=firing.result.change
                )
        return firing

    async def _commit(self) -> Handled:
        """Has the system perform the request, once faults have edited it, and records the changes."""
        rewrites = self._injector.reshape("before-commit", self._in_flight)
        try:
            handled = await self._system.handle(self._in_flight.request)
        except asyncio.CancelledError:
            self._record_no_reply("client-gave-up")
            raise
        if handled.reply.failed:
            self._injector.refund(rewrites)
        else:
            self._record_firings(rewrites)
            if any(each.result.bars != "nothing" for each in rewrites):
                handled = replace(handled, reply=replace(handled.reply, refused=True))
        sent = self._in_flight.sent
        if handled.changes:
            self._injector.note_commit(sent)
        for change in handled.changes:
            committed = self._proxy.recorder.add(Committed, request=sent.number, change=change)
            if meter := current_meter.get():  # a short request may make a new version of a long record
                meter.keep(more_bytes=len(to_json(committed)))
        for note in handled.notes:
            self._proxy.recorder.add(Noted, request=sent.number, **note._asdict())
        if notifier := self._proxy.notifier:
            for notice in handled.notices:
                notifier.schedule(self._system, notice, sent.item)
        return handled

    async def _delay(self, firing: Firing) -> bool:
        """Keeps the client waiting for a firing's delay, and returns whether it is still there."""
        seconds = firing.result.delay_seconds
        if not seconds:
            return True
        wait_seconds = seconds if self._waits_in_full else min(seconds, FAST_DELAY_SECONDS)
        if firing.result.drips:
            held_seconds = await self._client.drip(self._in_flight.reply, wait_seconds)
        else:
            held_seconds = await self._client.hold(wait_seconds)
        self._held_seconds += held_seconds
        if held_seconds < wait_seconds:
            return False
        self._clock.skip(seconds - wait_seconds)
        return True

    async def _fail(self, firing: Firing, reply: Reply) -> Reply | None:
        """Returns a fault's reply in place of the system's, or None if the client gives up first."""
        seconds: float = REFUSAL_SECONDS
        if reply.delivery == "hang":
            seconds = FULL_HANG_SECONDS if self._waits_in_full else FAST_HANG_SECONDS
        if wait_seconds := reply.retry_after_seconds:
            self._injector.refuse_until(
                self._clock.agent_seconds + wait_seconds, self._in_flight.sent, firing
            )
        held_seconds = await self._client.hold(seconds)
        self._held_seconds += held_seconds
        if held_seconds < seconds:
            self._record_no_reply("client-gave-up")
            return None
        if reply.delivery == "whole":
            return self.show(Handled(reply))
        self._record_no_reply(ENDINGS[reply.delivery])
        return reply

    def _record_no_reply(self, ending: str) -> None:
        number = self._in_flight.sent.number
        self._proxy.recorder.add(
            Shown, request=number, ending=ending, failed=True, held_seconds=self._held_seconds
        )

    def _record_firings(self, firings: Sequence[Firing]) -> None:
        for firing in firings:
            self._proxy.recorder.add(
                Injected,
                request=self._in_flight.sent.number,
                fault=firing.fault,
                effect=firing.effect,
                bars=firing.result.bars,
                withholds=firing.result.withholds,
                disputes=firing.result.disputes,
                repeat=firing.result.repeat,
                planted=firing.result.planted,
            )
