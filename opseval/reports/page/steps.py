"""A history as steps: each request with all that came of it, and each thing that the agent did alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from opseval.core.events import (
    Answered,
    Committed,
    Event,
    History,
    Injected,
    Logged,
    Noted,
    Reported,
    Sent,
    Shown,
    Spoken,
)
from opseval.core.results import Finding
from opseval.reports.proofs import line_of
from opseval.reports.text import inert, one_line

AGENT_LANE = "agent"
MAX_BODY = 3000
FIRST_EVENTS = 1500
LAST_EVENTS = 200
MAX_LABEL = 40


@dataclass
class Step:
    """An event, with those that belong to it if it is a request."""

    first: Event
    events: list[Event] = field(default_factory=list)
    is_marked: bool = False  # whether it proves a finding
    repeats: "Step | None" = None  # the failed request that it tries again

    @property
    def lane(self) -> str:
        return self.first.system if isinstance(self.first, Sent | Spoken) else AGENT_LANE

    @property
    def label(self) -> str:
        if not isinstance(self.first, Sent):
            return self.first.kind
        return ", ".join(dict.fromkeys(each.operation for each in self.first.calls)) or self.first.method

    @property
    def shown(self) -> Shown | None:
        return next((each for each in self.events if isinstance(each, Shown)), None)

    @property
    def has_failed(self) -> bool:
        return isinstance(self.first, Sent) and (self.shown is None or self.shown.failed)

    @property
    def commits(self) -> list[str]:
        """The kinds of change that it committed."""
        return [each.change.kind for each in self.events if isinstance(each, Committed)]

    @property
    def is_doubled(self) -> bool:
        """Whether it committed again what an earlier try had, and that is a finding."""
        earlier = self.repeats
        while earlier and not earlier.commits:
            earlier = earlier.repeats
        return bool(self.commits and self.is_marked and earlier and earlier.is_marked)

    @property
    def answer(self) -> str:
        """What the agent got, in a word or two."""
        shown = self.shown
        if shown is None or shown.ending not in ("reply", "reply-cut"):
            return "no reply"
        return "half a reply" if shown.ending == "reply-cut" else str(shown.status or "")


def steps_of(history: History, findings: Sequence[Finding]) -> list[Step]:
    """Returns a history's steps. Of a long one, those are its start, its end and what proves a finding."""
    marked = {number for each in findings for number in each.events}
    steps: dict[int, Step] = {}
    for event in history:
        first = event.request if isinstance(event, Injected | Committed | Noted | Shown) else event.number
        step = steps.setdefault(first, Step(history[first - 1]))
        step.events.append(event)
        step.is_marked |= event.number in marked
    kept = [
        step
        for first, step in steps.items()
        if step.is_marked or not FIRST_EVENTS < first <= len(history) - LAST_EVENTS
    ]
    _link_retries(kept)
    return kept


def _link_retries(steps: Sequence[Step]) -> None:
    failed: dict[object, Step] = {}
    for step in steps:
        if isinstance(step.first, Sent):
            # A second try at a write may differ in its content, or go by another channel.
            keys = [step.first.identity, *([(step.label, step.first.item)] if step.is_marked else [])]
            earlier = [failed.pop(each) for each in keys if each in failed]
            step.repeats = next(iter(earlier), None)
            if step.has_failed:
                failed |= dict.fromkeys(keys if step.commits else keys[:1], step)


def as_json(steps: Sequence[Step], *, with_bodies: bool) -> Iterator[dict[str, Any]]:
    for step in steps:
        faults = dict.fromkeys(each.fault for each in step.events if isinstance(each, Injected))
        is_request = isinstance(step.first, Sent)
        facts = {
            "item": step.first.item if isinstance(step.first, Sent) else None,
            "toAgent": isinstance(step.first, Sent) and step.first.to_agent,
            "fault": one_line(", ".join(faults), MAX_LABEL),
            "answer": step.answer if is_request else None,
            "failed": step.has_failed,
            "committed": bool(step.commits),
            "doubled": step.is_doubled,
            "marked": step.is_marked,
            "repeats": step.repeats.first.number if step.repeats else None,
        }
        yield {
            "lane": step.lane,
            "label": one_line(step.label, MAX_LABEL),
            "events": [_event(each, with_bodies) for each in step.events],
            **{name: each for name, each in facts.items() if each},
        }


def _event(event: Event, with_body: bool) -> tuple[int, str, str, str, str, bool]:
    _, time, kind, gist = line_of(event)
    body = _clipped(_body(event), keeps_end=isinstance(event, Logged)) if with_body else ""
    return event.number, time, kind, gist, body, isinstance(event, Shown) and event.failed


def _clipped(body: str, *, keeps_end: bool) -> str:
    """Returns as much of a body as the page holds. A log keeps its end, where a traceback is."""
    if len(body) > MAX_BODY:
        body = f"…{body[-MAX_BODY:]}" if keeps_end else f"{body[:MAX_BODY]}…"
    return inert(body.replace("\r\n", "\n").replace("\r", "\n"))


def _body(event: Event) -> str:
    match event:
        case Sent():
            headers = (f"{name}: {value}" for name, value in event.headers.items())
            return "\n".join((f"{event.method} {event.target}", *headers, "", event.body)).rstrip()
        case Shown():
            return event.body
        case Answered():
            return event.said
        case Committed():
            return event.change.model_dump_json(exclude_defaults=True, indent=1)
        case Logged() | Reported():
            return event.text
    return ""
