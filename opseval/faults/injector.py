"""Decides, for one trial, which injections meet which request."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from opseval.core.events import Sent
from opseval.core.http import Reply, Request
from opseval.core.recent import recent
from opseval.core.registry import registry
from opseval.core.system import ShownRecord, System
from opseval.core.values import EVERY_TYPE, Call
from opseval.faults.effects.base import (
    Effect,
    EffectContext,
    EffectResult,
    FaultEnvironment,
    FollowUpLink,
    When,
)
from opseval.faults.fault import Fault, Firing, Trigger

FOLLOW_UP = re.compile(rf"(?:^|&){FollowUpLink.PARAMETER}=([0-9]{{1,4}})-(\w{{1,12}})(?=&|$)")
NO_REPLY_YET = Reply(100)


@dataclass
class RequestInFlight:
    """One request on its way. Effects that reshape it replace `request` and `reply` as they go."""

    sent: Sent
    system: System
    request: Request
    reply: Reply = NO_REPLY_YET
    followed: tuple[int, str] | None = None

    def __post_init__(self) -> None:
        if follow_up := FOLLOW_UP.search(self.request.query):
            self.followed = int(follow_up[1]), follow_up[2]
            self.request = replace(self.request, query=FOLLOW_UP.sub("", self.request.query).lstrip("&"))


@dataclass(frozen=True, eq=False)
class _ActiveInjection:
    """An injection that acts on requests, with its place among the trial's injections."""

    number: int
    fault: str
    content: str  # draws go by this, so that renaming or shrinking a fault shifts none
    trigger: Trigger
    effect_name: str
    effect: Effect


class Injector:
    """One trial's injections, with the count of what each has done."""

    def __init__(self, faults: Sequence[Fault], seed: int, environment: FaultEnvironment) -> None:
        self.environment = environment
        self._seed = seed
        self._injections = [(fault.name, each) for fault in faults for each in fault.injections]
        self._active = [
            _ActiveInjection(number, fault, each.content, each.trigger, each.effect_name, each.effect)
            for number, (fault, each) in enumerate(self._injections)
            if each.effect.moments
        ]
        self._active.sort(key=lambda each: not each.effect.innermost)
        self._fired: Counter[object] = Counter()  # the tries used, by injection and item
        self._attempts: Counter[object] = Counter()  # the draws made, by injection and kind of call
        self._first_met: dict[str, int] = {}  # by operation, the first request that an injection met
        self._committed: set[tuple[str | None, str]] = set()  # each operation, after its item
        # With no world, the traffic may be endless, and each reply may bring new records.
        new_mapping = dict if environment.world else recent
        self._memories: dict[_ActiveInjection, MutableMapping[Any, Any]] = defaultdict(new_mapping)
        # By the hash of a request's identity: until when, and with what.
        self._refusals: MutableMapping[int, tuple[float, Firing]] = recent()
        # By the record or quirk that shows it.
        self._prepared: MutableMapping[str, list[Firing]] = new_mapping()
        self._marked: list[tuple[bytes, Firing]] = []  # those that any reply with a certain text shows
        self._met: MutableMapping[tuple[str | None, str, tuple[str, ...]], bool] = new_mapping()

    @property
    def acts_on_requests(self) -> bool:
        """Whether any injection may fail, delay or edit a request or its reply."""
        return bool(self._active)

    def prepare(self, world: object) -> None:
        """Lets each effect change the world, in the order of the faults."""
        for fault, injection in self._injections:
            for name, result in injection.effect.prepare(world):
                firing = Firing(fault, injection.effect_name, result)
                if result.shown_by:
                    self._marked.append((result.shown_by.encode(), firing))
                elif firing not in self._prepared.setdefault(name, []):
                    self._prepared[name].append(firing)

    def met(
        self, item: str | None, records: Iterable[ShownRecord], quirks: Iterable[str], body: bytes = b""
    ) -> list[Firing]:
        """Returns the prepared changes that a reply is the first to show an item. A fault fires only once."""
        if not self._injections:
            return []
        shown = [firing for quirk in quirks for firing in self._prepared.get(quirk, ())]
        shown += (firing for mark, firing in self._marked if mark in body)
        for record in records:
            firings = self._prepared.get(record.name, ())
            shown += [each for each in firings if record.content_of or not each.result.disputes]
        new_firings = []
        for firing in shown:
            fault = (item, firing.fault, ())
            facts = (item, firing.fault, firing.result.withholds)
            if facts not in self._met:
                new_firings.append(replace(firing, result=replace(firing.result, repeat=fault in self._met)))
                self._met.update({fault: True, facts: True})
        return new_firings

    def interrupt(self, when: When, in_flight: RequestInFlight) -> Firing | None:
        """Returns the firing that fails or delays a request at this moment, if there is one.

        If several injections match, only the first fires, so that the agent really meets each.
        """
        if not self._active:
            return None
        until_seconds, earlier = self._refusals.get(hash(in_flight.sent.identity), (0, None))
        if earlier and when == "before-commit" and in_flight.sent.seconds < until_seconds:
            return earlier
        return next(self._fire(when, in_flight, reshaping=False), None)

    def reshape(self, when: When, in_flight: RequestInFlight) -> list[Firing]:
        """Lets every matching injection edit the request or its reply, and returns their firings."""
        if not self._active:
            return []
        firings = []
        for firing in self._fire(when, in_flight, reshaping=True):
            in_flight.request = firing.result.request or in_flight.request
            in_flight.reply = firing.result.reply or in_flight.reply
            firings.append(firing)
        return firings

    def note_commit(self, sent: Sent) -> None:
        self._committed |= {(sent.item, each.operation) for each in sent.calls}

    def may_act_on_reply(self, sent: Sent) -> bool:
        """Whether an injection that has tries left is waiting for the reply to this request."""
        return any(
            each.trigger.when == "after-commit"
            and any(each.trigger.matches(sent.system, call) for call in sent.calls)
            and self._fired[self._tries_key(each, sent)] < each.trigger.tries
            for each in self._active
        )

    def refund(self, firings: Iterable[Firing]) -> None:
        """Gives back the tries of firings that the agent never got to meet."""
        self._fired.subtract(each.spent for each in firings if each.spent)

    def refuse_until(self, seconds: float, sent: Sent, firing: Firing) -> None:
        """Gives the same request the same refusal until then."""
        if not firing.result.repeat:
            again = EffectResult(firing.result.reply, repeat=True)
            self._refusals[hash(sent.identity)] = seconds, replace(firing, result=again)

    def _fire(self, when: When, in_flight: RequestInFlight, *, reshaping: bool) -> Iterator[Firing]:
        """Yields a firing for each injection that acts. An effect acts only when its firing is asked for."""
        sent = in_flight.sent
        offered = self.environment.world.systems if self.environment.world else ()
        absent = [each for each in in_flight.system.stands_in_for if each not in offered]
        never_logs_in = self.environment.world and sent.system in self.environment.world.logins.standing
        for injection in self._active:
            trigger = injection.trigger
            effect = injection.effect
            if (
                trigger.when != when
                or effect.reshapes != reshaping
                or (in_flight.reply.failed and not effect.on_refusals)
                or (effect.needs_login and never_logs_in)
            ):
                continue
            calls = (call for call in sent.calls if trigger.matches(sent.system, call, absent))
            # In a batch, one call of each kind.
            by_kind = {(call.operation, call.resource_type): call for call in calls}
            for call in by_kind.values():
                if firing := self._try(injection, call, in_flight):
                    yield firing
                    break

    def _try(self, injection: _ActiveInjection, call: Call, in_flight: RequestInFlight) -> Firing | None:
        """Lets an injection act on one call if it is due, and returns its firing."""
        trigger = injection.trigger
        sent = in_flight.sent
        tries_key = self._tries_key(injection, sent)
        # A request by the injection's own link needs no try, and uses none up.
        follow_up = FollowUpLink(injection.number, in_flight.followed)
        if self._fired[tries_key] >= trigger.tries and not follow_up.token:
            return None
        if trigger.follows and not self._met_before(trigger.follows, sent.number):
            return None
        if trigger.after and not self._commits_for(trigger):
            return None
        draw = self._next_draw(injection, sent.item, call)
        if trigger.rate and self._chance(f"rate {draw}") >= trigger.rate and not follow_up.token:
            return None
        if call.resource_type == EVERY_TYPE and trigger.resource:
            call = call.model_copy(update={"resource_type": trigger.resource[0]})
        context = EffectContext(
            environment=self.environment,
            system=in_flight.system,
            request=in_flight.request,
            call=call,
            reply=in_flight.reply,
            chance=self._chance(draw),
            memory=self._memories[injection],
            follow_up=follow_up,
        )
        result = injection.effect.act(context)
        if not result:
            return None
        # A commit whose reply is always lost can still be confirmed by looking.
        can_confirm = trigger.when == "after-commit" and call.operation in registry().committing
        if result.bars == "for-now" and trigger.is_permanent and not can_confirm:
            result = replace(result, bars="for-good")
        self._first_met.setdefault(call.operation, sent.number)
        if follow_up.token:
            return Firing(injection.fault, injection.effect_name, result)
        self._fired[tries_key] += 1
        return Firing(injection.fault, injection.effect_name, result, spent=tries_key)

    def _tries_key(self, injection: _ActiveInjection, sent: Sent) -> object:
        """Returns what an injection's tries are counted by: the item, or the commit that it comes after."""
        return injection, self._commits_for(injection.trigger) if injection.trigger.after else sent.item

    def _commits_for(self, trigger: Trigger) -> int:
        return sum(operation in trigger.after for _, operation in self._committed)

    def _met_before(self, operations: Iterable[str], request: int) -> bool:
        """Whether an injection met any of these operations in an earlier request."""
        return any(self._first_met.get(operation, request) < request for operation in operations)

    def _next_draw(self, injection: _ActiveInjection, item: str | None, call: Call) -> str:
        """Counts one more attempt, and returns the text that its chances are drawn from."""
        # Subjects hold salted ids, so a draw goes by the operation and the resource type.
        meaning = f"{injection.content} {item} {call.operation} {call.resource_type}"
        self._attempts[injection, meaning] += 1
        return f"{meaning} {self._attempts[injection, meaning]}"

    def _chance(self, draw: str) -> float:
        """Returns a number from 0 to 1, which is always the same for this seed and draw."""
        return int.from_bytes(hashlib.sha256(f"{self._seed} {draw}".encode()).digest()[:6]) / 2**48
