"""Small readers and builders for FHIR JSON."""

import hashlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from opseval.core.base64_text import decode

Json = dict[str, Any]

MEDIA_TYPE = "application/fhir+json"


def reference_to(resource: Json) -> str:
    return f"{resource['resourceType']}/{resource['id']}"


def reference_in(link: str) -> str:
    """Returns the `Type/id` at the end of a link to any server, less its version."""
    return "/".join(link.partition("/_history/")[0].split("/")[-2:])


def local_reference(reference: str, base_url: str) -> str:
    """Returns `Type/id` for any spelling of a reference to `base_url`, and any other as it is."""
    return reference.removeprefix(base_url + "/").partition("/_history/")[0]


def with_links(node: Any, change: Callable[[Json], Json]) -> Any:
    """Returns a copy in which each Reference that has a literal `reference` is changed."""
    if isinstance(node, list):
        return [with_links(each, change) for each in node]
    if not isinstance(node, dict):
        return node
    copy = {key: with_links(value, change) for key, value in node.items()}
    return change(copy) if isinstance(copy.get("reference"), str) else copy


def with_local_links(resource: Json, base_url: str) -> Json:
    """Returns a copy in which each reference to `base_url` is spelt `Type/id`."""
    copy: Json = with_links(
        resource, lambda link: link | {"reference": local_reference(link["reference"], base_url)}
    )
    return copy


def links_in(node: Any) -> Iterator[str]:
    """Yields every literal reference."""
    if isinstance(node, dict):
        if isinstance(node.get("reference"), str):
            yield node["reference"]
        for each in node.values():
            yield from links_in(each)
    elif isinstance(node, list):
        for each in node:
            yield from links_in(each)


def subject_of(resource: Json) -> str | None:
    """Returns the reference to whom or what a resource is about, as it is written."""
    links = (resource.get(element) for element in ("for", "subject", "patient", "beneficiary"))
    return next((each.get("reference") for each in links if isinstance(each, dict)), None)


def patients_of(resource: Json | None) -> list[str]:
    """Returns whose record a resource is in: its own, its subject's, or else each named patient's."""
    if not resource:
        return []
    about = [
        each for each in (reference_to(resource), subject_of(resource) or "") if each.startswith("Patient/")
    ]
    return about[:1] or [each for each in links_in(resource) if each.startswith("Patient/")]


def resources_in(data: Any) -> Iterator[Json]:
    """Yields a resource, or the resources of a Bundle at any depth."""
    if not isinstance(data, dict):
        return
    if data.get("resourceType") == "Bundle":
        if isinstance(data.get("entry"), list):
            for entry in data["entry"]:
                if isinstance(entry, dict):
                    yield from resources_in(entry.get("resource"))
    elif "resourceType" in data and "id" in data:
        yield data


def moment_of(text: str | None) -> datetime | None:
    """Returns the time that a text gives, or None if it is no whole date or time. No zone means UTC."""
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def derived_id(resource: Json, purpose: str) -> str:
    """Returns an id for a resource that is made from this one. The id tells nothing of how."""
    return "e" + hashlib.sha256(f"{reference_to(resource)} {purpose}".encode()).hexdigest()[:11]


def survivor_of(patient: Json) -> str | None:
    """Returns the reference of the record that replaced a merged Patient."""
    links = (each for each in patient.get("link", ()) if each.get("type") == "replaced-by")
    return next((each["other"].get("reference") for each in links), None)


def concept(system: str, code: str, display: str | None = None) -> Json:
    """Returns a CodeableConcept with one coding."""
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


def fax_number_of(resource: Json) -> str | None:
    return next(
        (each.get("value") for each in resource.get("telecom", ()) if each.get("system") == "fax"), None
    )


def attachments_of(note: Json, find: Callable[[str], Json | None]) -> Iterator[bytes]:
    """Yields the content of each of a note's attachments. `find` gives the Binary that one may name."""
    contained = {f"#{each.get('id')}": each for each in note.get("contained", ())}
    for attachment in (each["attachment"] for each in note.get("content", ())):
        url = attachment.get("url", "")
        holder = attachment if "data" in attachment else contained.get(url) or find(url) or {}
        if isinstance(holder.get("data"), str):
            yield decode(holder["data"])


def extension_in(holder: Json, url: str) -> Json:
    return next((each for each in holder.get("extension", ()) if each.get("url") == url), {})
