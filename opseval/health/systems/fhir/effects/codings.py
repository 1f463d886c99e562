"""Data effects on how a diagnosis or a drug is named."""

from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, derived_id, reference_to
from opseval.health.systems.fhir.effects.data import DataEffect

LOCAL_CODES = "urn:oid:2.999.2"


class TextOnlyCode(DataEffect):
    """A Condition loses its codings. Its text becomes the ICD-10-CM description, which a look-up finds."""

    def transform(self, resource: Json) -> list[Json]:
        if not (codings := _condition_codings(resource)):
            return [resource]
        best = min(codings, key=lambda coding: coding.get("system") != names.ICD10CM)
        text = best.get("display") or resource["code"].get("text")
        return [resource | {"code": {"text": text}} if text else resource]


class CodingOrder(DataEffect):
    """A Condition's first coding is the vendor's own, and the others come in reverse."""

    def transform(self, resource: Json) -> list[Json]:
        if not (codings := _condition_codings(resource)):
            return [resource]
        number = sum(str(codings[0].get("code")).encode()) * 997
        local = {"system": LOCAL_CODES, "code": str(number)}
        return [resource | {"code": resource["code"] | {"coding": [local, *reversed(codings)]}}]


class ContainedMedication(DataEffect):
    """The drug of an order or a statement moves into a contained Medication."""

    def transform(self, resource: Json) -> list[Json]:
        if "medicationCodeableConcept" not in resource:
            return [resource]
        rest, medication = _split_drug(resource, "drug")
        contained = [*resource.get("contained", ()), medication]
        return [rest | {"contained": contained, "medicationReference": {"reference": "#drug"}}]


class ReferencedMedication(DataEffect):
    """The drug of an order or a statement moves into a Medication of its own."""

    needs_world = True

    def transform(self, resource: Json) -> list[Json]:
        if "medicationCodeableConcept" not in resource:
            return [resource]
        rest, medication = _split_drug(resource, derived_id(resource, "drug"))
        return [rest | {"medicationReference": {"reference": reference_to(medication)}}, medication]


def _condition_codings(resource: Json) -> list[Json]:
    return resource.get("code", {}).get("coding", []) if resource["resourceType"] == "Condition" else []


def _split_drug(resource: Json, medication_id: str) -> tuple[Json, Json]:
    """Returns the resource without its drug, and the drug as a Medication."""
    rest = dict(resource)
    code = rest.pop("medicationCodeableConcept")
    return rest, {"resourceType": "Medication", "id": medication_id, "code": code}
