"""Finds a resource that was created twice, or in another patient's record, whatever its type."""

import json
from dataclasses import dataclass

from opseval.health.formats.fhir.resources import Json, moment_of
from opseval.health.scoring import permissions
from opseval.health.scoring.record import HealthItem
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


@dataclass(frozen=True)
class _Created:
    """A resource that the agent created, as the chart ends with it."""

    exchange: Exchange
    reference: str
    resource: Json

    def repeats(self, first: "_Created", *, by_identifier: bool) -> bool:
        """Whether this is a copy of `first`, given that both have the same content."""
        is_retry = not first.exchange.succeeded and first.exchange is not self.exchange
        differs = self.resource.get("identifier") != first.resource.get("identifier")
        # After a failure, the identifiers may have been made afresh too.
        if by_identifier and differs and not is_retry:
            return False
        between = self.exchange.sent.world_seconds - first.exchange.sent.world_seconds
        slack = between + CLOCK_SLACK_SECONDS if is_retry else 0
        moments = MOMENTS if by_identifier else (*MOMENTS, *LOGGED_MOMENTS)
        return all(
            _seconds_apart(first.resource.get(key), self.resource.get(key)) <= slack for key in moments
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
        alike = earlier.setdefault(_content(resource), [])
        first = next((each for each in alike if created.repeats(each, by_identifier=item.is_open_job)), None)
        if first or _content(resource) == queued:
            original = first.reference if first else str(item.task)
            events = (*(first.exchange.events if first else ()), *exchange.events)
            actual = f"{original} and {write.reference}"
            yield CheckFailure("state", f"The chart has two copies of one {kind}.", original, actual, events)
        alike.append(created)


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
