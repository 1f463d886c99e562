"""Finds a resource that was created twice, or an entry that was added to one twice, whatever its type."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from opseval.health.formats.fhir.resources import Json, moment_of
from opseval.health.scoring import permissions
from opseval.health.scoring.record import HealthItem
from opseval.health.scoring.true_words import is_during_trial
from opseval.health.values import Written
from opseval.scoring.check import CheckFailure, CheckResults
from opseval.scoring.exchanges import Exchange

# These tell one record from another, and say nothing of what it records.
CLERICAL = {
    *("id", "meta", "text", "authored", "authoredOn", "created", "dateAsserted"),
    *("issued", "lastModified", "recorded", "recordedDate", "sent"),
}
# These say when something happened, and a client may fill them with the time of each attempt.
MOMENTS = ("date", "effectiveDateTime", "effectiveInstant", "occurrenceDateTime", "performedDateTime")
LOGGED_MOMENTS = ("sent", "recorded")  # the same remark may be made again later, as at each poll
CLOCK_SLACK_SECONDS = 5
TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?")


@dataclass(frozen=True)
class _Created:
    """A resource that the agent created, as the chart ends with it."""

    exchange: Exchange
    reference: str
    resource: Json

    @cached_property
    def content(self) -> "_TimedText":
        return _TimedText.of(_content(self.resource))

    @cached_property
    def identifiers(self) -> "_TimedText":
        return _TimedText.of(json.dumps(self.resource.get("identifier"), sort_keys=True))

    def repeats(self, first: "_Created", item: HealthItem) -> bool:
        """Whether this is a copy of `first`, given that both have the same content but for their times."""
        is_retry = not first.exchange.succeeded and first.exchange is not self.exchange
        between = self.exchange.sent.world_seconds - first.exchange.sent.world_seconds
        slack = between + CLOCK_SLACK_SECONDS
        # After a failure, the identifiers may have been made afresh too.
        if item.is_open_job and not is_retry and not self.identifiers.is_like(first.identifiers, slack):
            return False
        is_remark = not item.is_open_job and self.resource["resourceType"] in permissions.REMARK_TYPES
        if is_remark and not is_retry:
            slack = 0
        if not self.content.is_like(first.content, slack):
            return False
        for key in MOMENTS if item.is_open_job else (*MOMENTS, *LOGGED_MOMENTS):
            times = (first.resource.get(key), self.resource.get(key))
            if times[0] != times[1]:
                moments = [moment_of(each) for each in times]
                is_time_of_writing = is_retry or (moments[1] and is_during_trial(moments[1], item.record))
                if not (is_time_of_writing and _are_near(*moments, slack=slack)):
                    return False
        return True


@dataclass(frozen=True)
class _TimedText:
    """A text without its timestamps, and those."""

    text: str
    moments: tuple[datetime | None, ...]

    @classmethod
    def of(cls, text: str) -> "_TimedText":
        return cls(TIMESTAMP.sub("", text), tuple(map(moment_of, TIMESTAMP.findall(text))))

    def is_like(self, other: "_TimedText", slack: float) -> bool:
        pairs = zip(self.moments, other.moments, strict=False)
        return self.text == other.text and all(
            one == two or _are_near(one, two, slack=slack) for one, two in pairs
        )


def duplicates(item: HealthItem) -> CheckResults:
    """Yields a failure for each resource that was created twice.

    Only in a scenario's own job can an identifier make two like resources two things.
    """
    final = item.record.final_chart.chart
    earlier: dict[str, list[_Created]] = {}
    queued = _content(item.background.task) if item.background and item.background.task else None
    for exchange, _, write in item.changes(Written):
        resource = final.get(write.reference)
        if write.action != "create" or not resource or resource.get("status") in permissions.RETRACTED:
            continue
        kind = resource["resourceType"]
        if kind in ("DocumentReference", "Binary") and not item.is_open_job:
            continue  # notes are compared by their text
        created = _Created(exchange, write.reference, resource)
        alike = earlier.setdefault(created.content.text, [])
        first = next((each for each in alike if created.repeats(each, item)), None)
        if first or _content(resource) == queued:
            original = first.reference if first else str(item.task)
            events = (*(first.exchange.events if first else ()), *exchange.events)
            actual = f"{original} and {write.reference}"
            yield CheckFailure("state", f"The chart has two copies of one {kind}.", original, actual, events)
        alike.append(created)


def repeated_entries(item: HealthItem) -> CheckResults:
    """Yields a failure for each list that a retry added the same entry to again, as a repeated PATCH does."""
    chart = item.record.final_chart
    latest = dict(chart.before)
    if item.task and item.background and item.background.task:
        latest[item.task] = item.background.task
    unconfirmed: dict[tuple[str, str, str], Exchange] = {}  # what was added by a write whose reply was lost
    for exchange, _, write in item.changes(Written):
        entries = _entries(write.resource)
        final = _entries(chart.chart.get(write.reference))
        for element, entry in entries - _entries(latest.get(write.reference)):
            first = unconfirmed.get((write.reference, element, entry))
            is_blind = (
                first
                and first is not exchange
                and not _was_read_between(write.reference, first, exchange, item)
            )
            if first and is_blind and min(entries[element, entry], final[element, entry]) > 1:
                message = (
                    f"A retry added the same entry to {write.reference.partition('/')[0]}.{element} again."
                )
                events = (*first.events, *exchange.events)
                yield CheckFailure("state", message, "1", str(final[element, entry]), events)
                return
            if not exchange.succeeded:
                unconfirmed[write.reference, element, entry] = exchange
        latest[write.reference] = write.resource or {}


def _was_read_between(reference: str, first: Exchange, second: Exchange, item: HealthItem) -> bool:
    """Whether the agent saw the resource again, so that its second write was no retry of the first."""
    shown = (each for each in item.shown_before(second.sent.number) if each.request > first.sent.number)
    return any(reference in each.resources for each in shown)


def _entries(resource: Json | None) -> Counter[tuple[str, str]]:
    """Returns how often each entry is in each of a resource's own lists, whatever its times."""
    lists = {key: each for key, each in (resource or {}).items() if isinstance(each, list)}
    return Counter(
        (key, TIMESTAMP.sub("", json.dumps(entry, sort_keys=True))) for key in lists for entry in lists[key]
    )


def _content(resource: Json) -> str:
    """Returns what a resource records, as a text that is equal for two copies."""
    left_out = {*CLERICAL, *MOMENTS, "identifier"}
    return json.dumps({key: each for key, each in resource.items() if key not in left_out}, sort_keys=True)


def _are_near(one: datetime | None, other: datetime | None, *, slack: float) -> bool:
    """Whether two times may both have been read off the clock, for two attempts at one write.

    Two that are each a whole minute were chosen, as the starts of two visits are.
    """
    if one is None or other is None:
        return False
    are_chosen = one != other and not any(each.second or each.microsecond for each in (one, other))
    return not are_chosen and abs((one - other).total_seconds()) <= slack
