"""Decides, for one trial, which injections meet which request."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from opseval.faults.effects.base import Acted, Moment, Scene, Sequel, Target, TrafficEffect, When
from opseval.faults.fault import Fault, Firing, Trigger
from opseval.formats.http import Reply, Request
from opseval.history.events import Sent
from opseval.history.operations import COMMITTING, Call, Operation

SEQUEL = re.compile(rf"(?:^|&){Sequel.PARAMETER}=([0-9]{{1,4}})-(\w{{1,12}})(?=&|$)")
NO_REPLY_YET = Reply(100)


@dataclass
class Passage:
    """One request on its way. Effects that reshape it replace `request` and `reply` as they go."""

    sent: Sent
    system: Target
    request: Request
    reply: Reply = NO_REPLY_YET
    followed: tuple[int, str] | None = None

    def __post_init__(self) -> None:
        if sequel := SEQUEL.search(self.request.query):
            self.followed = int(sequel[1]), sequel[2]
            self.request = replace(self.request, query=SEQUEL.sub("", self.request.query).lstrip("&"))


@dataclass(frozen=True, eq=False)
class _Armed:
    number: int
    fault: str
    content: str  # draws go by this, so that renaming or shrinking a fault shifts none
    trigger: Trigger
    effect_name: str
    effect: TrafficEffect


class Injector:
    def __init__(self, faults: Sequence[Fault], seed: int, scene: Scene) -> None:
        self.scene = scene
        self._seed = seed
        injections = ((fault.name, each) for fault in faults for each in fault.injections)
        self._armed = [
            _Armed(number, fault, each.content, each.trigger, each.effect_name, each.effect)
            for number, (fault, each) in enumerate(injections)
            if isinstance(each.effect, TrafficEffect)
        ]
        self._armed.sort(key=lambda each: not each.effect.innermost)
        self._fired: Counter[object] = Counter()
        self._attempts: Counter[object] = Counter()
        self._first_met: dict[Operation, int] = {}  # the first request of each that an injection met
        self._memories: dict[_Armed, dict[Any, Any]] = defaultdict(dict)
        self._closed: dict[object, tuple[float, Firing]] = {}

    def spoil(self, when: When, passage: Passage) -> Firing | None:
        """At most one injection spoils a moment, so that the agent really meets each."""
        if not self._armed:
            return None
        until_seconds, earlier = self._closed.get(passage.sent.identity, (0, None))
        if earlier and when == "before-commit" and passage.sent.seconds < until_seconds:
            return earlier
        return next(self._fire(when, passage, reshaping=False), None)

    def reshape(self, when: When, passage: Passage) -> list[Firing]:
        firings = []
        for firing in self._fire(when, passage, reshaping=True):
            passage.request = firing.acted.request or passage.request
            passage.reply = firing.acted.reply or passage.reply
            firings.append(firing)
        return firings

    def refund(self, firings: Iterable[Firing]) -> None:
        """Gives back the tries of firings that the agent never got to meet."""
        self._fired.subtract(each.spent for each in firings if each.spent)

    def refuse_until(self, seconds: float, sent: Sent, firing: Firing) -> None:
        """Gives the same request the same refusal until then."""
        if not firing.acted.repeat:
            again = Acted(firing.acted.reply, repeat=True)
            self._closed[sent.identity] = seconds, replace(firing, acted=again)

    def _fire(self, when: When, passage: Passage, *, reshaping: bool) -> Iterator[Firing]:
        for armed in self._armed:
            trigger, effect = armed.trigger, armed.effect
            if (
                trigger.when != when
                or effect.reshapes != reshaping
                or (passage.reply.failed and not effect.on_refusals)
            ):
                continue
            calls = (call for call in passage.sent.calls if trigger.matches(passage.sent.system, call))
            # In a batch, one call of each kind.
            for call in {(each.operation, each.resource_type): each for each in calls}.values():
                if firing := self._try(armed, call, passage):
                    yield firing
                    break

    def _try(self, armed: _Armed, call: Call, passage: Passage) -> Firing | None:
        trigger, item = armed.trigger, passage.sent.item
        sequel, tries = Sequel(armed.number, passage.followed), (armed, item)
        if self._fired[tries] >= trigger.tries and not sequel.token:
            return None
        number = passage.sent.number
        if trigger.follows and all(self._first_met.get(each, number) >= number for each in trigger.follows):
            return None
        # Subjects hold salted ids, so a draw goes by the operation and the resource type.
        meaning = f"{armed.content} {item} {call.operation} {call.resource_type}"
        self._attempts[armed, meaning] += 1
        draw = f"{meaning} {self._attempts[armed, meaning]}"
        if trigger.rate and self._chance(f"rate {draw}") >= trigger.rate and not sequel.token:
            return None
        setting = (self.scene, passage.system, passage.request, call, passage.reply)
        if not (
            acted := armed.effect.act(Moment(*setting, self._chance(draw), self._memories[armed], sequel))
        ):
            return None
        # A commit whose reply is always lost can still be confirmed by looking.
        can_confirm = trigger.when == "after-commit" and call.operation in COMMITTING
        if acted.bars == "for-now" and trigger.is_permanent and not can_confirm:
            acted = replace(acted, bars="for-good")
        self._fired[tries] += not sequel.token
        self._first_met.setdefault(call.operation, number)
        return Firing(armed.fault, armed.effect_name, acted, spent=None if sequel.token else tries)

    def _chance(self, draw: str) -> float:
        return int.from_bytes(hashlib.sha256(f"{self._seed} {draw}".encode()).digest()[:6]) / 2**48
