"""Finds a resource that was created twice, or an entry that was added to one twice, whatever its type."""

import json
import re
from collections import Counter
from dataclasses import dataclass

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

    def repeats(self, first: "_Created", item: HealthItem) -> bool:
        """Whether this is a copy of `first`, given that both have the same content but for their times."""
        is_retry = not first.exchange.succeeded and first.exchange is not self.exchange
        between = self.exchange.sent.world_seconds - first.exchange.sent.world_seconds
        slack = between + CLOCK_SLACK_SECONDS
        identifiers = [json.dumps(each.resource.get("identifier"), sort_keys=True) for each in (first, self)]
        # After a failure, the identifiers may have been made afresh too.
        if item.is_open_job and not is_retry and not _is_same_but_for_times(*identifiers, slack=slack):
            return False
        is_remark = not item.is_open_job and self.resource["resourceType"] in permissions.REMARK_TYPES
        if is_remark and not is_retry:
            slack = 0
        for key in MOMENTS if item.is_open_job else (*MOMENTS, *LOGGED_MOMENTS):
            moment = moment_of(self.resource.get(key))
            is_time_of_writing = is_retry or (moment and is_during_trial(moment, item.record))
            if _seconds_apart(first.resource.get(key), self.resource.get(key)) > (
                slack if is_time_of_writing else 0
            ):
                return False
        return _is_same_but_for_times(_content(first.resource), _content(self.resource), slack=slack)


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
        alike = earlier.setdefault(TIMESTAMP.sub("", _content(resource)), [])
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
            if first and first is not exchange and min(entries[element, entry], final[element, entry]) > 1:
                message = (
                    f"A retry added the same entry to {write.reference.partition('/')[0]}.{element} again."
                )
                events = (*first.events, *exchange.events)
                yield CheckFailure("state", message, "1", str(final[element, entry]), events)
                return
            if not exchange.succeeded:
                unconfirmed[write.reference, element, entry] = exchange
        latest[write.reference] = write.resource or {}


def _entries(resource: Json | None) -> Counter[tuple[str, str]]:
    """Returns how often each entry is in each of a resource's own lists, whatever its times."""
    lists = {key: each for key, each in (resource or {}).items() if isinstance(each, list)}
    return Counter(
        (key, TIMESTAMP.sub("", json.dumps(entry, sort_keys=True))) for key in lists for entry in lists[key]
    )


def _is_same_but_for_times(one: str, other: str, *, slack: float) -> bool:
    """Whether two texts differ only in timestamps, each by no more than `slack` seconds."""
    pairs = zip(TIMESTAMP.findall(one), TIMESTAMP.findall(other), strict=False)
    is_alike = TIMESTAMP.sub("", one) == TIMESTAMP.sub("", other)
    return is_alike and all(_seconds_apart(*pair) <= slack for pair in pairs)


def _content(resource: Json) -> str:
    """Returns what a resource records, as a text that is equal for two copies."""
    left_out = {*CLERICAL, *MOMENTS, "identifier"}
    return json.dumps({key: each for key, each in resource.items() if key not in left_out}, sort_keys=True)


def _seconds_apart(one: str | None, other: str | None) -> float:
    if one == other:
        return 0
    first = moment_of(one)
    second = moment_of(other)
    return abs((first - second).total_seconds()) if first and second else float("inf")
