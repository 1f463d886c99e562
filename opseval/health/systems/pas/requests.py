"""Reads a PAS request Bundle, and an attachment, into the payer's own values."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from opseval.core.base64_text import decode
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.outcome import FhirError, Issue, SearchBudget, refusal
from opseval.health.formats.fhir.resources import Json, code_in, extension_in, identifier_in
from opseval.health.formats.fhir.validation import validate
from opseval.health.values import Answer, Requester, Service
from opseval.health.world.documents import PayerDocument
from opseval.health.world.intake import Refusal

MAX_ENTRIES = 200
ITEM_EXTENSIONS = ("serviceItemRequestType", "certificationType")


class RequestBundle:
    """The Bundle of a request or an inquiry.

    Making one raises a FhirError if it is not valid FHIR. Until `check`, only `payer_id` is safe to read.
    """

    def __init__(self, bundle: Any) -> None:
        _check_valid(bundle, "Bundle")
        self._entries: list[Json] = bundle.get("entry", [])
        if len(self._entries) > MAX_ENTRIES:
            raise refusal(413, "too-costly", f"A Bundle may have at most {MAX_ENTRIES} entries.")
        self.claim: Json = self._entries[0].get("resource", {}) if self._entries else {}
        self._by_name = {
            name: each["resource"] for each in self._entries if "resource" in each for name in _names_of(each)
        }
        self._bundle = bundle

    def check(self, *, is_inquiry: bool) -> None:
        """Raises a FhirError if it breaks the guide's rules for a Bundle."""
        issues = [Issue("invalid", problem) for problem in self._problems(self._bundle, is_inquiry)]
        if issues:
            raise FhirError(400, *issues[:20])

    @property
    def payer_id(self) -> str:
        insurer = self._follow(self.claim.get("insurer"))
        return identifier_in(insurer, names.PAYER_ID) or _first_identifier(insurer)

    @property
    def member_id(self) -> str:
        coverage = self._follow(self.claim["insurance"][0]["coverage"])
        return str(
            coverage.get("subscriberId") or _first_identifier(self._follow(self.claim["patient"]))
        ).upper()

    @property
    def requester(self) -> Requester:
        provider = self._follow(self.claim["provider"])
        if provider.get("resourceType") == "PractitionerRole":
            provider = provider | self._follow(provider.get("practitioner"))
        name = provider.get("name") or ""
        if isinstance(name, list):
            name = name[0].get("text") or " ".join(
                [*filter(None, name[0].get("given", ())), name[0].get("family", "")]
            )
        phones = (
            each.get("value", "") for each in provider.get("telecom", ()) if each.get("system") == "phone"
        )
        digits = re.sub(r"^1(?=[0-9]{10}$)", "", re.sub(r"[^0-9]", "", next(phones, "")))
        return Requester(
            provider_npi=identifier_in(provider, names.NPI) or "",
            contact_name=str(name),
            contact_phone=digits,
        )

    def service(self, systems: list[str]) -> Service:
        """Returns what it asks for, by a code from one of these systems. Raises a Refusal."""
        item = self.claim["item"][0]
        product = item["productOrService"]
        served = item.get("servicedPeriod", {})
        units = item.get("quantity", {}).get("value")
        diagnoses = self.claim.get("diagnosis", [{}])
        diagnosis = None
        if len(diagnoses) == 1:
            diagnosis = code_in(diagnoses[0].get("diagnosisCodeableConcept", {}), names.ICD10CM)
        values = {
            "service_code": next(filter(None, (code_in(product, each) for each in systems)), None),
            "diagnosis_code": diagnosis,
            "units": int(units) if units is not None and units % 1 == 0 else None,
            "start_date": _day(served.get("start")),
            "end_date": _day(served.get("end")),
        }
        wanted = {
            "service_code": f"item.productOrService needs a coding from {' or '.join(systems)}.",
            "diagnosis_code": f"Give one diagnosis, with a coding from {names.ICD10CM}.",
            "units": "item.quantity needs a whole number.",
        }
        dates = "item.servicedPeriod needs a whole start and end date."
        if problems := {name: wanted.get(name, dates) for name, value in values.items() if value is None}:
            raise Refusal(problems)
        return Service.model_validate(values)

    @property
    def answers(self) -> dict[str, Answer | bool | None]:
        resources = (*(each["resource"] for each in self._entries), *self.claim.get("contained", ()))
        return dict(
            pair
            for each in resources
            if each["resourceType"] == "QuestionnaireResponse"
            for pair in _answers(each)
        )

    def _follow(self, link: Json | None) -> Json:
        """Returns the resource that a Reference points at, or an empty one."""
        reference = link.get("reference", "") if isinstance(link, dict) else ""
        contained = {f"#{each.get('id')}": each for each in self.claim.get("contained", ())}
        found: Json = contained.get(reference) or self._by_name.get(reference, {})
        return found

    def _problems(self, bundle: Json, is_inquiry: bool) -> Iterator[str]:
        if bundle.get("type") != "collection" or not {"identifier", "timestamp"} <= bundle.keys():
            yield "The Bundle must be a collection, with an identifier and a timestamp."
        effort = SearchBudget()
        for place, entry in enumerate(self._entries):
            forbidden = entry.keys() & {"request", "response", "search"}
            if forbidden or not {"fullUrl", "resource"} <= entry.keys():
                yield f"entry[{place}] needs a fullUrl and a resource, and no request, response or search."
                continue
            for link in validate(entry["resource"], effort):
                if link.node["reference"] not in self._by_name:
                    yield f"{link.expression}: {link.node['reference'][:200]} is not in the Bundle."
        if len({each.get("fullUrl") for each in self._entries}) < len(self._entries):
            yield "Each resource may be in the Bundle only once."
        kind = (self.claim.get("resourceType"), self.claim.get("use"), self.claim.get("status"))
        if kind != ("Claim", "preauthorization", "active"):
            yield "The first entry must be an active Claim whose use is preauthorization."
        elif not {"identifier", "insurer"} <= self.claim.keys():
            yield "The Claim must have an identifier and an insurer."
        elif not is_inquiry:
            yield from _item_problems(self.claim.get("item", []))


def attachment_in(parameters: Any) -> tuple[str, str, PayerDocument]:
    """Returns the payer's ID, the case number and the document of a CDex `$submit-attachment`."""
    _check_valid(parameters, "Parameters")
    given = {each.get("name"): each for each in parameters.get("parameter", ())}
    payer_id, number = (
        given.get(name, {}).get("valueIdentifier", {}).get("value") for name in ("PayerId", "TrackingId")
    )
    contents = [
        each.get("resource", {})
        for each in given.get("Attachment", {}).get("part", ())
        if each.get("name") == "Content"
    ]
    notes = [
        each["content"][0]["attachment"]
        for each in contents
        if each.get("resourceType") == "DocumentReference"
    ]
    once = [each.get("name") for each in parameters.get("parameter", ())].count("Attachment") == 1
    if not (payer_id and number and once and len(notes) == 1 and "data" in notes[0]):
        message = (
            "Give PayerId and TrackingId as Identifiers, and one Attachment "
            "whose Content is a DocumentReference with its data inline."
        )
        raise refusal(400, "required", message)
    title = notes[0].get("title", "attachment")
    filename = title if "." in title[-5:] else f"{title}.txt"
    return payer_id, number, PayerDocument(filename, decode(notes[0]["data"]))


def _check_valid(resource: Any, resource_type: str) -> None:
    if not isinstance(resource, dict) or resource.get("resourceType") != resource_type:
        raise refusal(400, "invalid", f"The body must be a {resource_type} resource.")
    try:
        validate(resource)
    except FhirError as error:
        raise FhirError(400, *error.issues) from None


def _item_problems(items: list[Json]) -> Iterator[str]:
    if len(items) != 1:
        yield "The Claim must have one item."
    for item in items[:1]:
        urls = {each.get("url") for each in item.get("extension", ())}
        yield from (
            f"Claim.item needs the extension {names.PAS}{name}."
            for name in ITEM_EXTENSIONS
            if names.PAS + name not in urls
        )
        codings = (
            extension_in(item, names.PAS + "certificationType")
            .get("valueCodeableConcept", {})
            .get("coding", ())
        )
        if any(each.get("code") != "I" for each in codings):
            yield "Only new requests are taken, whose certificationType is I."


def _names_of(entry: Json) -> list[str]:
    """Returns each spelling by which a Reference may name an entry."""
    url = entry.get("fullUrl", "")
    resource = entry["resource"]
    return [url, "/".join(url.split("/")[-2:]), f"{resource['resourceType']}/{resource.get('id')}"]


def _first_identifier(resource: Json) -> str:
    identifiers = resource.get("identifier")
    return str(identifiers[0].get("value", "")) if isinstance(identifiers, list) else ""


def _day(text: str | None) -> date | None:
    return date.fromisoformat(text[:10]) if text and len(text) >= 10 else None


def _answers(holder: Json) -> Iterator[tuple[str, Answer | bool | None]]:
    """Yields the link id and the first answer of each item, however deeply it is nested."""
    for item in holder.get("item", ()):
        yield from _answers(item)
        for answer in item.get("answer", ())[:1]:
            yield from _answers(answer)
            value = next((each for key, each in answer.items() if key.startswith("value")), None)
            if isinstance(value, dict):
                value = value.get("value", value.get("code"))
            yield item.get("linkId", ""), str(value)[:10] if "valueDateTime" in answer else value
