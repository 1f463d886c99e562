"""`opseval import`, which drafts a system's file."""

import base64
import json
from pathlib import Path

import pytest
from openapi_spec_validator import validate

from opseval.core import files
from opseval.core.errors import UsageError
from opseval.health.verbs import import_system
from tests.harness import cli, failures, run, scenario_named

PRIVATE = {
    "key": "sk_live_4f9a1c77e2",
    "client": "client-8841",
    "token": "tokvalue-55aa77",
    "member": "ZQX614815834",
    "last": "Okonkwo",
    "born": "04/17/1971",
    "case": "8c1f0a52-77aa",
    "certificate": "CERT7712001",
    "note": "Has lupus",
    "phone": "312-555-0188",
    "npi": "1234567893",
    "document": base64.b64encode(b"Rheumatology note of a real person").decode(),
}
AUTH = {
    "id": PRIVATE["case"],
    "status": "CERTIFIED",
    "authorizationNumber": PRIVATE["certificate"],
    "procedureCode": "J9999",
    "approvedUnits": 37,
    "remark": PRIVATE["note"],
    "weight": 91.25,
    "byMember": {PRIVATE["member"]: {"last": PRIVATE["last"]}},
}
SUBMISSION = {
    "member": {"memberId": PRIVATE["member"], "lastName": PRIVATE["last"], "dob": PRIVATE["born"]},
    "provider": {"npi": PRIVATE["npi"], "phone": PRIVATE["phone"]},
    "services": [{"procedureCode": "J9999", "quantity": 37}],
    "diagnosisCodes": ["M3219"],
    "clinicalAnswers": {"history": PRIVATE["note"]},
}


def entry(method, url, reply, status=200, body=None, form=None, **headers):
    request = {"method": method, "url": url, "headers": [{"name": n, "value": v} for n, v in headers.items()]}
    if body:
        request["postData"] = {"mimeType": "application/json", "text": json.dumps(body)}
    if form:
        request["postData"] = {"mimeType": "application/x-www-form-urlencoded", "text": form}
    content = {"mimeType": "application/json", "text": json.dumps(reply)}
    return {"request": request, "response": {"status": status, "headers": [], "content": content}}


def recording(query="", **headers):
    base = "https://api.payer.test/v1"
    case = f"{base}/prior-auths/{PRIVATE['case']}"
    upload = {"fileName": f"{PRIVATE['last']}.txt", "content": PRIVATE["document"]}
    grant = f"grant_type=client_credentials&client_id={PRIVATE['client']}&client_secret={PRIVATE['key']}"
    calls = [
        ("GET", f"{base}/members/{PRIVATE['member']}/prior-auths", {"results": [AUTH]}),
        ("POST", f"{base}/prior-auths", AUTH | {"status": "PENDING"}, 201, SUBMISSION),
        (
            "POST",
            f"{base}/prior-auths",
            {"error": {"message": f"{PRIVATE['last']} is unknown"}},
            422,
            SUBMISSION,
        ),
        ("GET", case, AUTH),
        ("POST", f"{case}/documents", {"stored": True}, 201, upload),
        ("GET", f"{base}/patients/{PRIVATE['last'].lower()}/letters", {"letters": [PRIVATE["note"]]}),
    ]
    entries = [entry(method, url + query, *rest, **headers) for method, url, *rest in calls]
    entries.append(
        entry("POST", "https://login.payer.test/oauth2/token", {"access_token": PRIVATE["token"]}, form=grant)
    )
    entries.append(entry("GET", "https://ehr.test/fhir/Patient/1", {"resourceType": "Patient"}))
    return json.dumps({"log": {"version": "1.2", "entries": entries}})


def drafted(source, **options):
    import_system(source, "drafted", **options)
    scenario_named.cache_clear()
    path = Path("systems/drafted.yaml")
    return path.read_text("utf-8"), files.read(path)


def on_the_draft(project, workflow="prior-auth"):
    return project(f"scenarios/on-{workflow}.yaml", f"extends: {workflow}\nsystems: [fhir, drafted]")


@pytest.mark.parametrize(
    ("query", "headers", "login"),
    [
        ("", {"Authorization": f"Bearer {PRIVATE['token']}"}, {"oauth": "/oauth2/token"}),
        ("", {"X-Api-Key": PRIVATE["key"], "Cookie": PRIVATE["token"]}, {"header": "x-api-key"}),
        ("", {"Authorization": f"Basic {PRIVATE['key']}"}, {"basic": True}),
        ("", {"Authorization": PRIVATE["key"]}, {"header": "Authorization"}),
        (f"?apiKey={PRIVATE['key']}", {}, {"query": "apiKey"}),
    ],
)
def test_a_recording_gives_its_login_and_none_of_its_values(project, query, headers, login):
    text, content = drafted(project("calls.har", recording(query, **headers)))
    assert content["login"] == login
    private = (*PRIVATE.values(), "J9999", "M3219", "91.25", "37", "1971")
    assert [each for each in private if each.lower() in text.lower()] == []


def test_a_recordings_draft_works_as_it_stands(project):
    text, content = drafted(project("calls.har", recording(Authorization=f"Bearer {PRIVATE['token']}")))
    routes = content["routes"]
    assert {key: each.get("operation") for key, each in routes.items()} == {
        "GET /v1/members/{member_id}/prior-auths": "payer.lookup",
        "POST /v1/prior-auths": "payer.submit",
        "GET /v1/prior-auths/{case_number}": "payer.lookup",
        "POST /v1/prior-auths/{case_number}/documents": "payer.attach",
        "GET /v1/patients/{patient_id}/letters": None,
    }
    assert routes["POST /v1/prior-auths"]["request"]["body"] == {
        "member": {"memberId": "{member_id}", "lastName": "{last_name?}", "dob": "{birth_date:%m/%d/%Y?}"},
        "provider": {"npi": "{provider_npi?}", "phone": "{contact_phone:###-###-####?}"},
        "services": [{"procedureCode": "{service_code}", "quantity": "{units}"}],
        "diagnosisCodes": ["{diagnosis_code:nodot?}"],
        "clinicalAnswers": "{answers}",
    }
    assert content["errors"] == {"default": {"body": {"error": {"message": "{message}"}}}}
    assert 'status: "{decision}" # confirm' in text
    finished = run(scenario=on_the_draft(project), faults=("none", "timeout,401"))
    assert (failures(finished), len(finished.result.trials)) == ([], 12)


def json_of(schema):
    return {"content": {"application/json": {"schema": schema}}}


def object_of(required=(), **properties):
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


TEXT = {"type": "string"}
CASE = {"$ref": "#/components/schemas/Case"}
REPLY = {"description": "The case."} | json_of(CASE)
DOCUMENT = {
    "openapi": "3.1.0",
    "info": {"title": "Cases", "version": "1"},
    "servers": [{"url": "https://api.payer.test/v3"}],
    "paths": {
        "/precerts": {
            "post": {
                "parameters": [{"name": "Idempotency-Key", "in": "header", "schema": TEXT}],
                "requestBody": json_of(
                    object_of(
                        ["subscriberId", "kind"],
                        subscriberId=TEXT | {"example": PRIVATE["member"]},
                        kind={"enum": ["outpatient", "inpatient"]},
                        hcpcs=TEXT,
                        units={"type": "integer"},
                        callbackUrl=TEXT,
                    )
                ),
                "responses": {"202": {"description": "Accepted."} | json_of(object_of(jobId=TEXT))},
            }
        },
        "/jobs/{id}": {
            "get": {
                "parameters": [{"name": "id", "in": "path", "required": True, "schema": TEXT}],
                "responses": {"200": REPLY},
            }
        },
        "/precerts/{id}/attachments": {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": TEXT}],
            "post": {
                "requestBody": {
                    "content": {
                        "multipart/form-data": {"schema": object_of(scan=TEXT | {"format": "binary"})}
                    }
                },
                "responses": {"204": {"description": "Stored."}},
            },
        },
        "/eligibility/x12": {
            "post": {"requestBody": json_of(object_of(x12=TEXT)), "responses": {"200": REPLY}}
        },
    },
    "webhooks": {
        "decided": {"post": {"requestBody": json_of(CASE), "responses": {"200": {"description": "."}}}}
    },
    "components": {
        "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        "schemas": {
            "Case": object_of(
                caseId={"type": "integer"},
                jobId=TEXT,
                state={"enum": ["approved", "denied", "in_review", "needs_info"]},
                authNumber=TEXT,
                replaces=CASE,
            )
        },
    },
}


@pytest.mark.parametrize("suffix", ["json", "yaml"])
def test_a_document_with_schemas_alone_gives_a_working_draft(project, suffix):
    validate(DOCUMENT)
    text, content = drafted(project(f"api.{suffix}", json.dumps(DOCUMENT)))
    submit = content["routes"]["POST /precerts"]
    assert submit["request"]["body"]["kind"] == "{any:outpatient}"
    assert submit["request"]["headers"] == {"Idempotency-Key": "{idempotency_key}"}
    assert content["routes"]["GET /jobs/{job_id}"]["words"]["decision"]["documents-wanted"] == "needs_info"
    assert "POST /eligibility/x12: # It may be payer.eligibility, but" in text
    assert ("webhook" in content, PRIVATE["member"] in text) == (True, False)
    finished = run(scenario=on_the_draft(project), faults=("none", "timeout,webhook-lost"))
    assert (failures(finished), len(finished.result.trials)) == ([], 8)


@pytest.mark.slow
def test_the_command_says_what_it_guessed_and_replaces_nothing(project):
    project("Our API.har", recording())
    first, second = (cli("import", "Our API.har", "--only", "prior-auths") for _ in "12")
    assert (first.returncode, second.returncode) == (0, 2)
    assert first.stdout.startswith("Wrote systems/our-api.yaml, with 4 routes.\n")
    assert "opseval check systems/our-api.yaml" in first.stdout


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"swagger": "2.0"}, "convert it to OpenAPI 3"),
        ([1], "give an OpenAPI 3 document, or a HAR recording"),
        ({"openapi": "3.0.0", "paths": {}}, "it has no route"),
        ({"openapi": "3.0.0", "paths": {"/a": {"get": 3}}}, "not a valid OpenAPI document"),
        ({"log": {"entries": [{}]}}, "not a valid HAR recording: it lacks 'request'"),
        ({"log": {"entries": []}}, "no call to a JSON API"),
    ],
)
def test_another_kind_of_file_is_refused_with_the_cause(project, content, message):
    with pytest.raises(UsageError, match=message):
        import_system(project("api.json", json.dumps(content)))
