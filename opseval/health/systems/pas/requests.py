"""Reads a PAS request Bundle into the payer's own values."""

import re
from collections.abc import Container, Iterator
from datetime import date
from functools import cached_property
from typing import Any

from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.outcome import FhirError, Issue, SearchBudget, refusal
from opseval.health.formats.fhir.resources import Json, code_in, extension_in, identifier_in
from opseval.health.formats.fhir.validation import validate
from opseval.health.values import Answer, Requester, Service
from opseval.health.world.intake import Refusal

MAX_ENTRIES = 200
NUMBER_EXTENSIONS = ("authorizationNumber", "administrationReferenceNumber")
EVENT_CATEGORIES = ("patientEvent", "admissionDates")
PAYER_ID_TYPES = ("payerid", "PI", "NIIP")
MEMBER_ID_TYPES = ("MB",)
ITEM_EXTENSIONS = ("serviceItemRequestType", "certificationType")


class RequestBundle:
    """The Bundle of a request or an inquiry.

    Making one raises a FhirError if it is not valid FHIR. Until `check`, only `payer_id` is safe to read.
    """

    def __init__(self, bundle: Any) -> None:
        bundle = _unwrapped(bundle)
        check_valid(bundle, "Bundle")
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

    def payer_id(self, known: Container[str]) -> str:
        """Returns the payer's ID. An insurer may have an NPI, a NAIC code and a tax ID beside it."""
        link = self.claim.get("insurer", {})
        insurer = self.follow(link) or {"identifier": [link.get("identifier", {})]}
        if own := identifier_in(insurer, names.PAYER_ID):
            return own
        likeliest = _identifier(insurer, PAYER_ID_TYPES)
        given = (likeliest, *(str(each.get("value", "")) for each in _identifiers(insurer)))
        return next((each for each in given if each in known), likeliest)

    @property
    def member_id(self) -> str:
        insurances = self.claim["insurance"]
        coverage = self.follow(
            next((each for each in insurances if each.get("focal")), insurances[0])["coverage"]
        )
        patient = self.follow(self.claim["patient"])
        found = (
            coverage.get("subscriberId")
            or _typed_identifier(coverage, MEMBER_ID_TYPES)
            or _identifier(patient, MEMBER_ID_TYPES)
        )
        return str(found).upper()

    @property
    def requester(self) -> Requester:
        provider = self.follow(self.claim["provider"])
        # A role stands for its practitioner, and then for their organization.
        parties = [
            self.follow(provider.get("practitioner")),
            provider,
            self.follow(provider.get("organization")),
        ]
        contacts = [contact for each in parties for contact in each.get("contact", ())]
        members = {
            each["provider"].get("reference"): each["provider"] for each in self.claim.get("careTeam", ())
        }
        team = [self.follow(each) for each in members.values()]
        npis = (identifier_in(each, names.NPI) for each in (*parties, *team))
        people = sorted((*parties, *contacts), key=lambda each: isinstance(each.get("name"), str))
        phones = (
            point.get("value", "")
            for each in (*parties, *contacts)
            for point in each.get("telecom", ())
            if point.get("system") == "phone"
        )
        return Requester(
            provider_npi=next(filter(None, npis), ""),
            contact_name=next(filter(None, map(_name, people)), ""),
            contact_phone=re.sub(r"^1(?=[0-9]{10}$)", "", re.sub(r"[^0-9]", "", next(phones, ""))),
        )

    @property
    def numbers_asked_for(self) -> set[str]:
        """The case numbers and authorization numbers by which an inquiry narrows its search."""
        holders = (self.claim, *self.claim.get("item", ()))
        extensions = (extension_in(each, names.PAS + name) for each in holders for name in NUMBER_EXTENSIONS)
        return {each["valueString"].strip().upper() for each in extensions if "valueString" in each}

    @property
    def resources(self) -> list[Json]:
        return [*(each["resource"] for each in self._entries), *self.claim.get("contained", ())]

    @property
    def claim_url(self) -> str:
        return str(self._entries[0]["fullUrl"])

    def service(self, systems: list[str]) -> Service:
        """Returns what it asks for, by a code from one of these systems. Raises a Refusal."""
        item = self.claim["item"][0]
        product = item["productOrService"]
        served = _period(item, self.claim.get("supportingInfo", []))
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
        return dict(
            pair
            for each in self.resources
            if each["resourceType"] == "QuestionnaireResponse"
            for pair in _answers(each)
        )

    def follow(self, link: Json | None) -> Json:
        """Returns the resource that a Reference points at, or an empty one."""
        reference = link.get("reference", "") if isinstance(link, dict) else ""
        found: Json = self._contained.get(reference) or self._by_name.get(reference, {})
        return found

    @cached_property
    def _contained(self) -> dict[str, Json]:
        return {f"#{each.get('id')}": each for each in self.claim.get("contained", ())}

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


def _unwrapped(body: Any) -> Any:
    """Returns an operation's one resource, which FHIR lets a client send bare or in Parameters."""
    if not isinstance(body, dict) or body.get("resourceType") != "Parameters":
        return body
    check_valid(body, "Parameters")
    return next(
        (each.get("resource") for each in body.get("parameter", ()) if each.get("name") == "resource"), body
    )


def check_valid(resource: Any, resource_type: str) -> None:
    """Raises a 400 unless it is a valid resource of this type."""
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


def _identifier(resource: Json, types: tuple[str, ...]) -> str:
    """Returns the identifier that has one of these types, or else the first that is no NPI."""
    others = (each.get("value", "") for each in _identifiers(resource) if each.get("system") != names.NPI)
    return _typed_identifier(resource, types) or str(next(others, ""))


def _typed_identifier(resource: Json, types: tuple[str, ...]) -> str:
    for each in _identifiers(resource):
        if any(coding.get("code") in types for coding in each.get("type", {}).get("coding", ())):
            return str(each.get("value", ""))
    return ""


def _identifiers(resource: Json) -> list[Json]:
    identifiers = resource.get("identifier")
    return identifiers if isinstance(identifiers, list) else []


def _name(party: Json) -> str:
    """Returns the name of a person, an organization or an organization's contact."""
    name = party.get("name") or ""
    if isinstance(name, str):
        return name
    first = name[0] if isinstance(name, list) else name
    return first.get("text") or " ".join([*filter(None, first.get("given", ())), first.get("family", "")])


def _period(item: Json, supporting: list[Json]) -> Json:
    """Returns the days of a service: its item's, or else those that the Claim gives for the whole event."""
    events = (each for each in supporting if code_in(each["category"], names.PAS_CODES) in EVENT_CATEGORIES)
    for holder, prefix in ((item, "serviced"), *((each, "timing") for each in events)):
        if day := holder.get(f"{prefix}Date"):
            return {"start": day, "end": day}
        if period := holder.get(f"{prefix}Period"):
            return dict(period)
    return {}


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
