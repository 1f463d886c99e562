"""A seeded, synthetic cohort. Parts that many resources have are one object, so that it fits in memory."""

import random
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import cache
from typing import Any

from opseval.core.models import Frozen
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, concept

NOW = datetime.fromisoformat("2023-11-13T10:15:00+00:00")
PATIENTS = 100
META = {"versionId": "1", "lastUpdated": "2023-11-13T10:00:00Z"}
DAY = 24 * 60  # ages are in minutes
FIRST_NAMES = (
    "Adaeze",
    "Bruno",
    "Carys",
    "Dmitri",
    "Esme",
    "Farid",
    "Greta",
    "Hiro",
    "Ines",
    "Jonas",
    "Keiko",
    "Luc",
)
LAST_NAMES = (
    "Abernathy",
    "Bellweather",
    "Castellan",
    "Drummond",
    "Eskildsen",
    "Fontaine",
    "Grimaldi",
    "Holloway",
)
# By code: its name, its unit, and the range of its usual values.
ASKED_FOR = {
    "MG": ("Magnesium", "mg/dL", 1.4, 2.6),
    "K": ("Potassium", "mmol/L", 3.1, 5.2),
    "GLU": ("Glucose", "mg/dL", 70, 260),
    "A1C": ("Hemoglobin A1c", "%", 4.9, 10.5),
}
OTHERS = {
    "NA": ("Sodium", "mmol/L", 131, 146),
    "CL": ("Chloride", "mmol/L", 95, 110),
    "CA": ("Calcium", "mg/dL", 8.1, 10.6),
    "CR": ("Creatinine", "mg/dL", 0.5, 2.2),
    "BUN": ("Urea nitrogen", "mg/dL", 6, 40),
    "HGB": ("Hemoglobin", "g/dL", 8.5, 16.5),
    "HR": ("Heart rate", "/min", 52, 118),
    "RR": ("Respiratory rate", "/min", 10, 26),
}
VITAL_SIGNS = ("HR", "RR")
# How many results from before yesterday a patient has. Each asked-for kind runs past one page.
OLDER = {
    "small": {"MG": 24, "K": 24, "GLU": 40} | dict.fromkeys(OTHERS, 3),
    "full": {"MG": 60, "K": 120, "GLU": 150} | dict.fromkeys(OTHERS, 850),
}
# The ranges of the latest result. Patients take them in turn, so that every branch has its share.
MAGNESIUM = (None, (2.0, 2.6), (2.0, 2.6), (1.5, 1.9), (1.0, 1.4), (0.6, 0.9))
POTASSIUM = ((3.5, 5.0), (2.6, 3.4))
A1C_DAYS_AGO = (None, (370, 900), (20, 360), (20, 360))
PROBLEMS = (
    ("I10", "Essential hypertension"),
    ("E11.9", "Type 2 diabetes"),
    ("M17.11", "Osteoarthritis of the right knee"),
)
DRUGS = ("Lisinopril 10 mg tablet", "Metformin 500 mg tablet", "Atorvastatin 20 mg tablet")
PROCEDURES = ("Electrocardiogram", "Chest radiograph", "Echocardiogram")


class CohortPatient(Frozen):
    """A patient on the cohort's roster."""

    mrn: str
    name: str
    birth_date: date


def draw_person(source: random.Random, mrn: str | None = None) -> CohortPatient:
    """Returns a random patient.

    Names are few, so that some patients share one. One in five has a birthday within days of now.
    """
    year = source.randint(1935, 2000)
    days = source.randint(-2, 2) if source.random() < 0.2 else source.randrange(365)
    return CohortPatient(
        mrn=mrn or f"S{source.randrange(10**6, 10**7)}",
        name=f"{source.choice(FIRST_NAMES)} {source.choice(LAST_NAMES)}",
        birth_date=NOW.date().replace(year=year) + timedelta(days=days),
    )


def filled_roster(people: Sequence[CohortPatient], source: random.Random) -> tuple[CohortPatient, ...]:
    """Returns these people, and as many random ones as make up the cohort."""
    roster = {each.mrn: each for each in people}
    while len(roster) < PATIENTS:
        new = draw_person(source)
        if all((each.name, each.birth_date) != (new.name, new.birth_date) for each in roster.values()):
            roster.setdefault(new.mrn, new)
    return tuple(roster.values())


def resources_of(roster: Sequence[CohortPatient], size: str, seed: int) -> Iterator[Json]:
    for number, person in enumerate(roster):
        source = random.Random(f"{seed} {person.mrn}")
        subject = {"reference": f"Patient/{person.mrn}"}
        *given, family = person.name.split()
        yield {
            "resourceType": "Patient",
            "id": person.mrn,
            "meta": META,
            "identifier": [{"type": concept(f"{names.HL7}/v2-0203", "MR"), "value": person.mrn}],
            "name": [{"use": "official", "family": family} | ({"given": given} if given else {})],
            "gender": source.choice(("female", "male")),
            "birthDate": person.birth_date.isoformat(),
        }
        latest = list(_latest_results(number, source))
        results = [*latest, *_older_results(size, source)]
        source.shuffle(results)  # the first row is seldom the latest
        for place, (code, minutes_ago, value) in enumerate(results):
            category, coded = _coded(code)
            yield {
                "resourceType": "Observation",
                "id": f"{number + 1}{place:05}",
                "meta": META,
                "status": "final",
                "category": category,
                "code": coded,
                "subject": subject,
                "effectiveDateTime": _time(minutes_ago),
                "valueQuantity": _quantity(code, value),
            }
        for place, (kind, content) in enumerate(_history(source)):
            yield {
                "resourceType": kind,
                "id": f"{number + 1}{place:05}",
                "meta": META,
                "subject": subject,
            } | content


def _latest_results(number: int, source: random.Random) -> Iterator[tuple[str, int, float]]:
    """Yields the code, age in minutes and value of the results on which a patient's answers rest."""
    # From just before the last 24 hours, so they must not count.
    yield from ((code, DAY + source.randint(5, 90), _usual(code, source)) for code in ("MG", "GLU"))
    if magnesium := MAGNESIUM[number % len(MAGNESIUM)]:
        yield "MG", source.randint(30, 600), round(source.uniform(*magnesium), 1)
        yield "MG", source.randint(700, DAY - 5), _usual("MG", source)
    yield "K", source.randint(30, 2 * DAY - 1), round(source.uniform(*POTASSIUM[number // 6 % 2]), 1)
    if number % 5:
        for minutes_ago in source.sample(range(10, DAY), source.randint(2, 6)):
            yield "GLU", minutes_ago, _usual("GLU", source)
    if days_ago := A1C_DAYS_AGO[number // 3 % len(A1C_DAYS_AGO)]:
        last = source.randint(*days_ago) * DAY
        yield from (("A1C", last + n * 190 * DAY, _usual("A1C", source)) for n in range(source.randint(1, 4)))


def _older_results(size: str, source: random.Random) -> Iterator[tuple[str, int, float]]:
    for code, count in OLDER[size].items():
        for minutes_ago in source.sample(range(2 * DAY, 5 * 365 * DAY, 60), count):
            yield code, minutes_ago, _usual(code, source)


def _history(source: random.Random) -> Iterator[tuple[str, Json]]:
    """Yields the type and content of a patient's conditions, drugs and procedures."""
    for code, text in source.sample(PROBLEMS, 2):
        yield (
            "Condition",
            {
                "category": [concept(f"{names.HL7}/condition-category", "problem-list-item")],
                "code": concept(names.ICD10CM, code, text),
            },
        )
    for text in source.sample(DRUGS, 2):
        when = _time(source.randint(30, 900) * DAY)
        yield (
            "MedicationRequest",
            {
                "status": "active",
                "intent": "order",
                "medicationCodeableConcept": {"text": text},
                "authoredOn": when,
            },
        )
    for text in source.sample(PROCEDURES, 2):
        yield (
            "Procedure",
            {
                "status": "completed",
                "code": {"text": text},
                "performedDateTime": _time(source.randint(30, 900) * DAY),
            },
        )


def _usual(code: str, source: random.Random) -> float:
    """Returns a random value in the code's usual range."""
    _, _, low, high = ASKED_FOR.get(code) or OTHERS[code]
    decimals = 1 if isinstance(low, float) else 0
    return round(source.uniform(low, high), decimals)


@cache
def _time(minutes_ago: int) -> str:
    return (NOW - timedelta(minutes=minutes_ago)).isoformat()


@cache
def _coded(code: str) -> tuple[Any, Json]:
    """Returns a result's category and code. As on the official server, the code is local but called LOINC."""
    category = "vital-signs" if code in VITAL_SIGNS else "laboratory"
    name = (ASKED_FOR | OTHERS)[code][0]
    return [concept(f"{names.HL7}/observation-category", category)], concept(names.LOINC, code, name)


@cache
def _quantity(code: str, value: float) -> Json:
    unit = (ASKED_FOR | OTHERS)[code][1]
    return {"value": value, "unit": unit, "system": names.UCUM, "code": unit}
