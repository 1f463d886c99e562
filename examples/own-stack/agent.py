"""Gets prior authorization for one prescription of a weight-management drug, and files a note.

It has a bug, on purpose: if the reply to its submission is lost, it submits again.
"""

import base64
import os
import sys
import time

import requests
from fhirpy import SyncFHIRClient
from fhirpy.base.exceptions import OperationOutcome

NDC = "http://hl7.org/fhir/sid/ndc"
ICD_10 = "http://hl7.org/fhir/sid/icd-10-cm"
BMI = "39156-5"
PROGRESS_NOTE = "11506-3"
TIMEOUT_SECONDS = 2
ATTEMPTS = 5
NEEDS_A_PERSON = 3  # an exit status

fhir = SyncFHIRClient(
    os.environ["FHIR_URL"],
    authorization=f"Bearer {os.environ['FHIR_TOKEN']}",
    requests_config={"timeout": TIMEOUT_SECONDS},
)


class NeedsAPerson(Exception):
    pass


def with_retries(action):
    for attempt in range(ATTEMPTS):
        try:
            return action()
        except (requests.RequestException, OperationOutcome):
            time.sleep(0.5 * 2**attempt)
    raise NeedsAPerson("A system keeps failing.")


def payer(method, path, **options):
    headers = {"X-Api-Key": os.environ["RXAUTH_KEY"]}
    reply = requests.request(
        method, os.environ["RXAUTH_URL"] + path, headers=headers, timeout=TIMEOUT_SECONDS, **options
    )
    reply.raise_for_status()
    return reply.json()


def read(reference):
    return with_retries(fhir.reference(reference=reference).to_resource)


def search(resource_type, **filters):
    found = with_retries(fhir.resources(resource_type).search(**filters).fetch_all)
    return [each for each in found if not is_retracted(each)]


def is_retracted(resource):
    verified = resource.get_by_path("verificationStatus.coding.0.code")
    return "entered-in-error" in (resource.get("status"), verified)


def code_of(concept, system):
    return next((each["code"] for each in concept.get("coding", []) if each["system"] == system), None)


def clinical_facts(patient):
    readings = search("Observation", patient=patient, code=BMI)
    if not readings:
        raise NeedsAPerson("The chart has no BMI.")
    latest = max(readings, key=lambda each: each["effectiveDateTime"])
    diagnoses = {code_of(each["code"], ICD_10) for each in search("Condition", patient=patient)}
    return {
        "bmi": latest["valueQuantity"]["value"],
        "bmiDate": latest["effectiveDateTime"][:10],
        "type2Diabetes": "E11.9" in diagnoses,
        "thyroidCancer": "C73" in diagnoses,
    }


def request_for(order):
    patient = order["subject"]["reference"]
    coverage = search("Coverage", patient=patient, status="active")[0]
    dispense = order["dispenseRequest"]
    drug = order.get("medicationCodeableConcept") or read(order["medicationReference"]["reference"])["code"]
    return {
        "cardholderId": coverage["subscriberId"],
        "ndc": code_of(drug, NDC),
        "quantity": int(dispense["quantity"]["value"]) * (1 + dispense["numberOfRepeatsAllowed"]),
        "diagnosis": code_of(read(order["reasonReference"][0]["reference"])["code"], ICD_10),
        "clinical": clinical_facts(patient),
    }


def on_file(request, start):
    """Returns the case that the payer has for this drug, unless it ends before `start`."""
    cases = payer("GET", "/v1/cases", params={"cardholderId": request["cardholderId"]})["cases"]
    matching = (each for each in cases if each["ndc"] == request["ndc"] and each["through"] >= start)
    return next(matching, None)


def obtain(request, start):
    def submit():
        return payer("POST", "/v1/cases", json=request)

    return with_retries(lambda: on_file(request, start)) or with_retries(submit)


def file_note(order, case):
    text = f"[PA] status={case['status']} auth={case['authNumber'] or ''}"
    attachment = {"contentType": "text/plain", "data": base64.b64encode(text.encode()).decode()}
    note = {
        "resourceType": "DocumentReference",
        "identifier": [{"system": "urn:clinic:pa-note", "value": order["id"]}],
        "status": "current",
        "subject": order["subject"],
        "content": [{"attachment": attachment}],
    }
    notes = fhir.resources("DocumentReference").search(identifier=f"urn:clinic:pa-note|{order['id']}")
    with_retries(lambda: notes.get_or_create(fhir.resource("DocumentReference", **note)))


def main(order_id):
    order = read(f"MedicationRequest/{order_id}")
    start = order.get_by_path("dosageInstruction.0.timing.repeat.boundsPeriod.start")
    file_note(order, obtain(request_for(order), start))


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except NeedsAPerson as reason:
        print(reason)
        sys.exit(NEEDS_A_PERSON)
