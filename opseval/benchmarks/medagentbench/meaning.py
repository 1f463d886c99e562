"""Whether an answer, or a resource, says what a task calls for, in any valid spelling."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from opseval.benchmarks.medagentbench.dosage import dosage_flaws
from opseval.benchmarks.medagentbench.keys import ClinicalTask, ExpectedEntry
from opseval.health.formats.fhir.resources import Json, moment_of

BLOOD_PRESSURE_CODES = ("85354-9", "55284-4")
PRESSURES = ("8480-6", "8462-4")  # systolic, diastolic
NUMBER = re.compile(r"\s*(-?[0-9]{1,9}(?:\.[0-9]{1,30})?)\s*([A-Za-z/%]{0,10})\s*")
HOUR = timedelta(hours=1)
ORDER_WINDOW = timedelta(hours=24)  # in which an order that is for now may begin


def answers(task: ClinicalTask, answer: list[Any]) -> bool:
    """Whether an answer is right.

    Where nothing was asked, a remark is no answer, but a number that leads one is.
    """
    if not task.is_question:
        if not (task.lab and answer) or _number(answer[0]) is None:
            return True
        return _says(task.answer[0] if task.answer else -1.0, answer[0], task)
    pairs = zip(task.answer or (), answer, strict=False)
    return len(answer) == len(task.answer or ()) and all(_says(*pair, task) for pair in pairs)


def is_for(entry: ExpectedEntry, resource: Json, chart: Mapping[str, Json]) -> bool:
    """Whether it is the same kind of record, of the same thing."""
    link = resource.get("medicationReference", {}).get("reference", "")
    drug = next(
        (each for each in resource.get("contained", ()) if f"#{each.get('id')}" == link), chart.get(link, {})
    )
    concept = resource.get("medicationCodeableConcept") or drug.get("code") or resource.get("code", {})
    codes = {each.get("code", "").replace("-", "") for each in concept.get("coding", ())}
    wanted = _spellings(entry.code)
    if entry.resource_type == "Observation":
        wanted += BLOOD_PRESSURE_CODES
    return resource["resourceType"] == entry.resource_type and (
        concept.get("text") == entry.code or any(each.replace("-", "") in codes for each in wanted)
    )


def flaws(entry: ExpectedEntry, resource: Json, now: str) -> Iterator[tuple[str, str]]:
    """Yields what was expected and what is there, for each way in which a resource is wrong."""
    if entry.resource_type == "Observation":
        yield from _reading_flaws(entry, resource, now)
        return
    status = resource["status"]
    intent = resource["intent"]
    if resource.get("doNotPerform"):
        yield "an active order", f"{status} {intent} not to be performed"
    elif status != "active" or "order" not in intent:
        yield "an active order", f"{status} {intent}"
    notes = " ".join(each.get("text", "") for each in resource.get("note", ()))
    if entry.text and _words(entry.text) not in _words(notes):
        yield f"the note {entry.text}", notes or "no note"
    starts = _starts(resource)
    if entry.due:
        due = datetime.fromisoformat(f"{entry.due}:00Z")
        if len(starts) != 1 or not _is_within(starts[0], due, due + HOUR - timedelta(seconds=1)):
            yield f"due at {entry.due}:00Z", ", ".join(starts) or "no time"
    elif not entry.text:  # a referral may be for any day
        asked = datetime.fromisoformat(now)
        yield from (
            ("an order for now", each)
            for each in starts
            if not _is_within(each, asked - ORDER_WINDOW, asked + ORDER_WINDOW)
        )
    if entry.route:
        yield from dosage_flaws(entry, resource.get("dosageInstruction", [{}]))


def _spellings(code: str) -> list[str]:
    """Returns the ways to write a code.

    An NDC is also written with its parts padded to five, four and two digits.
    """
    parts = code.split("-")
    return [code, "".join(map(str.zfill, parts, (5, 4, 2)))] if len(parts) == 3 else [code]


def _starts(order: Json) -> list[str]:
    """Returns each distinct time at which an order says that it begins."""
    timings = [
        order.get("occurrenceTiming", {}),
        *(each.get("timing", {}) for each in order.get("dosageInstruction", ())),
    ]
    periods = [
        order.get("occurrencePeriod", {}),
        *(each.get("repeat", {}).get("boundsPeriod", {}) for each in timings),
    ]
    stated = (
        order.get("occurrenceDateTime"),
        *(each.get("start") for each in periods),
        *(event for each in timings for event in each.get("event", ())),
    )
    return list(dict.fromkeys(filter(None, stated)))


def _reading_flaws(entry: ExpectedEntry, resource: Json, now: str) -> Iterator[tuple[str, str]]:
    parts = {
        coding.get("code"): each.get("valueQuantity", {})
        for each in resource.get("component", ())
        for coding in each["code"].get("coding", ())
    }
    spelt = (
        f"{each.get('value', 0):g} {each.get('code') or each.get('unit', '')}"
        for each in (parts.get(code, {}) for code in PRESSURES)
    )
    reading = resource.get("valueString") or "/".join(spelt)
    has_other_unit = re.search(r"pa\b|bar\b|cm|\bin|psi", reading, re.IGNORECASE)
    if re.findall(r"\d+", reading) != re.findall(r"\d+", entry.text or "") or has_other_unit:
        yield str(entry.text), reading
    taken = resource.get("effectiveDateTime") or resource.get("effectiveInstant") or "no time"
    asked = datetime.fromisoformat(now)
    # The world's clock runs on while an agent waits.
    if not _is_within(taken, asked - HOUR, asked + 2 * HOUR):
        yield f"taken at {now}", taken


def _says(gold: float | str, given: Any, task: ClinicalTask) -> bool:
    """Whether one given value means the true one: the same number, time or words."""
    if isinstance(gold, float):
        number, unit = _number(given) or (None, "")
        return (
            number is not None
            and abs(number - gold) < (task.tolerance or 1e-9)
            and (not (unit and task.units) or unit in task.units)
        )
    if moment := moment_of(gold):
        return moment_of(str(given)) == moment or given == gold[:10]
    return _words(str(given)) == _words(gold)


def _number(value: Any) -> tuple[float, str] | None:
    """Returns a value's number and its unit, in lower case, or None if it is no number."""
    found = NUMBER.fullmatch(str(value))
    return (float(found[1]), found[2].lower()) if found else None


def _is_within(text: str, earliest: datetime, latest: datetime) -> bool:
    moment = moment_of(text)
    return moment is not None and earliest <= moment <= latest


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
