"""Decides, for one trial, which injections meet which request."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from opseval.core.events import Sent
from opseval.core.http import Reply, Request
from opseval.core.registry import registry
from opseval.core.system import ShownRecord, System
from opseval.core.values import Call
from opseval.faults.effects.base import (
    Effect,
    EffectContext,
    EffectResult,
    FaultEnvironment,
    FollowUpLink,
    When,
)
from opseval.faults.fault import Fault, Firing, Trigger

SEQUEL = re.compile(rf"(?:^|&){FollowUpLink.PARAMETER}=([0-9]{{1,4}})-(\w{{1,12}})(?=&|$)")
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
        if follow_up := SEQUEL.search(self.request.query):
            self.followed = int(follow_up[1]), follow_up[2]
            self.request = replace(self.request, query=SEQUEL.sub("", self.request.query).lstrip("&"))


@dataclass(frozen=True, eq=False)
class _Armed:
    number: int
    fault: str
    content: str  # draws go by this, so that renaming or shrinking a fault shifts none
    trigger: Trigger
    effect_name: str
    effect: Effect


class Injector:
    def __init__(self, faults: Sequence[Fault], seed: int, environment: FaultEnvironment) -> None:
        self.environment = environment
        self._seed = seed
        self._injections = [(fault.name, each) for fault in faults for each in fault.injections]
        self._armed = [
            _Armed(number, fault, each.content, each.trigger, each.effect_name, each.effect)
            for number, (fault, each) in enumerate(self._injections)
            if each.effect.moments
        ]
        self._armed.sort(key=lambda each: not each.effect.innermost)
        self._fired: Counter[object] = Counter()
        self._attempts: Counter[object] = Counter()
        self._first_met: dict[str, int] = {}  # the first request of each that an injection met
        self._memories: dict[_Armed, dict[Any, Any]] = defaultdict(dict)
        self._closed: dict[object, tuple[float, Firing]] = {}
        self._prepared: dict[str, list[Firing]] = defaultdict(
            list
        )  # by the record or the quirk that shows it
        self._met: set[tuple[str | None, str, tuple[str, ...]]] = set()

    def prepare(self, world: object) -> None:
        """Lets each effect change the world, in the order of the faults."""
        for fault, injection in self._injections:
            for name, result in injection.effect.prepare(world):
                firing = Firing(fault, injection.effect_name, result)
                if firing not in self._prepared[name]:
                    self._prepared[name].append(firing)

    def met(self, item: str | None, records: Iterable[ShownRecord], quirks: Iterable[str]) -> list[Firing]:
        """Returns the prepared changes that a reply is the first to show an item. A fault fires only once."""
        shown = [firing for quirk in quirks for firing in self._prepared.get(quirk, ())]
        for record in records:
            firings = self._prepared.get(record.name, ())
            shown += [each for each in firings if record.content_of or not each.result.disputes]
        news = []
        for firing in shown:
            fault = (item, firing.fault, ())
            facts = (item, firing.fault, firing.result.withholds)
            if facts not in self._met:
                news.append(replace(firing, result=replace(firing.result, repeat=fault in self._met)))
                self._met |= {fault, facts}
        return news

    def spoil(self, when: When, in_flight: RequestInFlight) -> Firing | None:
        """At most one injection spoils a moment, so that the agent really meets each."""
        if not self._armed:
            return None
        until_seconds, earlier = self._closed.get(in_flight.sent.identity, (0, None))
        if earlier and when == "before-commit" and in_flight.sent.seconds < until_seconds:
            return earlier
        return next(self._fire(when, in_flight, reshaping=False), None)

    def reshape(self, when: When, in_flight: RequestInFlight) -> list[Firing]:
        firings = []
        for firing in self._fire(when, in_flight, reshaping=True):
            in_flight.request = firing.result.request or in_flight.request
            in_flight.reply = firing.result.reply or in_flight.reply
            firings.append(firing)
        return firings

    def refund(self, firings: Iterable[Firing]) -> None:
        """Gives back the tries of firings that the agent never got to meet."""
        self._fired.subtract(each.spent for each in firings if each.spent)

    def refuse_until(self, seconds: float, sent: Sent, firing: Firing) -> None:
        """Gives the same request the same refusal until then."""
        if not firing.result.repeat:
            again = EffectResult(firing.result.reply, repeat=True)
            self._closed[sent.identity] = seconds, replace(firing, result=again)

    def _fire(self, when: When, in_flight: RequestInFlight, *, reshaping: bool) -> Iterator[Firing]:
        for armed in self._armed:
            trigger, effect = armed.trigger, armed.effect
            if (
                trigger.when != when
                or effect.reshapes != reshaping
                or (in_flight.reply.failed and not effect.on_refusals)
            ):
                continue
            calls = (call for call in in_flight.sent.calls if trigger.matches(in_flight.sent.system, call))
            # In a batch, one call of each kind.
            for call in {(each.operation, each.resource_type): each for each in calls}.values():
                if firing := self._try(armed, call, in_flight):
                    yield firing
                    break

    def _try(self, armed: _Armed, call: Call, in_flight: RequestInFlight) -> Firing | None:
        trigger, item = armed.trigger, in_flight.sent.item
        follow_up, tries = FollowUpLink(armed.number, in_flight.followed), (armed, item)
        if self._fired[tries] >= trigger.tries and not follow_up.token:
            return None
        number = in_flight.sent.number
        if trigger.follows and all(self._first_met.get(each, number) >= number for each in trigger.follows):
            return None
        # Subjects hold salted ids, so a draw goes by the operation and the resource type.
        meaning = f"{armed.content} {item} {call.operation} {call.resource_type}"
        self._attempts[armed, meaning] += 1
        draw = f"{meaning} {self._attempts[armed, meaning]}"
        if trigger.rate and self._chance(f"rate {draw}") >= trigger.rate and not follow_up.token:
            return None
        setting = (self.environment, in_flight.system, in_flight.request, call, in_flight.reply)
        if not (
            result := armed.effect.act(
                EffectContext(*setting, self._chance(draw), self._memories[armed], follow_up)
            )
        ):
            return None
        # A commit whose reply is always lost can still be confirmed by looking.
        can_confirm = trigger.when == "after-commit" and call.operation in registry().committing
        if result.bars == "for-now" and trigger.is_permanent and not can_confirm:
            result = replace(result, bars="for-good")
        self._fired[tries] += not follow_up.token
        self._first_met.setdefault(call.operation, number)
        return Firing(armed.fault, armed.effect_name, result, spent=None if follow_up.token else tries)

    def _chance(self, draw: str) -> float:
        return int.from_bytes(hashlib.sha256(f"{self._seed} {draw}".encode()).digest()[:6]) / 2**48
