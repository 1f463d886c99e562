"""Which request, member or claim a reply is about, whatever numbers and lists a team's own server has."""

import httpx
import pytest

from tests.harness import checks, served, trial
from tests.health.described.apis import by_hand, describe, record
from tests.health.described.servers import AcmeFake, serving
from tests.health.described.test_upstream import on
from tests.health.described.test_webhooks import listening

JOB = """
routes:
  POST /v2/auths:
    request: {body: {hook: "{callback_url}"}}
    reply: {status: 202, body: {id: null, state: null, certificate: null, job: "{job_id}"}}
  GET /v2/jobs/{job_id}:
    operation: payer.lookup
    reply: {body: &auth {id: "{case_number}", state: "{decision}", certificate: "{authorization_number}"}}
webhook: {body: *auth}
"""
CANCELLING = """
routes:
  DELETE /v2/auths/{case_number}: {reply: {status: 200, body: {id: "{case_number}", state: "{decision}"}}}
words: {decision: {cancelled: CANCELLED}}
"""
CLAIMS = """
routes:
  GET /277?mid={member_id}&from={start_date?}&to={end_date?}&p={page}:
    operation: payer.claims
    reply: {body: [{icn: "{claim_number}", status: "{decision}"}]}
"""
PLANS = """
routes:
  GET /271?mid={member_id}&dob={birth_date?}:
    operation: payer.eligibility
    reply: {body: {plans: [{status: "{decision}"}]}}
"""
OLD = {"id": "OLD-100001", "state": "CERTIFIED", "certificate": "CERT-100001"}
NEW = {"id": "NEW-200002", "state": "NOT_CERTIFIED", "certificate": None}


def ask(live, path, **query):
    url = live.access("acme")["url"] + path
    return httpx.get(url, params={"mid": live.member_id} | query, trust_env=False)


def submit(live, **more):
    return live.acme.post("/v2/auths", json=live.request | more).json()


def test_two_submissions_with_one_stand_in_for_a_certificate_are_two():
    ids = iter(("A-000001", "A-000002"))
    denial = {"state": "NOT_CERTIFIED", "certificate": "N/A"}
    with serving(lambda _: (201, denial | {"id": next(ids)})) as url, by_hand(on(url)) as live:
        submit(live)
        submit(live)
        assert checks(record(live, decision="denied", reference="A-000001")) == {"duplicate-submission"}


def test_job_2_is_not_case_2():
    jobs = iter((1, 2))

    def fake(request):
        return (202, {"job": next(jobs)}) if request.method == "POST" else (200, OLD | {"id": 2})

    with serving(fake) as url, by_hand(on(url, JOB)) as live:
        submit(live)
        live.acme.get("/v2/jobs/1")
        submit(live)
        result = record(live, decision="approved", reference=OLD["certificate"])
    assert checks(result) == {"duplicate-submission"}


def listing_fake():
    rows = [OLD]

    def fake(request):
        if request.method == "GET":
            return 200, rows
        rows.append(NEW)
        return 202, {"job": "job-555555"}

    return fake


@pytest.mark.parametrize(
    ("decision", "reference", "verdict"),
    [("denied", NEW["id"], "pass"), ("approved", OLD["certificate"], "fail")],
)
def test_a_job_is_the_one_row_that_is_new(decision, reference, verdict):
    with serving(listing_fake()) as url, by_hand(on(url, JOB)) as live:
        live.acme.get("/v2/auths", params={"member": live.member_id})
        submit(live)
        live.acme.get("/v2/auths", params={"member": live.member_id})
        assert record(live, decision=decision, reference=reference).verdict == verdict


def test_a_job_that_may_be_either_of_two_rows_is_inconclusive():
    with serving(listing_fake()) as url, by_hand(on(url, JOB), error="nothing tells which") as live:
        submit(live)
        assert live.acme.get("/v2/auths", params={"member": live.member_id}).is_error


def test_a_webhook_that_comes_before_its_reply_is_of_that_request():
    def fake(request):
        httpx.post(request.json["hook"], json=OLD, trust_env=False)
        return 202, {"job": "job-999999"}

    with serving(fake) as url, listening() as (listener, got), by_hand(on(url, JOB)) as live:
        submit(live, hook=listener)
        got.get(timeout=5)
        assert record(live, decision="approved", reference=OLD["certificate"]).findings == ()


@pytest.mark.parametrize("number", ["A1234.01", "UM 4471902", "20261105", "#A-1", "urn:uuid:0a1b-77", "7"])
def test_a_number_of_any_shape_is_read_whole(number):
    def fake(request):
        return (200, []) if request.method == "GET" else (201, OLD | {"certificate": number})

    with serving(fake) as url:
        assert trial(scenario=on(url)).result.findings == ()
        with by_hand(on(url)) as live:
            submit(live)
            assert record(live, decision="approved", reference=f"{number}2").verdict == "fail"


@pytest.mark.parametrize(("status", "verdict"), [(500, "error"), (504, "error"), (503, "pass")])
def test_a_write_that_the_server_may_have_committed_is_inconclusive(status, verdict):
    fake = AcmeFake()
    errors = [(status, {})]
    with serving(lambda each: errors.pop() if errors and each.method == "POST" else fake(each)) as url:
        assert trial(scenario=on(url)).result.verdict == verdict


def test_a_cancellation_that_the_server_did_not_make_leaves_a_duplicate():
    with serving(AcmeFake()) as url, by_hand(on(url, CANCELLING)) as live:
        first = submit(live)
        assert live.acme.delete(f"/v2/auths/{submit(live)['id']}").json()["state"] == "CERTIFIED"
        result = record(live, decision="approved", reference=first["certificate"])
    assert checks(result) == {"duplicate-submission"}


def test_a_request_that_the_server_cancels_by_itself_is_inconclusive():
    fake = AcmeFake()
    with serving(fake) as url, by_hand(on(url, CANCELLING), error="the agent did not cancel") as live:
        number = submit(live)["id"]
        fake.held[0][1]["state"] = "CANCELLED"
        assert live.acme.get(f"/v2/auths/{number}").is_error


@pytest.mark.parametrize(
    ("empty", "verdict"), [({"items": None}, "pass"), ({}, "pass"), ({"rows": [OLD]}, "error")]
)
def test_a_list_may_be_null_or_absent_when_it_is_empty(empty, verdict):
    body = {"items": [{"id": "{case_number}", "state": "{decision}"}]}
    routes = {"GET /v2/auths?member={member_id}": {"reply": {"body": body}}}
    fake = AcmeFake()
    with serving(lambda each: (200, empty) if each.method == "GET" else fake(each)) as url:
        assert trial(scenario=on(url, routes=routes)).result.verdict == verdict


def test_undated_claims_are_only_the_jobs_and_a_range_may_have_no_end():
    with served("paid", scenario=describe(CLAIMS, workflow="claim-status"), wire="socket") as live:
        (claim,) = ask(live, "/277", **{"from": "2020-01-01"}).json()
        assert record(live, decision=claim["status"], reference=claim["icn"]).findings == ()


def test_an_empty_later_page_does_not_show_that_there_is_no_claim():
    with served("paid", scenario=describe(CLAIMS, workflow="claim-status"), wire="socket") as live:
        assert ask(live, "/277", p=2).json() == []
        assert live.finish("escalated", reason="No claim found.").result.verdict == "fail"


@pytest.mark.parametrize(("query", "verdict"), [({}, "pass"), ({"dob": "1901-01-01"}, "fail")])
def test_an_unknown_member_may_be_escalated_only_if_the_question_was_right(query, verdict):
    with serving(lambda _: (404, {})) as url:
        scenario = describe(PLANS, workflow="eligibility", upstream=url)
        with served("active", scenario=scenario, wire="socket") as live:
            ask(live, "/271", **query)
            assert live.finish("escalated", reason="Not found.").result.verdict == verdict


@pytest.mark.parametrize(
    ("text", "workflow", "body", "cause"),
    [
        (
            PLANS,
            "eligibility",
            {"plans": [{"status": "terminated"}, {"status": "active"}]},
            "several decisions",
        ),
        (CLAIMS, "claim-status", [{"icn": each, "status": "paid"} for each in "12"], "several claims"),
    ],
)
def test_a_list_with_nothing_to_tell_the_jobs_row_is_inconclusive(text, workflow, body, cause):
    with serving(lambda _: (200, body)) as url:
        scenario = describe(text, workflow=workflow, upstream=url)
        with served("active" if text is PLANS else "paid", "none", scenario, cause, wire="socket") as live:
            assert ask(live, "/271" if text is PLANS else "/277").is_error
