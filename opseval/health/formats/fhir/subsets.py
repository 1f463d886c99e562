"""Cuts a resource down as `_summary` and `_elements` ask."""

from opseval.health.formats.fhir import definitions, names
from opseval.health.formats.fhir.outcome import refusal
from opseval.health.formats.fhir.resources import Json, reference_to

SUBSETTED = {"system": f"{names.HL7}/v3-ObservationValue", "code": "SUBSETTED"}


def subset(resource: Json, summary: str | None, wanted: str | None) -> Json:
    """Returns the part of a resource that `_summary` and `_elements` (`wanted`) ask for."""
    if summary not in (None, "false", "true", "text", "data", "count"):
        raise refusal(400, "value", "_summary must be true, text, data, count or false.")
    if summary in (None, "false", "count") and not wanted:
        return resource
    asked = {"id", "meta", *(wanted or "").split(",")}
    if summary == "text":
        asked.add("text")
    kept = {
        key
        for key, element in definitions.elements(resource["resourceType"]).items()
        if element.required
        or asked & {key, element.name}
        or (summary == "true" and element.summary)
        or (summary == "data" and key != "text")
    }
    cut = {key: value for key, value in resource.items() if key == "resourceType" or key.lstrip("_") in kept}
    meta = cut.get("meta", {})
    return cut | {"meta": meta | {"tag": [*meta.get("tag", ()), SUBSETTED]}}


def content_shown(resource: Json) -> str | None:
    """Returns the reference of the record whose content this resource gives, if it gives any.

    A result that is cut down or masked gives none. A note's text counts wherever it is kept.
    """
    match resource["resourceType"]:
        case "DocumentReference":
            if not any("data" in each.get("attachment", {}) for each in resource.get("content", ())):
                return None
        case "Binary" if "reference" in resource.get("securityContext", {}):
            return str(resource["securityContext"]["reference"]) if "data" in resource else None
        case "Observation":
            values = [value for key, value in resource.items() if key.startswith(("value", "component"))]
            if all(isinstance(value, dict) and _is_blank(value) for value in values):
                return None
    return reference_to(resource)


def _is_blank(value: Json) -> bool:
    return value.keys() == {"coding"} and not any("code" in coding for coding in value["coding"])
