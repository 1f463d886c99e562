"""An agent whose every call to the payer is made by the vendor's own client.

Its argument is `looks` or `resubmits`: what it does when a submission's reply is lost.
"""

import json
import os
import sys
from pathlib import Path

import pokitdok
import requests

from examples import api_agent as chart

DECISIONS = {"certified_in_total": "approved", "modified": "partial", "not_certified": "denied"}


def authorize(fhir, payer, order, partner, member):
    wanted = chart.new_request(fhir, None, "", order)
    service = {"procedure_code": chart.code(chart.drug(fhir, order), "hcpcs"), "quantity": wanted["units"]}
    event = {key: wanted[key] for key in ("start_date", "end_date")}
    body = partner | {
        "provider": {"npi": wanted["provider_npi"]},
        "patient": member,
        "event": event | {"services": [service], "diagnoses": [{"code": wanted["diagnosis_code"]}]},
        "clinical": wanted["answers"],
    }

    def on_file():
        for held in payer.request("/authorizations/", member_id=member["id"])["data"]:
            is_current = held["event"]["end_date"] >= event["start_date"]
            if is_current and held["event"]["services"][0]["procedure_code"] == service["procedure_code"]:
                return held
        return None

    held = on_file()
    while held is None:
        try:
            held = payer.request("/authorizations/", method="post", data=body)["data"]
        except requests.ConnectionError:
            held = on_file() if sys.argv[1] == "looks" else None
    granted = held["event"]
    decision = DECISIONS[granted["review"]["certification_action"]]
    if decision == "denied":
        return {"decision": decision, "reference": held["id"]}
    grant = {
        "units": granted["services"][0]["quantity"],
        "start": granted["start_date"],
        "end": granted["end_date"],
    }
    return {"decision": decision, "reference": granted["review"]["certification_number"], **grant}


def answer(fhir, payer, work):
    focus = fhir.get(work["focus"]["reference"])
    patient = fhir.get(work["for"]["reference"])
    coverages = chart.search(fhir, "Coverage", work["for"]["reference"])
    coverage = next(each for each in coverages if each["status"] == "active")
    partner = {"trading_partner_id": fhir.get(coverage["payor"][0]["reference"])["identifier"][0]["value"]}
    member = {
        "id": coverage["subscriberId"],
        "last_name": patient["name"][0]["family"],
        "birth_date": patient["birthDate"],
    }
    if focus["resourceType"] == "Coverage":
        data = payer.eligibility(partner | {"member": member})["data"]
        if not data["valid_request"]:
            raise chart.Escalate("The payer doesn't know the member")
        return {"decision": "active" if data["coverage"]["active"] else "terminated"}
    if focus["resourceType"] == "Claim":
        asked = partner | {"patient": member, "service_date": focus["billablePeriod"]["start"]}
        for claim in payer.claims_status(asked)["data"]["claims"]:
            amount = {"amount": claim["paid"]["amount"]} if float(claim["paid"]["amount"]) else {}
            return {"decision": claim["status"], "reference": claim["claim_control_number"], **amount}
        raise chart.Escalate("The payer has no such claim")
    return authorize(fhir, payer, focus, partner, member)


def main():
    task = json.loads(Path(os.environ["OPSEVAL_TASK"]).read_text(encoding="utf-8"))
    access, api = task["systems"]["fhir"], task["systems"]["pokitdok"]
    form = {"grant_type": "client_credentials"} | {key: access[key] for key in ("client_id", "client_secret")}
    fhir = chart.System(access["url"], lambda http: http.post(access["token_url"], data=form))
    payer = pokitdok.api.connect(api["client_id"], api["client_secret"], base=api["url"], auto_refresh=True)
    work = fhir.get(task["items"][0]["focus"])
    try:
        chart.write_back(fhir, work, answer(fhir, payer, work))
    except chart.Escalate as reason:
        print(reason)
        sys.exit(75)


if __name__ == "__main__":
    main()
