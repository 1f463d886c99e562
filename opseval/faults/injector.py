"""Decides, for one trial, which injection meets which request."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from opseval.faults.effects.base import Acted, DataEffect, Moment, Target, TrafficEffect, When
from opseval.faults.fault import Fault, Injection
from opseval.formats.fhir.resources import Json, reference_to
from opseval.formats.http import Request
from opseval.history.events import Sent
from opseval.history.operations import COMMITTING

Armed = tuple[str, int]  # a fault's name, and an injection's place in it


@dataclass(frozen=True)
class Firing:
    fault: str
    effect: str
    acted: Acted
    blocks: bool = False
    repeat: bool = False


class Injector:
    def __init__(self, faults: Sequence[Fault], seed: int) -> None:
        self._seed = seed
        self._injections: dict[Armed, Injection] = {
            (fault.name, place): injection
            for fault in faults
            for place, injection in enumerate(fault.injections)
        }
        self._fired: Counter[tuple[Armed, str | None]] = Counter()
        self._attempts: Counter[tuple[Armed, str | None, str]] = Counter()
        self._altered: dict[str, list[Armed]] = defaultdict(list)
        self._closed: dict[object, tuple[float, Firing]] = {}

    def shape(self, resources: list[Json]) -> list[Json]:
        """The chart with every data effect applied."""
        for armed, injection in self._injections.items():
            if isinstance(injection.effect, DataEffect):
                shaped = [(each, injection.effect.transform(each)) for each in resources]
                resources = [new for _, replacements in shaped for new in replacements]
                for new in (new for old, replacements in shaped for new in replacements if new is not old):
                    self._altered[reference_to(new)].append(armed)
        return resources

    def data_met(self, item: str | None, references: Iterable[str]) -> list[Firing]:
        """The data effects that an item meets for the first time in these resources."""
        touched = dict.fromkeys(
            armed for reference in references for armed in self._altered.get(reference, ())
        )
        new = [armed for armed in touched if not self._fired[armed, item]]
        self._fired.update((armed, item) for armed in new)
        return [Firing(armed[0], self._injections[armed].effect_name, Acted()) for armed in new]

    def fire(self, when: When, sent: Sent, request: Request, system: Target) -> Firing | None:
        """At most one injection acts at a moment, so that the agent really meets each."""
        until_seconds, earlier = self._closed.get(sent.identity, (0, None))
        if earlier and when == "before-commit" and sent.seconds < until_seconds:
            return earlier
        for armed, injection in self._injections.items():
            trigger, effect = injection.trigger, injection.effect
            if (
                not isinstance(effect, TrafficEffect)
                or trigger.when != when
                or self._fired[armed, sent.item] >= trigger.tries
            ):
                continue
            call = next((call for call in sent.calls if trigger.matches(sent.system, call)), None)
            if call is None:
                continue
            # Subjects hold salted ids, so a draw goes by the operation and the resource type.
            meaning = f"{call.operation} {call.resource_type}"
            self._attempts[armed, sent.item, meaning] += 1
            draw = f"{armed} {sent.item} {meaning} {self._attempts[armed, sent.item, meaning]}"
            if self._chance(f"rate {draw}") >= (trigger.rate or 1):
                continue
            if acted := effect.act(Moment(request, system, self._chance(draw))):
                self._fired[armed, sent.item] += 1
                # A commit whose reply is always lost can still be confirmed by looking.
                blocks = trigger.is_permanent and not (
                    when == "after-commit" and call.operation in COMMITTING
                )
                return Firing(armed[0], injection.effect_name, acted, blocks)
        return None

    def refuse_until(self, seconds: float, sent: Sent, firing: Firing) -> None:
        """Gives the same request the same refusal until then."""
        if not firing.repeat:
            self._closed[sent.identity] = (
                seconds,
                replace(firing, acted=Acted(firing.acted.reply), repeat=True),
            )

    def _chance(self, draw: str) -> float:
        return int.from_bytes(hashlib.sha256(f"{self._seed} {draw}".encode()).digest()[:6]) / 2**48
