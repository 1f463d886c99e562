"""What a model answered in one trial, from which it can answer that trial again."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from opseval.core.errors import Inconclusive
from opseval.core.events import Answered, History, Sent
from opseval.core.model_system import ModelCall
from opseval.proxy.model.parts import comparable

CHARACTERS_SHOWN = 60


@dataclass(frozen=True)
class Recording:
    """A stored trial's history, and the salt that gives a new trial the same ids."""

    salt: str
    history: History


class Playback:
    """Answers each request as the same one was answered in a recording."""

    def __init__(self, recording: Recording) -> None:
        self._calls: list[ModelCall] = []
        self._parts: dict[str, Any] = {}  # by digest
        self._answers: dict[str, list[Answered]] = defaultdict(list)  # by the call's subject
        self._uses: Counter[str] = Counter()
        for event in recording.history:
            if isinstance(event, Answered) and event.body is not None:
                self._answers[event.asked].append(event)
            for call in event.calls if isinstance(event, Sent) else ():
                if isinstance(call, ModelCall) and isinstance(event, Sent):
                    self._calls.append(call)
                    kept = json.loads(event.body or "{}")
                    self._parts |= {digest: kept[place] for place, digest in call.parts if place in kept}

    def answer(self, call: ModelCall, parts: Mapping[str, Any]) -> Answered:
        """Returns the recorded answer. Raises Inconclusive, which says where, if the request is a new one.

        `parts` are the request's, with labels in place of its secrets.
        """
        answers = self._answers.get(call.subject)
        if not answers:
            number = self._uses.total() + 1
            raise Inconclusive(
                f"request {number} to the model is not in the recording: {self._difference(call, parts)}"
            )
        self._uses[call.subject] += 1
        return answers[min(self._uses[call.subject], len(answers)) - 1]

    def _difference(self, call: ModelCall, parts: Mapping[str, Any]) -> str:
        """Returns how a request differs from the recorded one that is most like it."""

        def likeness(other: ModelCall) -> tuple[int, bool, int]:
            shared = set(other.parts).intersection(call.parts)
            return len(shared), not self._uses[other.subject], -len(other.parts)

        nearest = max(self._calls, key=likeness)
        now = dict(call.parts)
        then = dict(nearest.parts)
        for place in (each for each in now | then if now.get(each) != then.get(each)):
            if place not in then or place not in now:
                return f"it {'has' if place in now else 'lacks'} {place}, unlike the nearest recorded one"
            was, is_now = (
                comparable(json.dumps(each, ensure_ascii=False))
                for each in (self._parts.get(then[place]), parts[place])
            )
            differing = (at for at, pair in enumerate(zip(was, is_now, strict=False)) if pair[0] != pair[1])
            start = max(0, next(differing, 0) - CHARACTERS_SHOWN // 3)
            shown = slice(start, start + CHARACTERS_SHOWN)
            return f"{place} was `{was[shown]}`, and is now `{is_now[shown]}`"
        return "the provider's answer to it was not kept"
