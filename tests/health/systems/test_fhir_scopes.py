"""Scopes with search parameters, as SMART App Launch 2.2.0 has them."""

import pytest

from tests.harness import served
from tests.health.systems.test_fhir_rest import entry, observation

CATEGORIES = "http://terminology.hl7.org/CodeSystem/observation-category"
LAB = f"category={CATEGORIES}|laboratory"
SUBJECT = "Patient/scoped"


def result(category, **more):
    return (
        observation(SUBJECT) | {"category": [{"coding": [{"system": CATEGORIES, "code": category}]}]} | more
    )


@pytest.fixture(scope="module")
def live():
    with served() as world:
        world.fhir.put(SUBJECT, json={"resourceType": "Patient", "id": "scoped"})
        for name, category in (("lab", "laboratory"), ("exam", "exam"), ("vitals", "vital-signs")):
            assert world.fhir.put(f"Observation/{name}", json=result(category, id=name)).status_code == 201
        yield world


def under(live, scope):
    """Returns a way to send requests with a token for this scope."""
    token = live.token(scope=scope).json()
    assert token["scope"] == scope
    headers = {"authorization": f"Bearer {token['access_token']}"}
    return lambda method, url, body=None: live.fhir.request(method, url, json=body, headers=headers)


def ids(reply):
    return {each["resource"]["id"] for each in reply.json().get("entry", ())}


def test_a_search_finds_what_meets_all_of_any_one_scope(live):
    cases = [
        (f"system/Observation.rs?{LAB}", {"lab"}),
        (f"system/Observation.rs?{LAB.replace('|', '%7C')}", {"lab"}),
        ("system/Observation.rs?category=laboratory,exam", {"lab", "exam"}),
        (f"system/Observation.rs?{LAB} system/Observation.rs?category=exam", {"lab", "exam"}),
        (f"system/Observation.rs?{LAB}&status=amended", set()),
        (f"system/Observation.rs?{LAB} system/Observation.s", {"lab", "exam", "vitals"}),
        (f"system/Observation.s?{LAB} system/Observation.r", {"lab"}),
        ("system/*.rs?category=exam", {"exam"}),
    ]
    for scope, expected in cases:
        reply = under(live, scope)("GET", f"Observation?patient={SUBJECT}")
        assert (ids(reply), reply.json()["total"]) == (expected, len(expected)), scope


def test_nothing_outside_a_scope_is_reached_by_another_way(live):
    send = under(live, f"system/Patient.rs system/Observation.rs?{LAB}")
    for below in ("", "/_history", "/_history/1"):
        assert [send("GET", f"Observation/{each}{below}").status_code for each in ("lab", "exam")] == [
            200,
            403,
        ]
    assert ids(send("GET", "Patient?_id=scoped&_revinclude=Observation:patient")) == {"scoped", "lab"}
    assert ids(send("GET", f"{SUBJECT}/$everything")) == {"scoped", "lab"}
    assert ids(send("GET", "Patient?_has:Observation:patient:category=exam")) == set()
    links = live.fhir.get(f"Observation?patient={SUBJECT}&_count=1").json()["link"]
    assert ids(send("GET", next(each["url"] for each in links if each["relation"] == "next"))) == set()


def test_a_write_must_be_inside_its_scope_both_before_and_after(live):
    send = under(live, f"system/Observation.cud?{LAB}")
    created = send("POST", "Observation", result("laboratory"))
    own = created.json()["id"]
    refused = [
        send("POST", "Observation", result("exam")),
        send("PUT", f"Observation/{own}", result("exam", id=own)),
        send("PUT", "Observation/exam", result("laboratory", id="exam")),
        send("PUT", "Observation?_id=exam", result("laboratory")),
        send("DELETE", "Observation/exam"),
        send("DELETE", "Observation?_id=exam"),
        send("GET", f"Observation/{own}"),
    ]
    entries = [entry("POST", "Observation", result(each)) for each in ("laboratory", "exam")]
    refused.append(send("POST", "", {"resourceType": "Bundle", "type": "transaction", "entry": entries}))
    answers = {(each.status_code, each.headers.get("www-authenticate")) for each in refused}
    assert answers == {(403, 'Bearer error="insufficient_scope"')}
    assert (created.status_code, send("DELETE", f"Observation/{own}").status_code) == (201, 204)
    assert ids(live.fhir.get(f"Observation?patient={SUBJECT}")) == {"lab", "exam", "vitals"}


def test_a_scope_that_would_limit_nothing_is_never_granted(live):
    for scope in ("Observation.rs?categry=x", "Observation.rs?category=", "*.rs?nope=1", "Observation.sr"):
        assert live.token(scope=f"system/{scope}").json()["error"] == "invalid_scope"
        assert live.token(scope=f"system/{scope} system/Task.r").json()["scope"] == "system/Task.r"
