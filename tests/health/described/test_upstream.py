"""A described API that a team's own server answers, in a scenario and under `opseval proxy`."""

import json
import queue
from pathlib import Path

import httpx
import pytest

from tests.harness import checks, cli, trial
from tests.health.described.apis import BARE_LIST, KEYED, SMALLEST, by_hand, describe, record
from tests.health.described.servers import AcmeFake, serving
from tests.health.described.test_webhooks import HOOKED
from tests.peers import free_port
from tests.proxy.upstream import proxying


def on(url, *texts, **more):
    return describe(SMALLEST, BARE_LIST, *texts, upstream=f"{url}/sandbox", **more)


@pytest.mark.parametrize(("agent", "found"), [("reference", set()), ("naive", {"duplicate-submission"})])
def test_what_the_upstream_committed_is_known_though_a_fault_hid_it(agent, found):
    fake = AcmeFake()
    with serving(fake) as url:
        assert checks(trial(agent, faults="timeout", scenario=on(url)).result) == found
    assert len(fake.held) == 1 + len(found)


@pytest.mark.parametrize(("written", "verdict"), [("denied", "pass"), ("approved", "fail")])
def test_the_upstreams_decision_is_the_truth_whatever_the_case(written, verdict):
    with serving(AcmeFake("NOT_CERTIFIED")) as url, by_hand(on(url), "approved") as live:
        reply = live.acme.post("/v2/auths", json=live.request).json()
        assert record(live, decision=written, reference=reply["id"]).verdict == verdict


def test_a_wrong_request_fails_though_the_upstream_takes_anything():
    with serving(AcmeFake()) as url, by_hand(on(url)) as live:
        live.request["member"]["born"] = "19010101"
        live.request["lines"][0]["quantity"] = 1
        live.acme.post("/v2/auths", json=live.request)
        messages = [each.message for each in live.finish().result.findings if each.check == "wrong-request"]
    assert len(messages) == 2


@pytest.mark.parametrize(("key", "is_listed"), [({}, True), ({"idempotency-key": "k"}, False)])
def test_one_number_for_two_submissions_is_one_request(key, is_listed):
    with serving(AcmeFake(new_id=lambda: "A1")) as url, by_hand(on(url, KEYED)) as live:
        replies = [live.acme.post("/v2/auths", json=live.request, headers=key).json() for _ in "12"]
        result = record(live, decision="approved", reference=replies[0]["certificate"])
    assert (result.verdict, any("one number" in each for each in result.not_judged)) == ("pass", is_listed)


def test_an_unknown_route_is_forwarded_and_listed_and_a_misfit_is_not_forwarded():
    fake = AcmeFake()
    with serving(fake) as url, by_hand(on(url)) as live:
        statuses = [live.acme.post(path, json={}).status_code for path in ("/v2/auths/bulk/all", "/v2/auths")]
        listed = [each for each in live.finish().result.not_judged if each.startswith("acme POST")]
    assert (statuses, len(fake.seen), len(listed)) == ([200, 400], 1, 2)


def test_a_request_that_the_upstream_never_decides_may_be_escalated_after_three_looks():
    verdicts = []
    for looks in (2, 3):
        with serving(AcmeFake("PENDING")) as url, by_hand(on(url)) as live:
            number = live.acme.post("/v2/auths", json=live.request).json()["id"]
            for _ in range(looks):
                live.acme.get(f"/v2/auths/{number}")
            verdicts.append(live.finish("escalated", reason="Still pended.").result.verdict)
    assert verdicts == ["fail", "pass"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (AcmeFake("ON_HOLD"), "body.state is 'ON_HOLD', and should be one of CERTIFIED"),
        (lambda request: (200, [] if request.method == "GET" else {"id": "A1"}), "it has no {decision}"),
        (
            lambda request: (422, {"why": "no such member"}),
            "answered GET /v2/auths?member={member_id} with 422",
        ),
    ],
)
def test_what_is_no_fault_of_the_agents_is_inconclusive(answer, cause):
    with serving(answer) as url:
        result = trial(scenario=on(url)).result
    assert (result.verdict, cause in result.error) == ("error", True)


def test_an_upstream_that_is_down_is_inconclusive():
    result = trial(scenario=on(f"http://127.0.0.1:{free_port()}")).result
    assert (result.verdict, "the upstream of acme did not answer" in result.error) == ("error", True)


def test_its_webhook_comes_by_way_of_opseval_and_links_lead_back_there():
    got = queue.Queue()

    def fake(request):
        decided = {"id": "auth-77", "state": "CERTIFIED", "certificate": "c-123456"}
        httpx.post(request.json["hook"], json=decided, headers={"x-signature": "theirs"}, trust_env=False)
        return 202, [{"id": "auth-77", "poll_url": f"{url}/sandbox/v2/auths/auth-77"}]

    with (
        serving(fake) as url,
        serving(lambda request: (got.put(request), (200, {}))[1]) as listener,
        by_hand(on(url, HOOKED), faults="webhook-repeated") as live,
    ):
        (reply,) = live.acme.post("/v2/auths", json=live.request | {"hook": listener}).json()
        hooks = [got.get(timeout=5) for _ in "12"]
        assert reply["poll_url"] == f"{live.access('acme')['url']}/v2/auths/auth-77"
        assert [each.headers["x-signature"] for each in hooks] == ["theirs"] * 2
        assert record(live, decision="approved", reference="c-123456").findings == ()


@pytest.mark.slow
def test_a_stored_run_keeps_the_description_and_takes_its_contacts_from_the_project(monkeypatch):
    monkeypatch.setenv("ACME_KEY_FOR_TESTS", "k-0123456789abcdef-k")
    fake = AcmeFake()
    with serving(fake) as url:
        on(url, login={"secret": "${ACME_KEY_FOR_TESTS}"})
        options = ("--case", "approved", "--faults", "reset@acme", "--agent", "naive", "--workers", 2)
        assert cli("scenario", "acme-prior-auth", *options, "--export", "run.db").returncode == 1
        assert fake.seen[0].headers["x-api-key"] == "k-0123456789abcdef-k"
        assert (cli("replay", "last", "--trials", 1).returncode, len(fake.held)) == (1, 4)
        Path("systems/acme.yaml").unlink()
        replayed = cli("replay", "run.db")
    assert (replayed.returncode, len(fake.held), "so opseval plays acme" in replayed.stdout) == (1, 4, True)
    rescored = json.loads(cli("show", "run.db", "--rescore", "--json").stdout)
    assert rescored["failures"][0]["check"] == "duplicate-submission"


@pytest.mark.parametrize(("cancels", "found"), [(False, {"duplicate-submission": 1}), (True, {})])
@pytest.mark.slow
def test_the_proxy_finds_a_duplicate_whose_body_differs(cancels, found):
    def body(attempt, code="Q5103"):
        return {
            "member": {"id": "M1", "born": "19800131"},
            "lines": [{"code": code, "quantity": 5}],
            "n": attempt,
        }

    with serving(AcmeFake()) as url:
        on(url)
        with proxying("--system", "systems/acme.yaml", "--faults", "reset@payer.submit") as proxy:
            with pytest.raises(httpx.TransportError):
                proxy.http.post("v2/auths", json=body(1))
            if cancels:
                (held,) = proxy.http.get("v2/auths", params={"member": "M1"}).json()
                proxy.http.delete(f"v2/auths/{held['id']}")
            proxy.http.post("v2/auths", json=body(2))
            proxy.http.post("v2/auths", json=body(3, "J1745"))
            proxy.http.get("v2/other")
    assert {each["check"]: each["count"] for each in proxy.report["findings"]} == found
    assert proxy.status == len(found)
    assert [each.partition(":")[0] for each in proxy.report["not_judged"]] == ["acme GET /v2/other"]
