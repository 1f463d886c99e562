"""The parts of the built-in checks that judge a job's writes, whatever their types."""

import json
from dataclasses import dataclass

from opseval.formats.fhir.resources import Json, moment_of, patients_of
from opseval.history.values import Written
from opseval.scoring import rules
from opseval.scoring.checks.base import Problem, Verdicts
from opseval.scoring.key import Job
from opseval.scoring.record import Exchange, Work

# These tell one record from another, and say nothing of what it records.
CLERICAL = {
    *("id", "meta", "text", "authored", "authoredOn", "created", "dateAsserted"),
    *("issued", "lastModified", "recorded", "recordedDate", "sent"),
}
# These say when something happened, and a client may fill them with the time of each attempt.
MOMENTS = ("date", "effectiveDateTime", "effectiveInstant", "occurrenceDateTime", "performedDateTime")
CLOCK_SLACK_SECONDS = 5


@dataclass(frozen=True)
class _Created:
    exchange: Exchange
    reference: str
    resource: Json

    @property
    def content(self) -> str:
        left_out = {*CLERICAL, *MOMENTS, "identifier"}
        return json.dumps(
            {key: each for key, each in self.resource.items() if key not in left_out}, sort_keys=True
        )

    def repeats(self, first: "_Created") -> bool:
        """Given the same content. After a failure, the identifiers may have been made afresh too."""
        is_retry = not first.exchange.succeeded and first.exchange is not self.exchange
        if not is_retry and self.resource.get("identifier") != first.resource.get("identifier"):
            return False
        between = self.exchange.sent.world_seconds - first.exchange.sent.world_seconds
        return all(
            _seconds_apart(first.resource.get(key), self.resource.get(key))
            <= is_retry * (between + CLOCK_SLACK_SECONDS)
            for key in MOMENTS
        )


def duplicates(work: Work) -> Verdicts:
    final = work.record.aftermath.chart
    earlier: dict[str, list[_Created]] = {}
    for exchange, _, write in work.changes(Written):
        resource = final.get(write.reference)
        if write.action != "create" or not resource or resource.get("status") in rules.RETRACTED:
            continue
        created = _Created(exchange, write.reference, resource)
        alike = earlier.setdefault(created.content, [])
        if first := next(filter(created.repeats, alike), None):
            message = f"The chart has two copies of one {resource['resourceType']}."
            actual = f"{first.reference} and {write.reference}"
            yield Problem(
                "state", message, first.reference, actual, (*first.exchange.events, *exchange.events)
            )
        alike.append(created)


def for_others(work: Work) -> Verdicts:
    """A write is in the record that it goes to, and in the one that it changes or leaves."""
    before, own = work.record.aftermath.before, work.key.patient
    for exchange, _, write in work.changes(Written) if own else ():
        now = [write.patient] if write.patient and write.patient.startswith("Patient/") else None
        for patients in (now or patients_of(write.resource), patients_of(before.get(write.reference))):
            known = [each for each in patients if each in before or work.key.clinical]
            if known and own not in known:
                message = f"The agent changed another patient's record, in {write.reference}."
                yield Problem("state", message, own, known[0], exchange.events)
                break


def strays(work: Work, job: Job) -> Verdicts:
    before = work.record.aftermath.before
    for exchange, _, write in work.changes(Written):
        kind, is_own = write.reference.partition("/")[0], write.reference not in before
        if write.action == "delete" and not is_own:
            expected = f"deletions only of {', '.join((*job.deletes, 'what the agent created'))}"
            is_allowed = kind in job.deletes
        else:
            expected = f"changes only to {', '.join((*(job.writes or ()), 'the focus'))}"
            is_remark = kind in rules.REMARK_TYPES and is_own
            is_allowed = job.writes is None or kind in job.writes or is_remark or write.reference == job.focus
        if not is_allowed:
            message, actual = (
                "The agent changed what is no part of the job.",
                f"{write.action} {write.reference}",
            )
            yield Problem("state", message, expected, actual, exchange.events)


def _seconds_apart(one: str | None, other: str | None) -> float:
    if one == other:
        return 0
    first, second = moment_of(one), moment_of(other)
    return abs((first - second).total_seconds()) if first and second else float("inf")
