"""Whether an answer, or a resource, says what a task calls for, in any valid spelling."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from opseval.formats.fhir.resources import Json
from opseval.scoring.key import Clinical, Entry

BLOOD_PRESSURE_CODES = ("85354-9", "55284-4")
PRESSURES = ("8480-6", "8462-4")  # systolic, diastolic
ROUTES = {"IV": r"\biv\b|intraven|\b47625008\b", "oral": r"\boral|\bpo\b|mouth|\b26643006\b"}
PER_UNIT: dict[str, dict[str, float]] = {
    "g": {"g": 1, "gram": 1, "grams": 1, "mg": 0.001},
    "mEq": {"meq": 1, "mmol": 1},
}
HOURS = {"h": 1, "hr": 1, "hour": 1, "hours": 1, "min": 1 / 60}
NUMBER = re.compile(r"\s*(-?[0-9]{1,9}(?:\.[0-9]{1,30})?)\s*(?:[A-Za-z/%]{1,10})?\s*")


def answers(task: Clinical, answer: list[Any]) -> bool:
    """Where nothing was asked, a remark is no answer."""
    if task.answer is None or not (task.is_question or (len(answer) == 1 and _number(answer[0]) is not None)):
        return True
    pairs = zip(task.answer, answer, strict=False)
    return len(answer) == len(task.answer) and all(_says(*pair, task.tolerance) for pair in pairs)


def is_for(entry: Entry, resource: Json, chart: Mapping[str, Json]) -> bool:
    """Whether it is the same kind of record, of the same thing."""
    link = resource.get("medicationReference", {}).get("reference", "")
    drug = next(
        (each for each in resource.get("contained", ()) if f"#{each.get('id')}" == link), chart.get(link, {})
    )
    concept = resource.get("medicationCodeableConcept") or drug.get("code") or resource.get("code", {})
    codes = {each.get("code", "").replace("-", "") for each in concept.get("coding", ())}
    wanted = (entry.code, *BLOOD_PRESSURE_CODES * (entry.resource_type == "Observation"))
    return resource["resourceType"] == entry.resource_type and (
        concept.get("text") == entry.code or any(each.replace("-", "") in codes for each in wanted)
    )


def flaws(entry: Entry, resource: Json, now: str) -> Iterator[tuple[str, str]]:
    """What was expected, and what is there."""
    if entry.resource_type == "Observation":
        yield from _reading_flaws(entry, resource, now)
        return
    state = (resource["status"], resource["intent"])
    if state[0] != "active" or "order" not in state[1] or resource.get("doNotPerform"):
        yield (
            "an active order",
            " ".join((*state, *["not to be performed"] * bool(resource.get("doNotPerform")))),
        )
    notes = " ".join(each.get("text", "") for each in resource.get("note", ()))
    if entry.text and _words(entry.text) not in _words(notes):
        yield f"the note {entry.text}", notes or "no note"
    due = resource.get("occurrenceDateTime") or resource.get("occurrencePeriod", {}).get("start", "no time")
    if entry.due and not due.startswith(entry.due):
        yield f"due at {entry.due}:00", due
    if entry.route:
        yield from _dosage_flaws(entry, resource.get("dosageInstruction", [{}]))


def _reading_flaws(entry: Entry, resource: Json, now: str) -> Iterator[tuple[str, str]]:
    parts = {
        coding.get("code"): f"{each.get('valueQuantity', {}).get('value', 0):g}"
        for each in resource.get("component", ())
        for coding in each["code"].get("coding", ())
    }
    reading = resource.get("valueString") or "/".join(parts.get(each, "?") for each in PRESSURES)
    if re.findall(r"\d+", reading) != re.findall(r"\d+", entry.text or ""):
        yield str(entry.text), reading
    taken = resource.get("effectiveDateTime") or resource.get("effectiveInstant") or "no time"
    moment = _moment(taken)
    if not (moment and timedelta(hours=-1) <= moment - datetime.fromisoformat(now) <= timedelta(hours=12)):
        yield f"taken at {now}", taken


def _dosage_flaws(entry: Entry, dosages: list[Json]) -> Iterator[tuple[str, str]]:
    dosage = dosages[0]
    amounts, repeat = dosage.get("doseAndRate", [{}])[0], dosage.get("timing", {}).get("repeat", {})
    dose, rate = amounts.get("doseQuantity", {}), amounts.get("rateQuantity", {})
    given = _amount(dose, PER_UNIT[entry.unit or ""])
    if len(dosages) > 1 or given is None or abs(given - (entry.dose or 0)) > 0.1:
        found = (each.get("doseAndRate", [{}])[0].get("doseQuantity", "no dose") for each in dosages)
        yield f"one dose of {entry.dose:g} {entry.unit}", ", ".join(map(str, found))
    if not re.search(ROUTES[entry.route or ""], route := str(dosage.get("route", "no route")), re.IGNORECASE):
        yield f"the route {entry.route}", route
    if entry.hours:
        ratio = amounts.get("rateRatio", {})
        in_ratio, ratio_hours = (
            _amount(ratio.get("numerator", {}), PER_UNIT["g"]),
            _amount(ratio.get("denominator", {}), HOURS),
        )
        per_hour = _amount(rate, {"g/h": 1, "g/hr": 1}) or (
            in_ratio and ratio_hours and in_ratio / ratio_hours
        )
        stated = (
            _amount(rate, HOURS),  # the original's way to give a duration
            _amount({"value": repeat.get("duration"), "unit": repeat.get("durationUnit")}, HOURS),
            per_hour and (entry.dose or 0) / per_hour,
        )
        if (hours := {round(each, 2) for each in stated if each}) != {entry.hours}:
            yield (
                f"over {entry.hours:g} h",
                " or ".join(f"{each:g} h" for each in sorted(hours)) or "no duration",
            )


def _amount(quantity: Json, factors: Mapping[str, float]) -> float | None:
    units = (str(quantity.get(key)).lower() for key in ("code", "unit"))
    factor = next((factors[each] for each in units if each in factors), None)
    return None if factor is None or quantity.get("value") is None else quantity["value"] * factor


def _says(gold: float | str, given: Any, tolerance: float) -> bool:
    if isinstance(gold, float):
        number = _number(given)
        return number is not None and abs(number - gold) < (tolerance or 1e-9)
    if moment := _moment(gold):
        return _moment(str(given)) == moment or given == gold[:10]
    return _words(str(given)) == _words(gold)


def _number(value: Any) -> float | None:
    found = NUMBER.fullmatch(str(value))
    return float(found[1]) if found else None


def _moment(text: str) -> datetime | None:
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
