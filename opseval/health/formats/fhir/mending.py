"""MedAgentBench's rules demand two shapes that are not FHIR. This gives the valid ones that they mean."""

from opseval.health.formats.fhir.resources import Json


def mended(resource: Json) -> Json:
    kind, dosages = resource.get("resourceType"), resource.get("dosageInstruction")
    if kind == "ServiceRequest" and isinstance(resource.get("note"), dict):
        return resource | {"note": [resource["note"]]}
    if kind == "MedicationRequest" and isinstance(dosages, list):
        routed = [
            each | {"route": {"text": each["route"]}}
            if isinstance(each, dict) and isinstance(each.get("route"), str)
            else each
            for each in dosages
        ]
        return resource | {"dosageInstruction": routed}
    return resource
