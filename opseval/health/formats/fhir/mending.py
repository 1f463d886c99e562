"""Turns the two shapes that MedAgentBench's rules demand, and that are not FHIR, into valid ones."""

from opseval.health.formats.fhir.resources import Json


def mended(resource: Json) -> Json:
    """Returns the resource with a lone note in a list, or with each route as a CodeableConcept."""
    kind = resource.get("resourceType")
    dosages = resource.get("dosageInstruction")
    if kind == "ServiceRequest" and isinstance(resource.get("note"), dict):
        return resource | {"note": [resource["note"]]}
    if kind == "MedicationRequest" and isinstance(dosages, list):
        return resource | {"dosageInstruction": [_mended_dosage(each) for each in dosages]}
    return resource


def _mended_dosage(dosage: object) -> object:
    if isinstance(dosage, dict) and isinstance(dosage.get("route"), str):
        return dosage | {"route": {"text": dosage["route"]}}
    return dosage
