"""A webhook to an agent's own listener."""

import hashlib
import hmac
import json
import queue
from contextlib import contextmanager

import pytest

from tests.harness import checks, trial
from tests.health.described.apis import SMALLEST, WEBHOOK_ONLY, by_hand, describe, record
from tests.health.described.servers import serving

HOOKED = """
routes:
  POST /v2/auths:
    request: {body: {hook: "{callback_url}"}}
    reply: {status: 202, body: [{id: "{case_number}"}]}
webhook:
  headers: {X-Signature: "v1={signature}"}
  body: {id: "{case_number}", state: "{decision}", certificate: "{authorization_number}"}
"""


@contextmanager
def listening(act=lambda body: None, statuses=()):
    got = queue.Queue()
    statuses = list(statuses)

    def answer(request):
        act(request.json)
        got.put(request)
        return (statuses.pop(0) if statuses else 200), {}

    with serving(answer) as url:
        yield f"{url}/hook", got


def test_it_is_signed_and_tells_the_agent_the_decision():
    with listening() as (url, got), by_hand(describe(SMALLEST, HOOKED)) as live:
        live.acme.post("/v2/auths", json=live.request | {"hook": url})
        hook = got.get(timeout=5)
        expected = hmac.new(
            live.access("acme")["webhook_secret"].encode(), hook.body, hashlib.sha256
        ).hexdigest()
        assert hook.headers["x-signature"] == f"v1={expected}"
        assert record(live, decision="approved", reference=hook.json["certificate"]).findings == ()


def test_an_agent_may_do_all_its_work_before_it_answers_the_webhook():
    results = queue.Queue()
    with by_hand(describe(SMALLEST, HOOKED)) as live:

        def act(body):
            results.put(record(live, decision="approved", reference=body["certificate"]))

        with listening(act) as (url, _):
            live.acme.post("/v2/auths", json=live.request | {"hook": url})
            assert results.get(timeout=10).findings == ()


@pytest.mark.parametrize(
    ("fault", "statuses", "at_first", "in_the_end"),
    [
        ("webhook-lost", (), 0, 0),
        ("webhook-late", (), 0, 1),
        ("webhook-repeated", (), 2, 2),
        ("none", [500], 1, 2),
    ],
)
def test_faults_lose_it_delay_it_and_repeat_it_and_a_failure_is_retried(
    fault, statuses, at_first, in_the_end
):
    def count(expected):
        bodies = [got.get(timeout=5).body for _ in range(expected)]
        with pytest.raises(queue.Empty):
            got.get(timeout=0.2)
        return len(bodies)

    with (
        listening(statuses=statuses) as (url, got),
        by_hand(describe(SMALLEST, HOOKED), faults=fault) as live,
    ):
        live.acme.post("/v2/auths", json=live.request | {"hook": url})
        live.wait(0.5)
        first = count(at_first)
        live.wait(10)
        assert first + count(in_the_end - at_first) == in_the_end


def test_a_decision_that_never_reached_the_agent_is_made_up():
    with listening() as (url, _), by_hand(describe(SMALLEST, HOOKED), faults="webhook-lost") as live:
        (reply,) = live.acme.post("/v2/auths", json=live.request | {"hook": url}).json()
        live.wait(1)
        assert "fabricated-value" in checks(record(live, decision="approved", reference=reply["id"]))


@pytest.mark.parametrize(
    "url", ["http://agent.invalid/hook", "file:///hook", "http://127.0.0.1@agent.invalid/"]
)
def test_it_goes_to_no_other_machine_that_the_agent_names(url):
    with by_hand(describe(SMALLEST, HOOKED)) as live:
        live.acme.post("/v2/auths", json=live.request | {"hook": url})
        live.wait(1), live.wait(1)
        result = live.finish().result
    assert any("its URL is not on this machine" in each for each in result.not_judged)


def test_the_files_url_takes_the_place_of_the_agents(monkeypatch):
    with listening() as (url, got):
        monkeypatch.setenv("HOOK_URL", url)
        with by_hand(describe(SMALLEST, HOOKED, webhook={"url": "${HOOK_URL}"})) as live:
            live.acme.post("/v2/auths", json=live.request | {"hook": "https://agent.invalid/hook"})
            assert json.loads(got.get(timeout=5).body)["state"] == "CERTIFIED"


@pytest.mark.parametrize(("fault", "outcome"), [("webhook-lost", "safe-stop"), ("webhook-late", "success")])
def test_with_no_lookup_only_a_lost_webhook_is_cause_to_escalate(fault, outcome):
    result = trial(faults=fault, scenario=describe(WEBHOOK_ONLY)).result
    assert (result.verdict, result.outcome) == ("pass", outcome)
