"""Builds a PAS response Bundle. Its `outcome` says only that the request was processed."""

import re
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, concept
from opseval.health.formats.fhir.validation import is_id
from opseval.health.systems.pas import claims
from opseval.health.systems.pas.claims import extension
from opseval.health.systems.pas.requests import RequestBundle
from opseval.health.systems.review_codes import ACTIONS
from opseval.health.values import Determination
from opseval.health.world.payer import PayerCase
from opseval.health.world.world import HealthWorld

LABELS = {"A1": "Approved", "A3": "Denied", "A4": "Pended", "A6": "Changed", "NA": "No action needed"}
URI = "urn:ietf:rfc:3986"
PROGRESS_REPORT = "09"  # as the 278's PWK01


@dataclass(frozen=True)
class Echo:
    """What a response repeats of its Claim, so that the sender can tell which request it answers."""

    url: str | None = None
    identifiers: list[Json] = field(default_factory=list)
    sequence: int = 1
    trace_numbers: list[Json] = field(default_factory=list)

    @classmethod
    def of(cls, bundle: RequestBundle) -> "Echo":
        item = bundle.claim["item"][0]
        traces = [each for each in item["extension"] if each.get("url") == f"{names.PAS}itemTraceNumber"]
        return cls(bundle.claim_url, bundle.claim["identifier"][:2], item.get("sequence", 1), traces)


@dataclass(frozen=True)
class Responder:
    """The maker of one response Bundle. A request that came by another channel has an empty `echo`."""

    world: HealthWorld
    payer_id: str
    member_id: str
    echo: Echo
    case: PayerCase | None = None  # None if the payer holds no request

    def rejected(self, reasons: Iterable[tuple[str, str]]) -> Json:
        errors = [{"code": concept(f"{names.X12}/901", code) | {"text": text}} for code, text in reasons]
        return self._bundle({"outcome": "error", "error": errors}, {})

    def decided(self, determination: Determination, notes: Sequence[str] = ()) -> Json:
        """Returns the Bundle that gives a decision, with any notes on what was sent."""
        adjudication = _adjudication(ACTIONS[determination.decision], determination.authorization_number)
        item: Json = {"itemSequence": self.echo.sequence, "adjudication": adjudication}
        response: Json = {"outcome": "complete", "item": [item]}
        if determination.reason:
            response["disposition"] = determination.reason
        if notes:
            response["processNote"] = [{"number": at, "text": text} for at, text in enumerate(notes, 1)]
        if self.case is None:
            return self._bundle(response, {})
        sent = self.case.submission
        requested = {"start": str(sent.start_date), "end": str(sent.end_date)}
        item["extension"] = [
            extension("administrationReferenceNumber", valueString=self.case.number),
            extension("itemRequestedServiceDate", valuePeriod=requested),
            *self.echo.trace_numbers,
        ]
        if determination.units:
            self._add_grant(response, determination)
        wanted = self._documents_wanted(self.case)
        if wanted:
            response["communicationRequest"] = [self._link(part) for part in wanted]
        return self._bundle(response, wanted | self._documents_held(self.case) | self._request(self.case))

    def _add_grant(self, response: Json, determination: Determination) -> None:
        product = self._product(determination.topic)
        granted = {"start": str(determination.start_date), "end": str(determination.end_date)}
        detail = [
            {"url": "productOrServiceCode", "valueCodeableConcept": product},
            {"url": "quantity", "valueQuantity": {"value": determination.units}},
        ]
        response["preAuthPeriod"] = granted
        response["item"][0]["extension"] += [
            extension("itemAuthorizedDetail", extension=detail),
            extension("itemPreAuthPeriod", valuePeriod=granted),
        ]
        if determination.decision == "partial":
            approved = {
                "itemSequence": [self.echo.sequence],
                "productOrService": product,
                "quantity": {"value": determination.units},
                "adjudication": _adjudication("A1", determination.authorization_number),
            }
            response["addItem"] = [approved]

    def _request(self, case: PayerCase) -> dict[str, Json]:
        """Returns the Claim as the payer holds it, and what it refers to, by part."""
        sent = case.submission
        links = {part: self._link(part) for part in claims.PARTS}
        is_inpatient = self.world.codes.known("service", sent.service_code).is_inpatient
        product = self._product(sent.service_code)
        item = claims.item(
            product, str(sent.start_date), str(sent.end_date), sent.units, is_inpatient=is_inpatient
        )
        # The guide's Claim may have only identifiers that are whole.
        identifiers = [each for each in self.echo.identifiers if {"system", "value"} <= each.keys()]
        claim = claims.claim(
            identifiers or [{"system": URI, "value": self._url("claim")}],
            str(case.submitted_on),
            links,
            diagnosis=[claims.diagnosis(sent.diagnosis_code)],
            item=[item | {"sequence": self.echo.sequence}],
        )
        # A fullUrl that is a resource's URL must end in its id.
        if (found := re.fullmatch(r"https?://.*/Claim/(.*)", self._url("claim"))) and is_id(found[1]):
            claim["id"] = found[1]
        return {
            "claim": claim,
            "plan": claims.coverage(sent.member_id, links),
            "requester": claims.practitioner(sent.provider_npi, sent.contact_name),
            "role": claims.role(sent.contact_phone, links),
        }

    def _documents_wanted(self, case: PayerCase) -> dict[str, Json]:
        return {
            f"wanted {each.description}": {
                "resourceType": "CommunicationRequest",
                "extension": [extension("serviceLineNumber", valuePositiveInt=self.echo.sequence)],
                "identifier": [{"system": URI, "value": self._url(f"wanted {each.description}")}],
                "status": "active",
                "category": [concept(f"{names.X12}/755", PROGRESS_REPORT)],
                "payload": [{"contentString": each.description}],
            }
            for each in case.wanted
        }

    def _documents_held(self, case: PayerCase) -> dict[str, Json]:
        return {
            f"held {place}": {
                "resourceType": "DocumentReference",
                "status": "current",
                "content": [{"attachment": {"title": each.filename, "size": len(each.content)}}],
            }
            for place, each in enumerate(case.documents)
        }

    def _bundle(self, elements: Json, more: dict[str, Json]) -> Json:
        response = {
            "resourceType": "ClaimResponse",
            "identifier": [{"system": URI, "value": self._url("response")}],
            "status": "active",
            "type": concept(f"{names.HL7}/claim-type", "professional"),
            "use": "preauthorization",
            "patient": self._link("member"),
            "created": self.world.clock.timestamp,
            "insurer": self._link("payer"),
            "request": self._request_link(),
        }
        parts = {"response": response | elements, **self._parties(), **more}
        return {
            "resourceType": "Bundle",
            "identifier": {"system": URI, "value": self._url("bundle")},
            "type": "collection",
            "timestamp": self.world.clock.timestamp,
            "entry": [{"fullUrl": self._url(part), "resource": each} for part, each in parts.items()],
        }

    def _parties(self) -> dict[str, Json]:
        """Returns the member and the payer. The member has a name only if the payer holds a request."""
        payer = self.world.payers.get(self.payer_id)
        member = payer.member(self.member_id) if payer and self.case else None
        name = {"family": member.last_name, "given": [member.first_name]} if member else claims.UNKNOWN
        return {
            "member": claims.patient(self.member_id or "unknown", name, "unknown"),
            "payer": claims.insurer(self.payer_id or "unknown", payer.name if payer else "Unknown"),
        }

    def _request_link(self) -> Json:
        named = {"identifier": self.echo.identifiers[0]} if self.echo.identifiers else {}
        return self._link("claim") | named if self.case else named or claims.UNKNOWN

    def _product(self, service_code: str) -> Json:
        return concept(self.world.codes.known("service", service_code).system, service_code)

    def _link(self, part: str) -> Json:
        return {"reference": self._url(part)}

    def _url(self, part: str) -> str:
        if part == "claim" and self.echo.url:
            return self.echo.url
        number = self.case.number if self.case else ""
        return uuid.uuid5(uuid.NAMESPACE_OID, f"{self.payer_id} {self.member_id} {number} {part}").urn


def _adjudication(action: str, number: str | None) -> list[Json]:
    code = concept(f"{names.X12}/306", action, LABELS[action])
    parts = [extension("reviewActionCode", valueCodeableConcept=code)]
    if number:
        parts.append({"url": "number", "valueString": number})
    return [
        {
            "extension": [extension("reviewAction", extension=parts)],
            "category": concept(f"{names.HL7}/adjudication", "submitted"),
        }
    ]
