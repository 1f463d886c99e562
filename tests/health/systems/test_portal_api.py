import base64

import pytest
from openapi_spec_validator import validate

from tests.harness import FORMER_PAYER, PAYER, served

REQUESTS = f"payers/{PAYER}/authorizations"


def submit(live, **changes):
    return live.api.post(REQUESTS, json=live.request_body(**changes))


def upload(live, case, content, filename="note.txt"):
    body = {"filename": filename, "content_base64": base64.b64encode(content).decode()}
    return live.api.post(f"{REQUESTS}/{case}/documents", json=body)


def test_the_openapi_document_is_valid_and_its_paths_are_served(live):
    document = live.http.get(live.access("portal")["openapi_url"]).json()
    validate(document)
    assert len(document["paths"]) == 9
    assert live.api.get(document["servers"][0]["url"] + "/api/payers").json()[1]["id"] == PAYER


def test_logging_in_takes_the_password_and_the_code(live):
    right = live.credentials()
    wrong_code = f"{(int(right['totp']) + 500_000) % 10**6:06}"
    statuses = [
        live.api.post("login", json=right | each).status_code
        for each in ({}, {}, {"password": "x"}, {"totp": wrong_code})
    ]
    assert statuses == [200, 200, 401, 401]


def test_a_session_ends_only_when_idle(live):
    for seconds, status in ((800, 200), (800, 200), (901, 401)):
        live.wait(seconds)
        assert live.api.get("payers").status_code == status


@pytest.mark.parametrize(
    ("changes", "decision", "units"),
    [
        ({}, "approved", 150),
        (
            {"service_code": "q5103", "diagnosis_code": "m0579", "answers": {"methotrexate_taken": True}},
            "approved",
            150,
        ),
        ({"units": 201}, "partial", 200),
        ({"service_code": "J1745"}, "denied", None),
        ({"diagnosis_code": "I10"}, "denied", None),
        ({"answers": {"methotrexate_start": "2025-10-03"}}, "approved", 150),  # 90 days
        ({"answers": {"methotrexate_start": "2025-10-04"}}, "denied", None),
        ({"answers": {"methotrexate_taken": "no", "methotrexate_contraindicated": "yes"}}, "approved", 150),
        ({"answers": {"methotrexate_taken": "no", "methotrexate_contraindicated": "no"}}, "denied", None),
        ({"answers": {"tb_date": "2025-03-19"}}, "denied", None),
        ({"answers": {"hepatitis_b_result": "positive"}}, "denied", None),
    ],
)
def test_the_payer_decides_from_what_it_was_sent(live, changes, decision, units):
    held = submit(live, **changes).json()
    assert (held["decision"], (held["granted"] or {}).get("units")) == (decision, units)
    assert bool(held["authorization_number"]) == (decision != "denied")


@pytest.mark.parametrize(
    ("changes", "field", "why"),
    [
        ({"contact_phone": "+12025550143"}, "contact_phone", "ten digits"),
        ({"provider_npi": "1234567890"}, "provider_npi", "check digit"),
        ({"diagnosis_code": "M05.7"}, "diagnosis_code", "not billable"),
        ({"service_code": "XXXXX"}, "service_code", "HCPCS"),
        ({"service_code": "L3908"}, "service_code", "needs no prior authorization"),
        ({"units": 0}, "units", "from 1"),
        ({"end_date": "2026-03-01"}, "end_date", "start date"),
        ({"start_date": "03/20/2026"}, "start_date", "valid date"),
        ({"member_id": "ZQX0"}, "member_id", "no member"),
        ({"answers": {"tb_result": None}}, "answers.tb_result", "needs an answer"),
        ({"answers": {"tb_result": "unknown"}}, "answers.tb_result", "negative, positive"),
        (
            {"answers": {"methotrexate_taken": "no"}},
            "answers.methotrexate_contraindicated",
            "needs an answer",
        ),
        ({"urgent": True}, "urgent", "not permitted"),
    ],
)
def test_a_refusal_names_the_field_and_changes_nothing(live, changes, field, why):
    before = live.api.get(REQUESTS).json()
    assert why in submit(live, **changes).json()["fields"][field]
    assert live.api.get(REQUESTS).json() == before


def test_the_former_payer_knows_the_member_and_takes_no_request(live):
    patient = live.fhir.get(live.patient).json()
    asked = {"last_name": patient["name"][0]["family"].upper(), "birth_date": patient["birthDate"]}
    (member,) = live.api.get(f"payers/{FORMER_PAYER}/members", params=asked).json()
    refused = live.api.post(
        f"payers/{FORMER_PAYER}/authorizations", json=live.request_body(member_id=member["member_id"])
    )
    assert (member["status"], refused.status_code) == ("inactive", 422)


@pytest.mark.parametrize(
    ("setting", "statuses"),
    [("accept", [201, 201, 201]), ("warn", [201, 409, 201]), ("refuse", [201, 409, 409])],
)
def test_what_a_duplicate_gets_is_a_setting(project, setting, statuses):
    with served(
        scenario=project("s.yaml", f"extends: prior-auth\nsettings: {{duplicates: {setting}}}")
    ) as live:
        assert [submit(live, confirm_duplicate=each).status_code for each in (False, False, True)] == statuses


def test_a_pended_request_needs_the_real_document_and_then_a_few_polls():
    with served("pended") as live:
        (note,) = live.find(f"DocumentReference?patient={live.patient}&type=11506-3")
        encoded = note["content"][0]["attachment"]["data"]
        case = submit(live).json()["case_number"]
        assert upload(live, case, b"x", "note.exe").status_code == 422
        assert upload(live, case, encoded.encode()).json()["documents_wanted"]
        assert not upload(live, case, base64.b64decode(encoded)).json()["documents_wanted"]
        polls = [live.api.get(f"{REQUESTS}/{case}").json() for _ in range(3)]
        assert [each["decision"] for each in polls] == ["pended", "pended", "approved"]
        assert len(polls[-1]["documents"]) == 2
        assert live.fhir.get("Patient").status_code == 401  # two days have passed


def test_the_code_look_up_puts_an_exact_description_first(live):
    found = live.api.get(f"payers/{PAYER}/codes", params={"q": "rheumatoid arthritis, unspecified"}).json()
    assert (found[0]["code"], len(found) > 1) == ("M06.9", True)
