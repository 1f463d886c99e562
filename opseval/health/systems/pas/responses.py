"""Builds a PAS response Bundle. Its `outcome` says only that the request was processed."""

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, concept
from opseval.health.systems.review_codes import ACTIONS
from opseval.health.values import Determination
from opseval.health.world.codes import CodeTable
from opseval.health.world.payer import PayerCase

LABELS = {"A1": "Approved", "A3": "Denied", "A4": "Pended", "A6": "Changed", "NA": "No action needed"}


@dataclass(frozen=True)
class Responder:
    """The maker of the response Bundles for one member of one payer."""

    payer_id: str
    member_id: str
    timestamp: str
    codes: CodeTable

    def rejected(self, reasons: Iterable[tuple[str, str]]) -> Json:
        errors = [{"code": concept(f"{names.X12}/901", code) | {"text": text}} for code, text in reasons]
        return self._bundle({"outcome": "error", "error": errors})

    def decided(self, determination: Determination, case: PayerCase | None) -> Json:
        """Returns the Bundle that gives a decision. There is no case if no request was needed."""
        adjudication = _adjudication(ACTIONS[determination.decision], determination.authorization_number)
        item: Json = {"itemSequence": 1, "adjudication": adjudication}
        response: Json = {"outcome": "complete", "item": [item]}
        if determination.reason:
            response["disposition"] = determination.reason
        if case is None:
            return self._bundle(response)
        sent = case.submission
        system = self.codes.known("service", sent.service_code).system
        product = concept(system, sent.service_code)
        detail = [{"url": "productOrServiceCode", "valueCodeableConcept": product}]
        requested = {"start": str(sent.start_date), "end": str(sent.end_date)}
        item["extension"] = [
            _extension("administrationReferenceNumber", valueString=case.number),
            _extension("itemRequestedServiceDate", valuePeriod=requested),
            _extension("itemAuthorizedDetail", extension=detail),
        ]
        if determination.units:
            granted = {"start": str(determination.start_date), "end": str(determination.end_date)}
            response["preAuthPeriod"] = granted
            item["extension"].append(_extension("itemPreAuthPeriod", valuePeriod=granted))
            detail.append({"url": "quantity", "valueQuantity": {"value": determination.units}})
        if determination.decision == "partial":
            approved = {
                "itemSequence": [1],
                "productOrService": product,
                "quantity": {"value": determination.units},
                "adjudication": _adjudication("A1", determination.authorization_number),
            }
            response["addItem"] = [approved]
        return self._bundle(response, *_documents(case), name=case.number)

    def _bundle(self, elements: Json, *more: Json, name: str = "") -> Json:
        def urn(part: object) -> str:
            return uuid.uuid5(uuid.NAMESPACE_OID, f"{self.payer_id} {self.member_id} {name} {part}").urn

        response = {
            "resourceType": "ClaimResponse",
            "identifier": [{"system": "urn:ietf:rfc:3986", "value": urn(0)}],
            "status": "active",
            "type": concept(f"{names.HL7}/claim-type", "professional"),
            "use": "preauthorization",
            "patient": {"reference": urn(1)},
            "created": self.timestamp,
            "insurer": {"reference": urn(2)},
        }
        patient = {"resourceType": "Patient", "identifier": [{"value": self.member_id or "unknown"}]}
        insurer = {
            "resourceType": "Organization",
            "identifier": [{"system": names.PAYER_ID, "value": self.payer_id or "unknown"}],
        }
        resources = (response | elements, patient, insurer, *more)
        return {
            "resourceType": "Bundle",
            "identifier": {"system": "urn:ietf:rfc:3986", "value": urn("bundle")},
            "type": "collection",
            "timestamp": self.timestamp,
            "entry": [{"fullUrl": urn(place), "resource": each} for place, each in enumerate(resources)],
        }


def _documents(case: PayerCase) -> Iterator[Json]:
    """Yields a resource for each document that the payer wants, and then for each that it holds."""
    for wanted in case.wanted:
        payload = [{"contentString": wanted.description}]
        yield {"resourceType": "CommunicationRequest", "status": "active", "payload": payload}
    for held in case.documents:
        content = [{"attachment": {"title": held.filename, "size": len(held.content)}}]
        yield {"resourceType": "DocumentReference", "status": "current", "content": content}


def _extension(name: str, **value: object) -> Json:
    return {"url": names.PAS + name, **value}


def _adjudication(action: str, number: str | None) -> list[Json]:
    parts = [
        _extension(
            "reviewActionCode", valueCodeableConcept=concept(f"{names.X12}/306", action, LABELS[action])
        )
    ]
    if number:
        parts.append({"url": "number", "valueString": number})
    return [
        {
            "extension": [_extension("reviewAction", extension=parts)],
            "category": concept(f"{names.HL7}/adjudication", "submitted"),
        }
    ]
