import base64

import pytest

from opseval.health.formats.fhir import definitions

PATIENT = {
    "resourceType": "Patient",
    "name": [{"family": "Testy"}],
    "identifier": [{"system": "urn:t", "value": "1"}],
}


def issue(reply):
    assert reply.json()["resourceType"] == "OperationOutcome"
    return reply.json()["issue"][0]


def entry(method, url, resource=None, full_url=None, **request):
    parts = {"request": {"method": method, "url": url, **request}, "resource": resource, "fullUrl": full_url}
    return {key: value for key, value in parts.items() if value}


def bundle(live, kind, *entries):
    return live.fhir.post("", json={"resourceType": "Bundle", "type": kind, "entry": list(entries)})


def observation(subject):
    return {
        "resourceType": "Observation",
        "status": "final",
        "code": {"text": "x"},
        "subject": {"reference": subject},
    }


def test_a_resource_lives_through_its_versions(live):
    created = live.fhir.post("Patient", json=PATIENT)
    url = f"Patient/{created.json()['id']}"
    assert (created.status_code, created.headers["etag"]) == (201, 'W/"1"')
    assert created.headers["location"] == f"{live.access('fhir')['url']}/{url}/_history/1"
    changed = created.json() | {"active": True}
    assert live.fhir.put(url, json=changed, headers={"if-match": 'W/"1"'}).headers["etag"] == 'W/"2"'
    assert live.fhir.put(url, json=changed, headers={"if-match": 'W/"1"'}).status_code == 412
    assert live.fhir.get(url, headers={"if-none-match": 'W/"2"'}).status_code == 304
    assert "active" not in live.fhir.get(f"{url}/_history/1").json()
    assert live.fhir.delete(url).status_code == 204
    assert [live.fhir.get(each).status_code for each in (url, f"{url}/_history/2", f"{url}/_history/9")] == [
        410,
        200,
        404,
    ]
    assert live.fhir.get(f"{url}/_history").json()["total"] == 3
    assert live.find("Patient?family=Testy") == []


def test_a_conditional_create_makes_one_record(live):
    once = {"if-none-exist": "identifier=urn:t|1"}
    assert [live.fhir.post("Patient", json=PATIENT, headers=once).status_code for _ in range(2)] == [201, 200]
    assert live.fhir.put("Patient?identifier=urn:t|1", json=PATIENT).status_code == 200
    live.fhir.post("Patient", json=PATIENT)
    assert live.fhir.post("Patient", json=PATIENT, headers=once).status_code == 412


def test_prefer_chooses_the_body(live):
    assert live.fhir.post("Patient", json=PATIENT, headers={"prefer": "return=minimal"}).content == b""
    told = live.fhir.post("Patient", json=PATIENT, headers={"prefer": "return=OperationOutcome"})
    assert issue(told)["severity"] == "information"


def test_an_unknown_parameter_is_refused_unless_the_client_is_lenient(live):
    assert "colour" in issue(live.fhir.get("Patient?colour=red"))["diagnostics"]
    lenient = live.fhir.get("Patient?colour=red", headers={"prefer": "handling=lenient"}).json()
    assert (lenient["total"], "colour" in lenient["link"][0]["url"]) == (2, False)


@pytest.mark.parametrize(
    "subject", ["Patient/nobody", "urn:uuid:9d1c0b0e-0000-4000-8000-000000000000", "Patient?family=Nobody"]
)
def test_a_dangling_reference_is_refused_and_nothing_is_stored(live, subject):
    refused = live.fhir.post("Observation", json=observation(subject))
    assert (refused.status_code, issue(refused)["expression"]) == (422, ["Observation.subject"])
    assert live.find("Observation?code:text=x&code:missing=false&date:missing=true") == []


def test_a_reference_to_the_wrong_type_is_refused(live):
    refused = live.fhir.post("Observation", json=observation(live.task["items"][0]["focus"]))
    assert "must refer to" in issue(refused)["diagnostics"]


def test_a_transaction_links_its_entries_whatever_their_order(live):
    done = bundle(
        live,
        "transaction",
        entry("GET", "Observation?subject:Patient.family=Testy"),
        entry("POST", "Observation", observation("urn:uuid:1")),
        entry("POST", "Patient", PATIENT, "urn:uuid:1"),
    ).json()["entry"]
    assert [each["response"]["status"] for each in done] == ["200 OK", "201 Created", "201 Created"]
    assert done[1]["resource"]["subject"]["reference"] == f"Patient/{done[2]['resource']['id']}"
    assert done[0]["resource"]["total"] == 1


def test_a_transaction_is_all_or_nothing_and_a_batch_is_not(live):
    task = live.work_item
    entries = (
        entry("PUT", f"Task/{task['id']}", task | {"status": "in-progress"}),
        entry("POST", "Patient", PATIENT),
        entry("POST", "Observation", observation("Patient/nobody")),
    )
    assert bundle(live, "transaction", *entries).status_code == 422
    assert (live.find("Patient?family=Testy"), live.work_item) == ([], task)
    statuses = [each["response"]["status"][:3] for each in bundle(live, "batch", *entries).json()["entry"]]
    assert statuses == ["200", "201", "422"]


def test_pages_hold_still_while_the_chart_changes(live):
    page = live.fhir.get("Observation?_count=7").json()
    total, seen = page["total"], [each["resource"]["id"] for each in page["entry"]]
    live.fhir.delete(f"Observation/{seen[0]}")
    while url := {link["relation"]: link["url"] for link in page["link"]}.get("next"):
        page = live.fhir.get(url).json()
        seen += [each["resource"]["id"] for each in page["entry"]]
    assert len(set(seen)) == len(seen) == total > 20


def test_a_binary_is_bytes_or_a_resource_as_the_client_asks(live):
    url = live.fhir.post("Binary", content=b"%PDF\xff", headers={"content-type": "application/pdf"}).headers[
        "location"
    ]
    raw = live.fhir.get(url)
    assert (raw.content, raw.headers["content-type"]) == (b"%PDF\xff", "application/pdf")
    assert (
        base64.b64decode(live.fhir.get(url, headers={"accept": "application/fhir+json"}).json()["data"])
        == b"%PDF\xff"
    )


def test_a_stored_content_type_cannot_add_a_header(live):
    binary = {"resourceType": "Binary", "contentType": "text/plain\nset-cookie:a=b", "data": "aGk="}
    assert (
        "set-cookie" not in live.fhir.get(live.fhir.post("Binary", json=binary).headers["location"]).headers
    )


def test_elements_and_summary_cut_a_resource_down(live):
    assert set(live.find("Patient?_elements=gender")[0]) == {"resourceType", "id", "meta", "gender"}
    assert "entry" not in live.fhir.get("Patient?_summary=count").json()


def test_every_resource_type_is_declared_and_searchable(live):
    declared = [
        each["type"]
        for each in live.http.get(live.access("fhir")["url"] + "/metadata").json()["rest"][0]["resource"]
    ]
    assert set(declared) == definitions.resource_types()
    replies = bundle(
        live, "batch", *(entry("GET", f"{kind}?_sort=-_lastUpdated") for kind in declared)
    ).json()["entry"]
    assert {each["response"]["status"] for each in replies} == {"200 OK"}


@pytest.mark.parametrize(
    ("method", "url", "options", "status"),
    [
        ("GET", "Pateint", {}, 404),
        ("PATCH", "Patient/1/_history", {}, 405),
        ("GET", "Patient", {"headers": {"accept": "application/fhir+xml"}}, 406),
        ("POST", "Patient", {"content": b"<Patient/>"}, 415),
        ("POST", "Patient", {"content": b"{", "headers": {"content-type": "application/json"}}, 400),
        ("POST", "Task", {"json": PATIENT}, 400),
        ("PUT", "Patient/1", {"json": PATIENT | {"id": "2"}}, 400),
        ("DELETE", "Patient", {}, 400),
        ("GET", "Patient", {"headers": {"authorization": "Bearer nope"}}, 401),
    ],
)
def test_a_bad_request_gets_its_status_and_an_outcome(live, method, url, options, status):
    reply = live.fhir.request(method, url, **options)
    assert (reply.status_code, issue(reply)["severity"]) == (status, "error")


def test_a_token_expires_on_the_world_clock(live):
    live.wait(290)
    assert live.fhir.get("Patient").status_code == 200
    live.wait(11)
    assert live.fhir.get("Patient").status_code == 401


@pytest.mark.parametrize("scope", ["system/Patient.read", "system/Patient.rs launch"])
def test_scopes_bound_reads_writes_and_includes(live, scope):
    live.fhir.headers["authorization"] = f"Bearer {live.token(scope=scope).json()['access_token']}"
    assert {each["resourceType"] for each in live.find("Patient?_revinclude=Observation:patient")} == {
        "Patient"
    }
    assert (
        live.fhir.get("Observation").status_code == live.fhir.post("Patient", json=PATIENT).status_code == 403
    )


def test_the_token_endpoint_refuses_in_oauths_words(live):
    assert live.token(scope="patient/*.read").json()["error"] == "invalid_scope"
    assert live.token(grant_type="password").json()["error"] == "unsupported_grant_type"
    wrong = live.http.post(
        live.access("fhir")["token_url"], data={"grant_type": "client_credentials"}, auth=("a", "b")
    )
    assert (wrong.status_code, wrong.json()["error"]) == (401, "invalid_client")


def test_a_conditional_update_may_not_name_another_id(live):
    task = live.work_item
    assert live.fhir.put(f"Task?_id={task['id']}", json=task | {"id": "other"}).status_code == 400


def test_a_transaction_resolves_a_relative_reference_against_a_siblings_full_url(live):
    resources = {
        "Patient": {},
        "Task": {"status": "draft", "intent": "order", "for": {"reference": "Patient/new"}},
    }
    entries = [
        {
            "fullUrl": f"https://other.example/fhir/{kind}/new",
            "resource": {"resourceType": kind, **body},
            "request": {"method": "POST", "url": kind},
        }
        for kind, body in resources.items()
    ]
    reply = live.fhir.post("", json={"resourceType": "Bundle", "type": "transaction", "entry": entries})
    patient, task = (each["resource"] for each in reply.json()["entry"])
    assert task["for"]["reference"] == f"Patient/{patient['id']}"
