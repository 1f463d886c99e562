"""Cuts a resource down as `_summary` and `_elements` ask."""

from opseval.formats.fhir import definitions, names
from opseval.formats.fhir.outcome import refusal
from opseval.formats.fhir.resources import Json

SUBSETTED = {"system": f"{names.HL7}/v3-ObservationValue", "code": "SUBSETTED"}


def subset(resource: Json, summary: str | None, wanted: str | None) -> Json:
    if summary not in (None, "false", "true", "text", "data", "count"):
        raise refusal(400, "value", "_summary must be true, text, data, count or false.")
    if summary in (None, "false", "count") and not wanted:
        return resource
    asked = {"id", "meta", *(wanted or "").split(","), *(["text"] if summary == "text" else [])}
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


def has_content(resource: Json) -> bool:
    """False for an Observation that is cut down to no result, and for a note whose text is elsewhere."""
    if resource["resourceType"] == "DocumentReference":
        return any("data" in each["attachment"] for each in resource.get("content", ()))
    cut = resource["resourceType"] == "Observation" and SUBSETTED in resource.get("meta", {}).get("tag", ())
    return not cut or any(key.startswith(("value", "component")) for key in resource)
