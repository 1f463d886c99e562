"""A transaction whose entries name each other may be sent twice, and makes its records once."""

import uuid
from urllib.parse import quote

import httpx
import pytest

from tests.harness import served
from tests.health.systems.test_fhir_rest import bundle, entry
from tests.health.workflows.referrals import PATIENT, REFERRAL, write_project


@pytest.fixture(scope="module")
def live():
    with served() as world:
        yield world


def task(key, **more):
    identifier = [{"system": "urn:t", "value": key}]
    return {"resourceType": "Task", "status": "draft", "intent": "unknown", "identifier": identifier} | more


def new_urn():
    return f"urn:uuid:{uuid.uuid4()}"


def statuses(reply):
    assert reply.status_code == 200, reply.text
    return [int(each["response"]["status"][:3]) for each in reply.json()["entry"]]


def twice(live, *entries):
    return [statuses(bundle(live, "transaction", *entries)) for _ in "12"]


def parent_and_child(condition, method="POST", name=None):
    """`condition` has `{}` for the parent's name, and `{quoted}` for the same with its colons escaped."""
    name = name or new_urn()
    key = uuid.uuid4().hex
    parent = entry("POST", "Task", task(key), name, ifNoneExist=f"identifier=urn:t|{key}")
    child = task(f"{key}-2", basedOn=[{"reference": name}])
    search = f"identifier=urn:t|{key}-2&" + condition.format(name, quoted=quote(name))
    if method == "PUT":
        return parent, entry("PUT", f"Task?{search}", child)
    return parent, entry("POST", "Task", child, ifNoneExist=search)


def test_a_condition_may_name_a_sibling_in_any_way_and_in_either_order(live):
    conditions = (
        "based-on={}",
        "based-on={quoted}",
        "based-on:Task={}",
        "based-on=Task/other,{}",
        "based-on:Task._id={}",
    )
    for condition in conditions:
        for method in ("POST", "PUT"):
            for step in (1, -1):
                entries = parent_and_child(condition, method)[::step]
                assert twice(live, *entries) == [[201, 201], [200, 200]], (condition, method, step)


def test_a_sibling_may_have_an_oid_or_another_servers_url_as_its_name(live):
    for name in ("urn:oid:1.2.3", "http://elsewhere.example/fhir/Task/7"):
        assert twice(live, *parent_and_child("based-on={}", name=name)) == [[201, 201], [200, 200]]


def test_a_chain_of_conditions_is_settled_from_its_start(live):
    parent, child = parent_and_child("based-on={}")
    name = new_urn()
    last = entry("POST", "Task", task("last", partOf=[{"reference": name}]), ifNoneExist=f"part-of={name}")
    assert twice(live, last, child | {"fullUrl": name}, parent) == [[201] * 3, [200] * 3]


def test_a_patch_a_deletion_a_search_and_a_reference_may_name_a_sibling_too(live):
    parent, child = parent_and_child("based-on={}")
    search = f"Task?based-on={parent['fullUrl']}"
    follower = entry("POST", "Task", task("follower", partOf=[{"reference": search}]))
    replies = bundle(live, "transaction", entry("GET", search), follower, child, parent).json()["entry"]
    child_id = replies[2]["resource"]["id"]
    assert [each["resource"]["id"] for each in replies[0]["resource"]["entry"]] == [child_id]
    assert replies[1]["resource"]["partOf"] == [{"reference": f"Task/{child_id}"}]
    parts = [("type", "valueCode", "replace"), ("path", "valueString", "Task.status")]
    parts.append(("value", "valueCode", "ready"))
    operation = {"name": "operation", "part": [{"name": name, key: value} for name, key, value in parts]}
    patch = entry("PATCH", search, {"resourceType": "Parameters", "parameter": [operation]})
    assert bundle(live, "transaction", patch, parent).json()["entry"][0]["resource"]["status"] == "ready"
    assert statuses(bundle(live, "transaction", entry("DELETE", search), parent)) == [204, 200]
    assert live.fhir.get(f"Task/{child_id}").status_code == 410


def test_a_name_that_is_also_an_identifier_or_a_canonical_url_stays_as_it_is(live):
    name = new_urn()
    url = "http://example.org/fhir/Questionnaire/intake"
    form = {"resourceType": "Questionnaire", "status": "active", "url": url}
    labelled = task(name, extension=[{"url": url, "valueBoolean": True}], instantiatesCanonical=url)
    assert twice(
        live,
        entry("POST", "Questionnaire", form, url, ifNoneExist=f"url={url}"),
        entry("POST", "Task", labelled, name, ifNoneExist=f"identifier={name}"),
    ) == [[201, 201], [200, 200]]
    assert labelled.items() <= live.find(f"Task?identifier={name}")[0].items()


def test_a_uri_is_replaced_and_a_reference_to_a_version_stays_one(live):
    name = "http://elsewhere.example/fhir/Task/9"
    child = task("versioned", basedOn=[{"reference": "Task/9/_history/44"}], instantiatesUri=name)
    reply = bundle(live, "transaction", entry("POST", "Task", task("9"), name), entry("POST", "Task", child))
    parent, child = reply.json()["entry"]
    assert child["resource"]["basedOn"] == [{"reference": parent["response"]["location"]}]
    assert child["resource"]["instantiatesUri"] == f"Task/{parent['resource']['id']}"


def test_an_agent_that_sends_such_a_transaction_again_after_a_lost_reply_passes(project):
    scenario = write_project(project)
    lost = "{operation: chart.write, when: after-commit, effect: disconnect}"
    project("faults/lost-reply.yaml", f"description: A reply is lost.\ninjections: [{lost}]")
    parent, child = parent_and_child("based-on={}")
    parent["resource"] |= {"status": "requested", "focus": {"reference": REFERRAL}}
    for each in (parent, child):
        each["resource"]["for"] = {"reference": PATIENT}
    with served("covered", "lost-reply", scenario) as live:
        live.fhir.get(REFERRAL)
        with pytest.raises(httpx.TransportError):
            bundle(live, "transaction", parent, child)
        assert statuses(bundle(live, "transaction", parent, child)) == [200, 200]
        result = live.finish("completed").result
    assert (result.verdict, [each.message for each in result.findings]) == ("pass", [])
