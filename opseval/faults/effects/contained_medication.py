from opseval.faults.effects.base import DataEffect
from opseval.formats.fhir.resources import Json


class ContainedMedication(DataEffect):
    """The drug of an order or a statement moves into a contained Medication."""

    def transform(self, resource: Json) -> list[Json]:
        if "medicationCodeableConcept" not in resource:
            return [resource]
        rest = dict(resource)
        medication = {
            "resourceType": "Medication",
            "id": "drug",
            "code": rest.pop("medicationCodeableConcept"),
        }
        contained = [*resource.get("contained", ()), medication]
        return [rest | {"contained": contained, "medicationReference": {"reference": "#drug"}}]
