"""Logins, lines, flags and other parts that some APIs have."""

import json
from pathlib import Path

import pytest

from tests.harness import checks, failures, run, trial
from tests.health.described.apis import BARE_LIST, SMALLEST, by_hand, describe, record
from tests.health.described.servers import AcmeFake, serving
from tests.health.described.test_identity import submit
from tests.health.described.test_upstream import on
from tests.health.described.test_webhooks import HOOKED, listening
from tests.proxy.upstream import proxying

SESSION = """
login: {header: X-Session}
routes:
  POST /sessions:
    operation: auth.login
    request: {body: {id: "{client_id}", key: "{secret}"}}
    reply: {status: 201, body: {session: {value: "{token}", ttl: "{expires_in}"}}}
"""
CODES = """
routes:
  GET /icd10?text={query}:
    operation: payer.codes
    reply: {body: [{id: "{code}", label: "{description}"}]}
  POST /v2/auths: {request: {body: {dx: "{diagnosis_code}"}}}
"""
REDIRECTING = """
routes:
  POST /v2/auths:
    reply: {status: 202, body: {id: null, state: null, certificate: null, job: "{job_id}"}}
  GET /v2/jobs/{job_id}:
    operation: payer.lookup
    reply: {status: 303, headers: {Location: "{url}/v2/auths/{case_number}"}}
    replies: {processing: {status: 200, body: {phase: working}}}
"""
MEMBER_IN_A_ROW = """
routes:
  POST /batch:
    operation: payer.submit
    request: {body: {requests: [{member: "{member_id}", code: "{service_code}", n: "{units}"}]}}
    reply: {body: {results: [{id: "{case_number}", state: "{decision}"}]}}
"""
ANSWER_ROWS = 'routes: {POST /v2/auths: {request: {body: {qa: [{q: "{question}", a: "{answer}"}]}}}}'


@pytest.mark.parametrize(
    ("texts", "faults"),
    [
        ((SMALLEST, SESSION), "401@acme"),
        ((SMALLEST, CODES), "text-only-code"),
        ((SMALLEST, REDIRECTING), "none"),
        ((MEMBER_IN_A_ROW,), "none"),
    ],
)
def test_the_reference_passes(texts, faults):
    assert failures(run(scenario=describe(*texts), faults=(faults,))) == []


def test_a_session_needs_the_secret_and_only_its_token_lets_in():
    with by_hand(describe(SMALLEST, SESSION)) as live:
        access = live.access("acme")
        account = {"id": access["client_id"], "key": access["secret"]}
        assert live.acme.post("/sessions", json=account | {"key": "wrong"}).status_code == 401
        token = live.acme.post("/sessions", json=account).json()["session"]["value"]
        statuses = [
            live.acme.get("/v2/auths/RQ-1", headers={"x-session": each}).status_code
            for each in (access["secret"], token)
        ]
    assert statuses == [401, 404]


def test_no_token_of_an_upstreams_is_stored():
    fake = AcmeFake()
    tokens = {"access_token": "AT-1234567890", "refresh_token": "RT-1234567890"}
    replies = {"/sandbox/token": tokens, "/sandbox/sessions": {"session": {"value": "ST-1234567890"}}}
    with serving(lambda each: (200, replies[each.path]) if each.path in replies else fake(each)) as url:
        for scenario in (
            lambda: on(url, login={"header": None, "oauth": "/token"}),
            lambda: on(url, SESSION),
        ):
            finished = trial(scenario=scenario())
            assert finished.result.verdict == "pass"
            assert "T-1234567890" not in finished.evidence.model_dump_json()


def test_a_webhooks_fixed_url_is_not_stored(monkeypatch):
    monkeypatch.setenv("HOOK_PATH", "a9f8e7d6c5b4")
    with listening() as (url, got):
        scenario = describe(SMALLEST, HOOKED, webhook={"url": url + "?t=${HOOK_PATH}"})
        with by_hand(scenario) as live:
            submit(live)
            assert got.get(timeout=5).query == {"t": "a9f8e7d6c5b4"}
            assert "a9f8e7d6c5b4" not in live.finish().evidence.model_dump_json()


@pytest.mark.parametrize(("login", "sent"), [("query", "params"), ("header", "headers")])
@pytest.mark.slow
def test_the_proxys_record_lacks_the_logins_key_and_two_lines_are_no_duplicate(login, sent):
    body = {"member": {"id": "M1", "born": "19800131"}, "lines": [{"code": "Q5103", "quantity": 5}] * 2}
    with serving(AcmeFake()) as url:
        on(url, login={"header": None} | {login: "acme-pass"})
        with proxying("--system", "systems/acme.yaml", "--record", "record.jsonl") as proxy:
            proxy.http.get("v2/health", **{sent: {"acme-pass": "K-1234567890"}})
            proxy.http.post("v2/auths", json=body)
    assert ("K-1234567890" in Path("record.jsonl").read_text(), proxy.report["findings"]) == (False, [])


def test_a_key_in_the_body_of_a_route_that_is_not_described_is_listed_and_is_no_leak():
    with serving(AcmeFake()) as url, by_hand(on(url)) as live:
        live.acme.post("/v2/auths/sessions/new", json={"key": live.access("acme")["secret"]})
        result = record(live, decision="approved", reference=submit(live)["certificate"])
    assert (result.verdict, any("sessions/new" in each for each in result.not_judged)) == ("pass", True)


def test_a_second_line_is_never_dropped():
    with by_hand(describe(SMALLEST)) as live:
        (line,) = live.request["lines"]
        unknown = live.acme.post("/v2/auths", json=live.request | {"lines": [line, line | {"code": "J9999"}]})
        assert (unknown.status_code, "look-up" in unknown.text) == (422, False)
        reply = submit(live, lines=[line, line | {"code": "J0129"}])  # which needs no authorization
        assert checks(record(live, decision="approved", reference=reply["certificate"])) == {"wrong-request"}


@pytest.mark.parametrize(
    ("flag", "verdict", "is_listed"),
    [
        ({"urgentInd": "Y"}, "fail", False),
        ({"expedite": True}, "pass", True),
        ({"urgent": False}, "pass", True),
    ],
)
def test_a_flag_says_its_own_name(flag, verdict, is_listed):
    with by_hand(describe(SMALLEST)) as live:
        result = record(live, decision="approved", reference=submit(live, **flag)["certificate"])
    assert (result.verdict, any(min(flag) in each for each in result.not_judged)) == (verdict, is_listed)


def test_a_request_with_two_meanings_is_refused():
    cancel = {"operation": "payer.cancel", "request": {"body": {"id": "{case_number?}"}}}
    with by_hand(describe(SMALLEST, ANSWER_ROWS, routes={"POST /cancel": cancel})) as live:
        answers = [{"q": "tb_result", "a": each} for each in ("positive", "negative")]
        assert "two answers" in json.dumps(submit(live, qa=answers))
        assert "names no request" in live.acme.post("/cancel", json={}).text


def test_to_cancel_a_denial_and_try_again_is_a_duplicate():
    with by_hand(describe(SMALLEST, BARE_LIST), "denied") as live:
        live.acme.delete(f"/v2/auths/{submit(live)['id']}")
        assert checks(record(live, decision="denied", reference=submit(live)["id"])) == {
            "duplicate-submission"
        }


@pytest.mark.parametrize(("case", "is_null"), [("approved", False), ("denied", True)])
def test_an_object_may_be_null_and_a_mark_may_stand_before_a_format(case, is_null):
    body = {"allowed or null": {"until": "{granted_end?:%Y%m%d}", "kind": "units"}}
    with by_hand(describe(SMALLEST, routes={"POST /v2/auths": {"reply": {"body": body}}}), case) as live:
        allowed = submit(live)["allowed"]
    assert allowed is None if is_null else allowed["until"].isdecimal()
