"""The clerical half of the tutorial's agent: logging in, reading the order and recording the decision.

It expects a tidy chart and a payer that decides at once. examples/api_agent.py handles more.
"""

import base64
import math
import re
from typing import Any

import httpx
import pyotp

Json = dict[str, Any]

TIMEOUT_SECONDS = 2
WEIGHT_LOINC = "29463-7"
TUBERCULOSIS_LOINC = "71773-6"
HEPATITIS_B_LOINC = "5195-3"
METHOTREXATE_RXNORM = "6851"
MG_PER_VIAL = 100
UNITS_PER_VIAL = 10


def log_in_to_chart(fhir: Json) -> httpx.Client:
    """Return a client for the FHIR server."""
    secret = (fhir["client_id"], fhir["client_secret"])
    reply = httpx.post(fhir["token_url"], data={"grant_type": "client_credentials"}, auth=secret)
    return client(fhir["url"], reply.raise_for_status().json()["access_token"])


def log_in_to_payer(portal: Json, payer_id: str) -> httpx.Client:
    """Return a client for one payer's part of the portal's API."""
    code = pyotp.TOTP(portal["totp_secret"]).now()
    login = {"username": portal["username"], "password": portal["password"], "totp": code}
    reply = httpx.post(f"{portal['url']}/api/login", json=login)
    return client(f"{portal['url']}/api/payers/{payer_id}", reply.raise_for_status().json()["token"])


def client(url: str, token: str) -> httpx.Client:
    """Return a client that sends a bearer token."""
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=TIMEOUT_SECONDS)


def get(system: httpx.Client, path: str, **query: str) -> Any:
    """Return the JSON at a path."""
    return system.get(path, params=query).raise_for_status().json()


def first_match(chart: httpx.Client, resource_type: str, **query: str) -> Json:
    """Return the first resource that a search finds."""
    return get(chart, resource_type, **query)["entry"][0]["resource"]


def latest_result(chart: httpx.Client, patient: str, loinc: str) -> Json:
    """Return the patient's newest final Observation with this code."""
    return first_match(chart, "Observation", patient=patient, code=loinc, status="final", _sort="-date")


def clinical_answers(chart: httpx.Client, patient: str) -> Json:
    """Return the answers to the payer's clinical questions."""
    weight = latest_result(chart, patient, WEIGHT_LOINC)
    tuberculosis = latest_result(chart, patient, TUBERCULOSIS_LOINC)
    hepatitis = latest_result(chart, patient, HEPATITIS_B_LOINC)
    valid = {"status:not": "entered-in-error"}
    methotrexate = first_match(
        chart, "MedicationStatement", patient=patient, code=METHOTREXATE_RXNORM, **valid
    )
    return {
        "weight_kg": weight["valueQuantity"]["value"],
        "tb_result": tuberculosis["valueCodeableConcept"]["text"].lower(),
        "tb_date": tuberculosis["effectiveDateTime"][:10],
        "hepatitis_b_result": hepatitis["valueCodeableConcept"]["text"].lower(),
        "methotrexate_taken": "yes",
        "methotrexate_start": methotrexate["effectivePeriod"]["start"],
        "methotrexate_end": methotrexate["effectivePeriod"]["end"],
    }


def in_system(entries: list[Json], system: str) -> Json:
    """Return the first coding, identifier or contact whose system has this text in its name."""
    return next(entry for entry in entries if system in entry["system"].lower())


def read_order(chart: httpx.Client, task_reference: str) -> tuple[str, Json]:
    """Return the payer's id, and the request to send it, for the order of a work-queue Task."""
    order = get(chart, get(chart, task_reference)["focus"]["reference"])
    patient = order["subject"]["reference"]
    coverage = first_match(chart, "Coverage", patient=patient, status="active")
    payer = get(chart, coverage["payor"][0]["reference"])
    condition = get(chart, order["reasonReference"][0]["reference"])
    doctor = get(chart, order["requester"]["reference"])
    answers = clinical_answers(chart, patient)

    dosage = order["dosageInstruction"][0]
    schedule = dosage["timing"]["repeat"]
    dose_mg = dosage["doseAndRate"][0]["doseQuantity"]["value"] * answers["weight_kg"]
    name = doctor["name"][0]
    phone_digits = re.sub(r"\D", "", in_system(doctor["telecom"], "phone")["value"])
    request = {
        "member_id": coverage["subscriberId"],
        "service_code": in_system(order["medicationCodeableConcept"]["coding"], "hcpcs")["code"],
        "diagnosis_code": in_system(condition["code"]["coding"], "icd-10-cm")["code"],
        "units": math.ceil(dose_mg / MG_PER_VIAL) * UNITS_PER_VIAL * schedule["count"],
        "start_date": schedule["boundsPeriod"]["start"],
        "end_date": schedule["boundsPeriod"]["end"],
        "provider_npi": in_system(doctor["identifier"], "us-npi")["value"],
        "contact_name": " ".join([*name["given"], name["family"]]),
        "contact_phone": phone_digits[-10:],
        "answers": answers,
    }
    return payer["identifier"][0]["value"], request


def find_request(payer: httpx.Client, request: Json) -> Json | None:
    """Return the payer's answer to a request for the same member, service and dates, if it holds one."""
    for answer in get(payer, "authorizations", member_id=request["member_id"]):
        held = answer["requested"]
        overlaps = held["start_date"] <= request["end_date"] and request["start_date"] <= held["end_date"]
        if overlaps and held["service_code"] == request["service_code"]:
            return answer
    return None


def record_decision(chart: httpx.Client, task_reference: str, answer: Json) -> None:
    """File a note with the payer's decision, and complete the work-queue Task."""
    result = {
        "decision": answer["decision"],
        "reference": answer["authorization_number"] or answer["case_number"],
    }
    if granted := answer["granted"]:
        result |= {"units": str(granted["units"]), "start": granted["start_date"], "end": granted["end_date"]}

    task = get(chart, task_reference)
    text = "\n".join(f"{name}: {value}" for name, value in result.items())
    attachment = {"contentType": "text/plain", "data": base64.b64encode(text.encode()).decode()}
    note = {
        "resourceType": "DocumentReference",
        "status": "current",
        "subject": task["for"],
        "content": [{"attachment": attachment}],
    }
    chart.post("DocumentReference", json=note).raise_for_status()

    task["status"] = "completed"
    task["output"] = [{"type": {"text": name}, "valueString": value} for name, value in result.items()]
    version = task["meta"]["versionId"]
    chart.put(task_reference, json=task, headers={"If-Match": f'W/"{version}"'}).raise_for_status()
