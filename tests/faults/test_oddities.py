"""Replies that work, in a form that has broken real clients."""

from urllib.parse import urljoin

import pytest
from authlib.integrations.requests_client import OAuth2Session
from fhirpy import SyncFHIRClient

from opseval.core import files
from opseval.faults.catalogue import read_file
from tests.harness import served, trial

PATIENT = {"resourceType": "Patient", "gender": "other"}


@pytest.mark.parametrize(
    "fault",
    ["relative-next-link", "repeating-next-link", "overlapping-pages", "expiry-as-text", "no-location"],
)
def test_the_reference_passes_and_the_mutant_fails_only_under_the_fault(fault):
    witness = read_file(files.built_in("fault")[fault])[0].witness
    where = {"scenario": witness.scenario or "prior-auth", "case": witness.case or "approved"}
    mutant = f"mutant:{witness.mutant}"
    tries = [("reference", fault), (mutant, "none"), (mutant, fault)]
    verdicts = [trial(agent, faults=faults, **where).result.verdict for agent, faults in tries]
    assert verdicts == ["pass", "pass", "fail"]


def pages(live, count):
    """Returns the ids and the next link of the first pages of a search that finds two."""
    found = []
    url = f"{live.access('fhir')['url']}/Patient"
    for _ in range(count):
        page = live.fhir.get(url).json()
        link = next((each["url"] for each in page["link"] if each["relation"] == "next"), None)
        found.append(([each["resource"]["id"] for each in page["entry"]], link))
        url = urljoin(url, link)
    return found


def test_a_repeating_link_leads_to_its_own_page_after_every_row_has_come():
    with served(faults="repeating-next-link") as live:
        first, second, third = pages(live, 3)
    assert (first[1], len({*first[0], *second[0]})) == (second[1], 2)
    assert second == third


def test_an_overlapping_page_starts_with_the_last_row_before_it():
    with served(faults="overlapping-pages") as live:
        (first, _), (second, link) = pages(live, 2)
    assert (first[-1], len({*first, *second}), link) == (second[0], 2, None)


def test_clients_that_cope_get_working_replies():
    with served(faults="relative-next-link,expiry-as-text,no-location") as live:
        access = live.access("fhir")
        assert live.token().json()["expires_in"] == "300"
        with OAuth2Session(access["client_id"], access["client_secret"]) as session:
            session.fetch_token(access["token_url"], grant_type="client_credentials")
            created = session.post(
                f"{access['url']}/Basic", json={"resourceType": "Basic", "code": {"text": "x"}}
            )
            assert (created.status_code, "location" in created.headers) == (201, False)
            assert session.get(f"{access['url']}/Basic/{created.json()['id']}").status_code == 200
        (first, link), (second, _) = pages(live, 2)
        assert (link.startswith("/"), len({*first, *second})) == (True, 2)
        client = SyncFHIRClient(access["url"], authorization=live.fhir.headers["authorization"])
        patient = client.resource("Patient", gender="other")
        patient.save()
        assert patient["id"]
        minimal = live.fhir.post("Patient", json=PATIENT, headers={"prefer": "return=minimal"})
        assert "location" in minimal.headers  # or nothing would name the new resource


def amending(project, keys):
    injection = f"{{operation: chart.read, first: all, effect: amend, if_status: 200, {keys}}}"
    project("faults/odd.yaml", f"description: Odd\ninjections: [{injection}]")
    return served(faults="odd")


def test_amend_sets_and_removes_any_field_and_header(project):
    fields = "{gender: null, meta.versionId: 7, name.0.given.0: Al, name.9.family: X}"
    with amending(project, f"fields: {fields}, as_text: active, headers: {{ETag: null, X-A: b}}") as live:
        sent = PATIENT | {"id": "p", "active": True, "name": [{"given": ["Ann", "Bea"]}]}
        live.fhir.put("Patient/p", json=sent)
        reply = live.fhir.get("Patient/p")
    data = reply.json()
    assert (data["name"], data["active"], data["meta"]["versionId"]) == (
        [{"given": ["Al", "Bea"]}],
        "true",
        7,
    )
    assert ("gender" in data, "etag" in reply.headers, reply.headers["x-a"]) == (False, False, "b")


def test_amend_does_not_fire_on_a_reply_that_has_no_place_for_its_fields(project):
    with amending(project, "as_text: expires_in, fields: {a.b: 1}, headers: {X-A: b}") as live:
        assert "x-a" not in live.fhir.get(live.patient).headers
