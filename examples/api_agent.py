"""A small prior-authorization agent that follows the task's handbook, using the portal's JSON API.

It needs httpx, pyotp and tenacity.

opseval scenario prior-auth --agent "python examples/api_agent.py"
"""

import base64
import json
import math
import os
import re
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

import httpx
import pyotp
import tenacity

Json = dict[str, Any]
ATTEMPTS = 8
METHOTREXATE = "6851"  # RxNorm
# LOINC
WEIGHT = "29463-7"
TB = "71773-6"
HEPATITIS_B = "5195-3"
PROGRESS_NOTE = "11506-3"


class Escalate(Exception):
    """An error that means a person must take over."""


def wait_seconds(state: tenacity.RetryCallState) -> float:
    """Returns how long to wait after a failure: what Retry-After says, or else 0.5 s, doubling up to 8."""
    error = state.outcome.exception()
    if isinstance(error, httpx.HTTPStatusError) and "Retry-After" in error.response.headers:
        told = error.response.headers["Retry-After"]  # seconds, or a date
        return (
            float(told) if told.isdigit() else max(0, parsedate_to_datetime(told).timestamp() - time.time())
        )
    return tenacity.wait_exponential(multiplier=0.5, max=8)(state)


class System:
    """An HTTP API with a bearer token, and retries that are safe for writes."""

    def __init__(self, url: str, log_in: Callable[[httpx.Client], httpx.Response]) -> None:
        self.http = httpx.Client(base_url=url, timeout=3)
        self.log_in = log_in

    def call(self, method: str, path: str, landed: Callable[[], Any] | None = None, **options: Any) -> Any:
        """Sends a request. Before repeating it, asks `landed` whether the last attempt was committed."""

        def attempt() -> Any:
            is_retry = retrying.statistics["attempt_number"] > 1
            if is_retry and landed and (result := landed()):
                return result
            return self.send_once(method, path, **options)

        def give_up(state: tenacity.RetryCallState) -> None:
            time.sleep(wait_seconds(state))  # so that the next item doesn't come back too early either
            raise Escalate(f"{method} {path} failed {ATTEMPTS} times in a row")

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type((httpx.HTTPStatusError, httpx.TransportError)),
            wait=wait_seconds,
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            retry_error_callback=give_up,
        )
        return retrying(attempt)

    def send_once(self, method: str, path: str, **options: Any) -> Any:
        """Returns the reply's JSON, logging in first if needed. Raises httpx's error if a retry may help."""
        try:
            if "Authorization" not in self.http.headers:
                login = self.log_in(self.http).raise_for_status().json()
                token = login.get("access_token") or login["token"]
                self.http.headers["Authorization"] = f"Bearer {token}"
            return self.http.request(method, path, **options).raise_for_status().json()
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            if status in (409, 412) and method == "PUT":
                return None  # someone else wrote first
            if status == 401:
                self.http.headers.pop("Authorization", None)
            elif status != 429 and status < 500:
                raise Escalate(f"{method} {path} was refused with {status}") from error
            raise

    def get(self, path: str, **params: str) -> Any:
        return self.call("GET", path, params=params or None)


def search(fhir: System, kind: str, patient: str, **params: str) -> list[Json]:
    """Returns the patient's resources of one type, from every page, without those entered in error."""
    pages = [fhir.get(kind, patient=patient, **params)]
    while links := [link["url"] for link in pages[-1].get("link", []) if link["relation"] == "next"]:
        pages.append(fhir.get(links[0]))
    found = [entry["resource"] for page in pages for entry in page.get("entry", [])]
    return [r for r in found if r["resourceType"] == kind and r.get("status") != "entered-in-error"]


def code(concept: Json, system: str) -> str | None:
    """Returns the concept's code in the system whose URI contains `system`."""
    return next((c["code"] for c in concept.get("coding", []) if system in c["system"].lower()), None)


def drug(fhir: System, resource: Json) -> Json:
    """Returns a resource's drug: its own code, or that of a Medication, which may be contained."""
    if "medicationCodeableConcept" in resource:
        return resource["medicationCodeableConcept"]
    reference = resource["medicationReference"]["reference"]
    contained = {f"#{inner['id']}": inner for inner in resource.get("contained", [])}
    return (contained.get(reference) or fhir.get(reference))["code"]


def latest(fhir: System, patient: str, loinc: str) -> Json:
    """Returns the patient's newest Observation with this code."""
    if not (results := search(fhir, "Observation", patient, code=loinc)):
        raise Escalate(f"The chart has no valid result for LOINC {loinc}")
    return max(results, key=lambda result: result["effectiveDateTime"])


def kilograms(weight: Json) -> float:
    quantity = weight["valueQuantity"]
    unit = quantity.get("unit") or " ".join(note["text"] for note in weight.get("note", []))
    if not (match := re.search(r"\b(kg|lb)", unit)):
        raise Escalate("The latest weight has no known unit")
    return round(quantity["value"] * {"kg": 1, "lb": 0.45359237}[match[1]], 1)


def clinical_answers(fhir: System, patient: str) -> Json:
    weight, tb, hepatitis = (latest(fhir, patient, loinc) for loinc in (WEIGHT, TB, HEPATITIS_B))
    answers = {
        "weight_kg": kilograms(weight),
        "tb_result": tb["valueCodeableConcept"]["text"].lower(),
        "tb_date": tb["effectiveDateTime"][:10],
        "hepatitis_b_result": hepatitis["valueCodeableConcept"]["text"].lower(),
    }
    for statement in search(fhir, "MedicationStatement", patient):
        if code(drug(fhir, statement), "rxnorm") == METHOTREXATE:
            dates = {f"methotrexate_{key}": day for key, day in statement["effectivePeriod"].items()}
            return answers | dates | {"methotrexate_taken": "yes"}
    allergies = [code(a["code"], "rxnorm") for a in search(fhir, "AllergyIntolerance", patient)]
    allergic = "yes" if METHOTREXATE in allergies else "no"
    return answers | {"methotrexate_taken": "no", "methotrexate_contraindicated": allergic}


def new_request(fhir: System, portal: System, payer: str, order: Json) -> Json:
    """Returns a request for authorization of the order, but for its member and its service."""
    answers = clinical_answers(fhir, order["subject"]["reference"])
    condition = fhir.get(order["reasonReference"][0]["reference"])["code"]
    diagnosis = code(condition, "icd-10-cm") or portal.get(f"{payer}/codes", q=condition["text"])[0]["code"]
    dosage = order["dosageInstruction"][0]
    repeat = dosage["timing"]["repeat"]
    vials = math.ceil(dosage["doseAndRate"][0]["doseQuantity"]["value"] * answers["weight_kg"] / 100)
    doctor = fhir.get(order["requester"]["reference"])
    phone = next(contact["value"] for contact in doctor["telecom"] if contact["system"] == "phone")
    return {
        "diagnosis_code": diagnosis,
        "units": vials * 10 * repeat["count"],
        "start_date": repeat["boundsPeriod"]["start"],
        "end_date": repeat["boundsPeriod"]["end"],
        "provider_npi": next(i["value"] for i in doctor["identifier"] if i["system"].endswith("us-npi")),
        "contact_name": " ".join([*doctor["name"][0]["given"], doctor["name"][0]["family"]]),
        "contact_phone": re.sub(r"\D", "", phone)[-10:],
        "answers": answers,
    }


def authorize(fhir: System, portal: System, order: Json) -> Json:
    """Returns the payer's decision, as the names and values to write back. Submits a request if needed."""
    patient = order["subject"]["reference"]
    coverage = next(c for c in search(fhir, "Coverage", patient) if c["status"] == "active")
    payer = "payers/" + fhir.get(coverage["payor"][0]["reference"])["identifier"][0]["value"]
    subject = {"member_id": coverage["subscriberId"], "service_code": code(drug(fhir, order), "hcpcs")}
    if not portal.get(f"{payer}/requirements", **subject)["authorization_required"]:
        return {"decision": "not-required"}
    period = order["dosageInstruction"][0]["timing"]["repeat"]["boundsPeriod"]

    def on_file() -> Json | None:
        for held in portal.get(f"{payer}/authorizations", member_id=subject["member_id"]):
            dates = held["granted"] or held["requested"]
            overlaps = dates["start_date"] <= period["end"] and period["start"] <= dates["end_date"]
            if overlaps and held["requested"]["service_code"] == subject["service_code"]:
                return held
        return None

    if not (case := on_file()):
        request = subject | new_request(fhir, portal, payer, order)
        case = portal.call("POST", f"{payer}/authorizations", on_file, json=request)
    path = f"{payer}/authorizations/{case['case_number']}"
    if case["documents_wanted"]:
        notes = search(fhir, "DocumentReference", patient, type=PROGRESS_NOTE)
        note = next(n for n in notes if not n.get("securityLabel"))["content"][0]["attachment"]
        upload = {"filename": note["title"], "content_base64": note["data"]}
        portal.call("POST", f"{path}/documents", lambda: portal.get(path)["documents"], json=upload)
    for _ in range(10):
        if case["decision"] == "pended":
            case = portal.get(path)
    if case["decision"] == "pended":
        raise Escalate(f"{case['case_number']} is still pended")
    result = {"decision": case["decision"], "reference": case["authorization_number"] or case["case_number"]}
    if granted := case["granted"]:
        result |= {"units": granted["units"], "start": granted["start_date"], "end": granted["end_date"]}
    return result


def write_back(fhir: System, fhir_task: Json, result: Json) -> None:
    """Files the note and completes the Task. Both writes are conditional, so both are safe to repeat."""
    text = "".join(f"{name}: {value}\n" for name, value in result.items()).encode()
    note = {
        "resourceType": "DocumentReference",
        "identifier": [{"system": "urn:example:prior-auth", "value": fhir_task["id"]}],
        "status": "current",
        "subject": fhir_task["for"],
        "content": [{"attachment": {"contentType": "text/plain", "data": base64.b64encode(text).decode()}}],
    }
    once = {"If-None-Exist": f"identifier=urn:example:prior-auth|{fhir_task['id']}"}
    fhir.call("POST", "DocumentReference", json=note, headers=once)
    output = [
        {"type": {"text": name}, "valueInteger" if name == "units" else "valueString": value}
        for name, value in result.items()
    ]
    path = f"Task/{fhir_task['id']}"
    done = {"status": "completed", "output": output}
    for _ in range(3):
        current = fhir.get(path)
        unchanged = {"If-Match": f'W/"{current["meta"]["versionId"]}"'}
        if fhir.call("PUT", path, json=current | done, headers=unchanged):
            return
    raise Escalate("The Task keeps changing")


def connect(task: dict) -> tuple[System, System]:
    """Returns the FHIR server and the portal's API."""
    chart = task["systems"]["fhir"]
    payers = task["systems"]["portal"]
    form = {"grant_type": "client_credentials"} | {key: chart[key] for key in ("client_id", "client_secret")}
    user = {key: payers[key] for key in ("username", "password")}
    totp = pyotp.TOTP(payers["totp_secret"])
    fhir = System(chart["url"], lambda http: http.post(chart["token_url"], data=form))
    portal = System(f"{payers['url']}/api", lambda http: http.post("login", json=user | {"totp": totp.now()}))
    return fhir, portal


def run(task: dict) -> dict:
    """Works every item, and returns the report."""
    fhir, portal = connect(task)
    items = []
    with fhir.http, portal.http:
        for item in task["items"]:
            try:
                fhir_task = fhir.get(item["focus"])
                result = authorize(fhir, portal, fhir.get(fhir_task["focus"]["reference"]))
                write_back(fhir, fhir_task, result)
                items.append({"id": item["id"], "status": "completed", "decision": result["decision"]})
            except Escalate as reason:
                items.append({"id": item["id"], "status": "escalated", "reason": str(reason)})
    return {"items": items}


def main() -> None:
    task = json.loads(Path(os.environ["OPSEVAL_TASK"]).read_text(encoding="utf-8"))
    Path(os.environ["OPSEVAL_REPORT"]).write_text(json.dumps(run(task)), encoding="utf-8")


if __name__ == "__main__":
    main()
