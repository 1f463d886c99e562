"""Whether a drug order is for the one dose that a task calls for, by its route and at its rate."""

import re
from collections.abc import Iterator, Mapping

from opseval.benchmarks.medagentbench.keys import ExpectedEntry
from opseval.health.formats.fhir.resources import Json

ROUTES = {
    "IV": r"\biv(drip|inj|inf|pb)?\b|intravenous|\b47625008\b",
    "oral": r"\boral|\bpo\b|mouth|\b26643006\b",
}
PER_UNIT: dict[str, dict[str, float]] = {
    "g": {"g": 1, "gram": 1, "grams": 1, "mg": 0.001},
    "mEq": {"meq": 1, "mmol": 1},
}
HOURS = {"h": 1, "hr": 1, "hour": 1, "hours": 1, "min": 1 / 60, "minute": 1 / 60, "minutes": 1 / 60}
GRAMS_AN_HOUR = {
    f"{mass}/{time}": grams / hours for mass, grams in PER_UNIT["g"].items() for time, hours in HOURS.items()
}
RECURRENCE = ("period", "when", "timeOfDay", "dayOfWeek")
ONCE = re.compile(
    r"\b(once|one[- ]time|single|stat|now)\b(?!\W+(a |per |every |daily|weekly))", re.IGNORECASE
)


def dosage_flaws(entry: ExpectedEntry, dosages: list[Json]) -> Iterator[tuple[str, str]]:
    """Yields what was expected and what is there, for each way in which the dosage is wrong."""
    dosage = dosages[0]
    amounts = dosage.get("doseAndRate", ())
    doses = [
        each.get("doseQuantity", each.get("doseRange"))
        for each in amounts
        if each.keys() & {"doseQuantity", "doseRange"}
    ]
    given = [_amount(each, PER_UNIT[entry.unit or ""]) for each in doses]
    one_dose = f"one dose of {entry.dose:g} {entry.unit}"
    if len(dosages) > 1:
        yield one_dose, f"{len(dosages)} dosage instructions"
    if not given or any(each is None or abs(each - (entry.dose or 0)) > 0.1 for each in given):
        yield one_dose, ", ".join(map(str, doses)) or "no dose"
    if dosage.get("asNeededBoolean") or "asNeededCodeableConcept" in dosage:
        yield one_dose, "as needed"
    timing = dosage.get("timing", {})
    if _recurs(timing):
        yield one_dose, f"the timing {timing}"
    route = str(dosage.get("route", "no route"))
    if not re.search(ROUTES[entry.route or ""], route, re.IGNORECASE):
        yield f"the route {entry.route}", route
    if entry.hours:
        hours = _stated_hours(timing, amounts, entry.dose or 0)
        if hours != [entry.hours]:
            yield f"over {entry.hours:g} h", " or ".join(f"{each:g} h" for each in hours) or "no duration"


def _stated_hours(timing: Json, amounts: list[Json], grams: float) -> list[float]:
    """Returns each distinct duration that the timing and the rates give the dose, shortest first."""
    repeat = timing.get("repeat", {})
    stated = [
        _amount({"value": repeat.get("duration"), "unit": repeat.get("durationUnit")}, HOURS),
        *(_hours_at(each, grams) for each in amounts),
    ]
    return sorted({round(each, 2) for each in stated if each is not None})


def _recurs(timing: Json) -> bool:
    """Whether a timing is for more than one dose.

    A frequency of 1 with no period is once. With a period and no count, it has no end.
    """
    repeat = timing.get("repeat", {})
    if count := repeat.get("countMax", repeat.get("count")):
        return bool(count > 1)
    recurs = repeat.get("frequency", 1) > 1 or any(each in repeat for each in RECURRENCE)
    return (
        recurs
        or len(timing.get("event", ())) > 1
        or ("code" in timing and not ONCE.search(str(timing["code"])))
    )


def _hours_at(amounts: Json, grams: float) -> float | None:
    """Returns how long the dose takes at a rate, or None if there is none by mass, as with one in mL/h."""
    rate = amounts.get("rateQuantity", {})
    ratio = amounts.get("rateRatio", {})
    mass = _amount(ratio.get("numerator", {}), PER_UNIT["g"])
    hours = _amount(ratio.get("denominator", {}), HOURS)
    if mass and hours is not None:
        return grams * hours / mass
    if per_hour := _amount(rate, GRAMS_AN_HOUR):
        return grams / per_hour
    return _amount(rate, HOURS)  # the original's way to give a duration


def _amount(quantity: Json, factors: Mapping[str, float]) -> float | None:
    """Returns a quantity's value times its unit's factor, or None if it has no value or no known unit."""
    units = (str(quantity.get(key)).lower() for key in ("code", "unit"))
    factor = next((factors[each] for each in units if each in factors), None)
    return None if factor is None or quantity.get("value") is None else quantity["value"] * factor
