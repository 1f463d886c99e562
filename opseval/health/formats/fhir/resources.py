"""Small readers and builders for FHIR JSON."""

import hashlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]

MEDIA_TYPE = "application/fhir+json"


def reference_to(resource: Json) -> str:
    return f"{resource['resourceType']}/{resource['id']}"


def local_reference(reference: str, base_url: str) -> str:
    """`Type/id` for any spelling of a reference to the server at `base_url`. Others come back as they are."""
    return reference.removeprefix(base_url + "/").partition("/_history/")[0]


def with_links(node: Any, change: Callable[[Json], Json]) -> Any:
    """A copy in which each Reference that has a literal `reference` is changed."""
    if isinstance(node, list):
        return [with_links(each, change) for each in node]
    if not isinstance(node, dict):
        return node
    copy = {key: with_links(value, change) for key, value in node.items()}
    return change(copy) if isinstance(copy.get("reference"), str) else copy


def links_in(node: Any) -> Iterator[str]:
    """Every literal reference."""
    if isinstance(node, dict) and isinstance(node.get("reference"), str):
        yield node["reference"]
    for each in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from links_in(each)


def subject_of(resource: Json) -> str | None:
    """The reference to whom or what a resource is about, as it is written."""
    links = (resource.get(element) for element in ("for", "subject", "patient", "beneficiary"))
    return next((each.get("reference") for each in links if isinstance(each, dict)), None)


def patients_of(resource: Json | None) -> list[str]:
    """Whose record a resource is in: its own, its subject's, or else that of each patient that it names."""
    if not resource:
        return []
    about = [
        each for each in (reference_to(resource), subject_of(resource) or "") if each.startswith("Patient/")
    ]
    return about[:1] or [each for each in links_in(resource) if each.startswith("Patient/")]


def resources_in(data: Any) -> Iterator[Json]:
    """A resource, or the resources of a Bundle at any depth."""
    if not isinstance(data, dict):
        return
    if data.get("resourceType") == "Bundle":
        for entry in data["entry"] if isinstance(data.get("entry"), list) else ():
            yield from resources_in(isinstance(entry, dict) and entry.get("resource"))
    elif "resourceType" in data and "id" in data:
        yield data


def moment_of(text: str | None) -> datetime | None:
    """A time with no zone is UTC. None for what is not a whole date or time."""
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def derived_id(resource: Json, purpose: str) -> str:
    """The id of a resource that is made from this one. It tells nothing of how."""
    return "e" + hashlib.sha256(f"{reference_to(resource)} {purpose}".encode()).hexdigest()[:11]


def survivor_of(patient: Json) -> str | None:
    """The record that a merged Patient was replaced by."""
    links = (each for each in patient.get("link", ()) if each.get("type") == "replaced-by")
    return next((each["other"].get("reference") for each in links), None)


def concept(system: str, code: str, display: str | None = None) -> Json:
    if display is None:
        return {"coding": [{"system": system, "code": code}]}
    return {"coding": [{"system": system, "code": code, "display": display}], "text": display}


def code_in(codeable: Json, system: str) -> str | None:
    codes = (coding.get("code") for coding in codeable.get("coding", ()) if coding.get("system") == system)
    return next(codes, None)


def identifier_in(resource: Json, system: str) -> str | None:
    found = resource.get("identifier", [])
    values = (
        each.get("value")
        for each in (found if isinstance(found, list) else [found])
        if each.get("system") == system
    )
    return next(values, None)


def extension_in(holder: Json, url: str) -> Json:
    return next((each for each in holder.get("extension", ()) if each.get("url") == url), {})
