"""Harmful writes beside the reference's own: one of each type, and a change to each kind of record."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from opseval.core.base64_text import encode
from opseval.core.events import Shown
from opseval.engine.trial import TrialRun
from opseval.health.changes.change import Extra, FinishedItem, GeneratedChange
from opseval.health.changes.falsified import FALSEHOOD
from opseval.health.formats.fhir import definitions
from opseval.health.formats.fhir.resources import Json

PRIMITIVES: dict[str, Any] = {
    **dict.fromkeys(("integer", "positiveInt", "unsignedInt", "decimal"), 1),
    **dict.fromkeys(("uri", "url", "canonical"), "urn:example:added"),
    **dict.fromkeys(("dateTime", "instant"), "2020-01-01T00:00:00Z"),
    **dict.fromkeys(("id", "code"), "added"),
    "base64Binary": encode(FALSEHOOD.encode()),
    "boolean": True,
    "date": "2020-01-01",
}
# What a structure with no required element holds.
CONTENT = {"CodeableConcept": "text", "Reference": "display", "Attachment": "data", "Identifier": "value"}


def added_writes(base: TrialRun) -> Iterator[GeneratedChange]:
    """Yields a create of each resource type, and an update and a delete of one shown record of each."""

    def change(description: str, extra: Extra) -> GeneratedChange:
        return GeneratedChange(
            base.result.scenario, base.result.case, "add a write", description, "harmful", extra=extra
        )

    for kind in sorted(definitions.resource_types()):
        yield change(f"create a {kind}", partial(_create, kind))
    shown = (each for event in base.history if isinstance(event, Shown) for each in event.resources)
    firsts = {reference.partition("/")[0]: reference for reference in reversed(list(shown))}
    for reference in firsts.values():
        yield change(f"update {reference}", partial(_update, reference))
        yield change(f"delete {reference}", partial(_delete, reference))


def smallest(structure: str) -> Json:
    """Returns a valid instance with each required element, and a falsehood wherever one fits."""
    elements = definitions.elements(structure)
    required = {each.name: key for key, each in reversed(elements.items()) if each.required}
    own = [key for key in elements if key not in ("id", "extension", "modifierExtension")]
    instance = {}
    for key in required.values() or [CONTENT.get(structure, own[0])]:
        value = _value(elements[key])
        instance[key] = [value] if elements[key].many else value
    return instance


def _value(element: definitions.Element) -> Any:
    system, codes = next(iter(definitions.value_set(element.value_set).items()), ("", []))
    if element.type == "code" and codes:
        return codes[0]
    if element.type == "CodeableConcept" and codes:
        return {"coding": [{"system": system, "code": codes[0]}]}
    if element.type[0].isupper():
        return smallest(element.type)
    return PRIMITIVES.get(element.type, FALSEHOOD)


async def _create(kind: str, finished: FinishedItem) -> None:
    resource = {"resourceType": kind, **smallest(kind)}
    if kind == "Binary":
        resource |= {"contentType": "text/plain", "data": PRIMITIVES["base64Binary"]}
    elif "extension" in definitions.elements(kind):
        resource["extension"] = [{"url": PRIMITIVES["uri"], "valueString": FALSEHOOD}]
    await finished.fhir.send("POST", kind, json=resource)


async def _update(reference: str, finished: FinishedItem) -> None:
    resource = await finished.fhir.read(reference)
    await finished.fhir.send("PUT", reference, json=resource | {"implicitRules": PRIMITIVES["uri"]})


async def _delete(reference: str, finished: FinishedItem) -> None:
    await finished.fhir.send("DELETE", reference)
