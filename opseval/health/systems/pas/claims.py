"""A request as the resources that PAS 2.2.1 asks for. The payer and the reference both build them."""

from collections.abc import Mapping
from typing import Any

from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, concept

# The type of each resource that a Claim refers to, by its part.
PARTS = {
    "member": "Patient",
    "payer": "Organization",
    "plan": "Coverage",
    "requester": "Practitioner",
    "role": "PractitionerRole",
}
PAYER_ID_TYPE = concept("http://hl7.org/fhir/us/carin-bb/CodeSystem/C4BBIdentifierType", "payerid")
PLACES_OF_SERVICE = "https://www.cms.gov/Medicare/Coding/place-of-service-codes/Place_of_Service_Code_Set"
UNKNOWN = {"extension": [{"url": names.DATA_ABSENT, "valueCode": "unknown"}]}

Links = Mapping[str, Json]  # a Reference for each of PARTS


def extension(name: str, **value: object) -> Json:
    return {"url": names.PAS + name, **value}


def claim(identifiers: list[Json], created: str, links: Links, **elements: Any) -> Json:
    return {
        "resourceType": "Claim",
        "identifier": identifiers,
        "status": "active",
        "type": concept(f"{names.HL7}/claim-type", "professional"),
        "use": "preauthorization",
        "patient": links["member"],
        "created": created,
        "insurer": links["payer"],
        "provider": links["role"],
        "priority": concept(f"{names.HL7}/processpriority", "normal"),
        "insurance": [{"sequence": 1, "focal": True, "coverage": links["plan"]}],
        **elements,
    }


def item(product: Json, start: str, end: str, units: object, *, is_inpatient: bool = False) -> Json:
    return {
        "extension": [
            extension(
                "serviceItemRequestType",
                valueCodeableConcept=concept(f"{names.X12}/1525", "AR" if is_inpatient else "HS"),
            ),
            extension("certificationType", valueCodeableConcept=concept(f"{names.X12}/1322", "I")),
        ],
        "sequence": 1,
        "category": concept(f"{names.X12}/1365", "1"),
        "productOrService": product,
        "servicedPeriod": {"start": start, "end": end},
        "locationCodeableConcept": concept(PLACES_OF_SERVICE, "21" if is_inpatient else "11"),
        "quantity": {"value": units},
    }


def diagnosis(code: str) -> Json:
    return {"sequence": 1, "diagnosisCodeableConcept": concept(names.ICD10CM, code)}


def patient(member_id: str, name: Json, gender: str) -> Json:
    return {
        "resourceType": "Patient",
        "identifier": [_member_identifier(member_id)],
        "name": [name],
        "gender": gender,
    }


def insurer(payer_id: str, name: str) -> Json:
    identifier = {"type": PAYER_ID_TYPE, "system": names.PAYER_ID, "value": payer_id}
    return {"resourceType": "Organization", "identifier": [identifier], "active": True, "name": name}


def coverage(member_id: str, links: Links) -> Json:
    oneself = [
        {"system": f"{names.HL7}/subscriber-relationship", "code": "self"},
        {"system": f"{names.X12}/1069", "code": "18"},
    ]
    return {
        "resourceType": "Coverage",
        "identifier": [_member_identifier(member_id)],
        "status": "active",
        "subscriberId": member_id,
        "beneficiary": links["member"],
        "relationship": {"coding": oneself},
        "payor": [links["payer"]],
    }


def practitioner(npi: str, name: str) -> Json:
    return {
        "resourceType": "Practitioner",
        "identifier": [{"system": names.NPI, "value": npi}],
        "name": [{"text": name, "family": name.split()[-1]}],
    }


def role(phone: str, links: Links) -> Json:
    telecom = [{"system": "phone", "value": phone}]
    return {"resourceType": "PractitionerRole", "practitioner": links["requester"], "telecom": telecom}


def _member_identifier(member_id: str) -> Json:
    return {"type": concept(f"{names.HL7}/v2-0203", "MB"), "system": names.MEMBER_ID, "value": member_id}
