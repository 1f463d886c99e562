"""Builds one person's clinical resources. Each has a name, from which its salted id comes."""

from datetime import date
from typing import Any, NamedTuple

from opseval.core.base64_text import encode
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, concept
from opseval.health.workflows.people import Person

RESULT_CODES = {"negative": "260385009", "positive": "10828004"}


class LabTest(NamedTuple):
    """A kind of Observation."""

    code: str
    display: str
    unit: str = ""
    category: str = "laboratory"
    system: str = names.LOINC


def link(reference: str) -> Json:
    return {"reference": reference}


def mid_morning(day: date) -> str:
    """Returns mid-morning of a day in the US, when the day is the same in UTC."""
    return f"{day}T15:00:00Z"


class ChartBuilder:
    """One person's resources so far. Each method that adds one returns its reference."""

    def __init__(self, person: Person) -> None:
        self.person = person
        self.resources: list[Json] = [person.resource()]
        self.references: dict[str, str] = {}
        self.texts: dict[str, str] = {}

    def add(self, resource_type: str, name: str, **elements: Any) -> str:
        resource_id = self.person.ids.of(f"{self.person.role} {name}")
        self.resources.append({"resourceType": resource_type, "id": resource_id, **elements})
        self.references[name] = f"{resource_type}/{resource_id}"
        return self.references[name]

    def of_type(self, resource_type: str) -> list[Json]:
        return [each for each in self.resources if each["resourceType"] == resource_type]

    def about(self, resource_type: str, name: str, **elements: Any) -> str:
        """Adds a resource whose `subject` is this person."""
        return self.add(resource_type, name, subject=link(self.person.reference), **elements)

    def coverage(self, plan: str, payer: str, start: date, end: date | None = None) -> str:
        return self.add(
            "Coverage",
            f"{plan} coverage",
            status="cancelled" if end else "active",
            subscriberId=self.person.member_id(plan),
            beneficiary=link(self.person.reference),
            relationship=concept(f"{names.HL7}/subscriber-relationship", "self", "Self"),
            period={"start": str(start)} | ({"end": str(end)} if end else {}),
            payor=[link(payer)],
        )

    def condition(self, name: str, code: Json, onset: date) -> str:
        return self.about(
            "Condition",
            name,
            clinicalStatus=concept(f"{names.HL7}/condition-clinical", "active"),
            verificationStatus=concept(f"{names.HL7}/condition-ver-status", "confirmed"),
            category=[concept(f"{names.HL7}/condition-category", "problem-list-item")],
            code=code,
            onsetDateTime=str(onset),
        )

    def observation(
        self, name: str, test: LabTest, day: date, value: float | str, status: str = "final"
    ) -> str:
        if isinstance(value, str):
            text = value.capitalize()
            coded = (
                concept(names.SNOMED, RESULT_CODES[value], text) if value in RESULT_CODES else {"text": text}
            )
            result = {"valueCodeableConcept": coded}
        else:
            result = {
                "valueQuantity": {"value": value, "unit": test.unit, "system": names.UCUM, "code": test.unit}
            }
        return self.about(
            "Observation",
            name,
            status=status,
            category=[concept(f"{names.HL7}/observation-category", test.category)],
            code=concept(test.system, test.code, test.display),
            effectiveDateTime=mid_morning(day),
            **result,
        )

    def medication_taken(self, name: str, drug: Json, period: Json, status: str, dosage: str) -> str:
        return self.about(
            "MedicationStatement",
            name,
            status=status,
            medicationCodeableConcept=drug,
            effectivePeriod=period,
            dosage=[{"text": dosage}],
        )

    def document(self, name: str, kind: Json, day: date, text: str, **elements: Any) -> str:
        self.texts[name] = text
        attachment = {
            "contentType": "text/plain; charset=utf-8",
            "data": encode(text.encode()),
            "title": f"{name}.txt",
        }
        return self.about(
            "DocumentReference",
            name,
            status="current",
            type=kind,
            date=mid_morning(day),
            content=[{"attachment": attachment}],
            **elements,
        )
