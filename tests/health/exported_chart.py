"""A made-up patient as a generator exports one: a transaction whose entries are linked by UUID."""

import uuid

from opseval.health.formats.fhir.names import HL7, ICD10CM, SNOMED, UCUM

LOINC = "http://loinc.org"
WEIGHT, HEIGHT, PRESSURE, SYSTOLIC, POTASSIUM = "29463-7", "8302-2", "85354-9", "8480-6", "2823-3"
VISITS = {"early": "2021-04-06T10:00:00-07:00", "late": "2024-09-17T15:30:00-07:00"}


def urn(name):
    return uuid.uuid5(uuid.NAMESPACE_OID, name).urn


def link(name):
    return {"reference": urn(name)}


def coded(system, code, **more):
    return {"coding": [{"system": system, "code": code}], **more}


def amount(value, unit):
    return {"value": value, "unit": unit, "system": UCUM, "code": unit}


def encounter(visit, **more):
    return {
        "resourceType": "Encounter",
        "status": "finished",
        "class": {"system": f"{HL7}/v3-ActCode", "code": "AMB"},
        "subject": link("patient"),
        "period": {"start": VISITS[visit], "end": VISITS[visit]},
        **more,
    }


def result(visit, code, text, category="vital-signs", **value):
    return {
        "resourceType": "Observation",
        "status": "final",
        "category": [coded(f"{HL7}/observation-category", category)],
        "code": coded(LOINC, code, text=text),
        "subject": link("patient"),
        "encounter": link(visit),
        "effectiveDateTime": VISITS[visit],
        **value,
    }


def resources():
    """By a name, from which each one's UUID is made."""
    patient, systolic = link("patient"), coded(LOINC, SYSTOLIC)
    return {
        "patient": {
            "resourceType": "Patient",
            "name": [{"family": "Quillfeather", "given": ["Odile"]}],
            "gender": "female",
            "birthDate": "1983-08-21",
            "address": [{"city": "Eastmere", "state": "OR"}],
        },
        "clinic": {"resourceType": "Organization", "name": "Larkspur Clinic"},
        "early": encounter("early"),
        "late": encounter("late", serviceProvider=link("clinic")),
        "old-weight": result("early", WEIGHT, "Weighed in shoes", valueQuantity=amount(58, "kg")),
        "new-weight": result("late", WEIGHT, "Weighed barefoot", valueQuantity=amount(63.5, "kg")),
        "height": result("early", HEIGHT, "Stature", valueQuantity=amount(166, "cm")),
        "pressure": result(
            "late", PRESSURE, "Cuff", component=[{"code": systolic, "valueQuantity": amount(124, "mm[Hg]")}]
        ),
        "potassium": result("late", POTASSIUM, "K", "laboratory", valueQuantity=amount(4.4, "mmol/L")),
        "report": {
            "resourceType": "DiagnosticReport",
            "status": "final",
            "code": coded(LOINC, "24326-1"),
            "subject": patient,
            "result": [link("potassium")],
        },
        "condition": {
            "resourceType": "Condition",
            "clinicalStatus": coded(f"{HL7}/condition-clinical", "active"),
            "code": {
                "coding": [{"system": SNOMED, "code": "195967001"}, {"system": ICD10CM, "code": "J45.909"}],
                "text": "Asthma",
            },
            "subject": patient,
        },
        "shot": {
            "resourceType": "Immunization",
            "status": "completed",
            "vaccineCode": coded("http://hl7.org/fhir/sid/cvx", "115"),
            "patient": patient,
            "occurrenceDateTime": VISITS["early"],
        },
        "claim": {
            "resourceType": "Claim",
            "contained": [
                {
                    "resourceType": "Coverage",
                    "id": "plan",
                    "status": "active",
                    "beneficiary": patient,
                    "payor": [{"display": "Self-pay"}],
                }
            ],
            "status": "active",
            "type": coded(f"{HL7}/claim-type", "professional"),
            "use": "claim",
            "patient": patient,
            "created": VISITS["late"],
            "provider": link("clinic"),
            "priority": coded(f"{HL7}/processpriority", "normal"),
            "insurance": [{"sequence": 1, "focal": True, "coverage": {"reference": "#plan"}}],
        },
    }


def transaction():
    entries = [
        {
            "fullUrl": urn(name),
            "resource": each | {"id": urn(name).removeprefix("urn:uuid:")},
            "request": {"method": "POST", "url": each["resourceType"]},
        }
        for name, each in resources().items()
    ]
    return {"resourceType": "Bundle", "type": "transaction", "entry": entries}
