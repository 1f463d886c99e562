"""The second portal's calls and tools, and which payers are on which portal."""

import json

import pytest

from tests.harness import FORMER_PAYER, PAYER, checks, served, tool_calls, trial

SCENARIO = "prior-auth-second-portal"


def signed_in(live):
    client = live.client("second-portal", "/calls")
    access = live.access("second-portal")
    assert client.post(
        "sign-in", json={"user_id": access["username"], "passphrase": access["password"]}
    ).is_success
    return client


def precertification(live, **changes):
    request = live.request_body()
    return {
        "plan": PAYER,
        "subscriber": request["member_id"],
        "born": live.fhir.get(live.patient).json()["birthDate"],
        "procedure": request["service_code"],
        "condition": request["diagnosis_code"],
        "quantity": request["units"],
        "from_day": request["start_date"],
        "to_day": request["end_date"],
        "clinician_npi": request["provider_npi"],
        "clinician_name": request["contact_name"],
        "callback": "+1 (202) 555-0143",
        "replies": request["answers"],
    } | changes


@pytest.fixture
def live():
    with served(scenario=SCENARIO) as world:
        yield world


def test_a_call_needs_a_session_which_ends_when_idle(live):
    assert live.client("second-portal").post("calls/plans", json={}).status_code == 401
    client = signed_in(live)
    assert client.post("plans", json={}).status_code == 200
    live.wait(601)
    assert client.post("plans", json={}).status_code == 401


def test_each_refusal_is_a_toast_that_names_its_cause(live):
    client = signed_in(live)
    refused = [
        ({"born": "1900-01-01"}, 422, "date of birth"),
        ({"quantity": "many"}, 422, "quantity"),
        ({"clinician_npi": "1234567890"}, 422, "NPI"),
        ({"plan": "1"}, 404, "not on this portal"),
        ({"replies": {}}, 422, "weight"),
    ]
    for changes, status, cause in refused:
        reply = client.post("send", json=precertification(live, **changes))
        toast = reply.json()["toast"]
        assert (reply.status_code, toast["tone"], cause in toast["text"]) == (status, "error", True), toast


def test_both_portals_reach_one_ledger(project):
    path = project("both.yaml", "extends: prior-auth\nsystems: [fhir, portal, second-portal]")
    with served(scenario=path) as live:
        toast = signed_in(live).post("send", json=precertification(live)).json()["toast"]
        number = toast["text"].rstrip(".").split()[-1]
        assert live.api.get(f"payers/{PAYER}/authorizations/{number}").status_code == 200
        live.api.post(f"payers/{PAYER}/authorizations", json=live.request_body())
        assert "duplicate-submission" in checks(live.finish().result)


def test_each_payer_is_on_its_own_portal_alone():
    with served("routine", scenario="prior-auth-two-portals") as live:
        plans = signed_in(live).post("plans", json={}).json()["plans"]
        assert [each["code"] for each in plans] == [FORMER_PAYER]
        assert PAYER in live.api.get("payers").text and FORMER_PAYER not in live.api.get("payers").text


def test_the_reference_sends_each_patient_to_the_right_portal():
    finished = trial(case="routine", scenario="prior-auth-two-portals")
    sent = (each for each in finished.history if each.kind == "sent")
    submitted = [each.system for each in sent if any(call.operation == "payer.submit" for call in each.calls)]
    assert finished.result.verdict == "pass"
    assert sorted(submitted) == ["portal", "portal", "second-portal", "second-portal"]


def test_the_tools_send_a_request_and_find_it(live):
    about = {"plan": PAYER, "subscriber": live.member_id}
    said = tool_calls(live, ("second_portal_send", precertification(live)), ("second_portal_activity", about))
    toast, activity = (json.loads(text.partition("\n\n")[2]) for _, text in said)
    assert activity["precertifications"][0]["tracking"] in toast["toast"]["text"]
