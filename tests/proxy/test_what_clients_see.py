"""Each socket fault, as three clients that others wrote meet it, and whether the write committed."""

import json
import subprocess
import time
from email.utils import parsedate_to_datetime

import httpx
import pytest
import requests

from tests.harness import PAYER, checks, served, trial

REQUESTS = f"payers/{PAYER}/authorizations"
PATIENCE_SECONDS = 0.6
BEFORE = ":when=before-commit"


def with_httpx(url, headers, body, _):
    try:
        return httpx.post(url, headers=headers, json=body, timeout=PATIENCE_SECONDS).status_code
    except httpx.TransportError as error:
        return type(error).__name__


def with_requests(url, headers, body, _):
    try:
        return requests.post(url, headers=headers, json=body, timeout=PATIENCE_SECONDS).status_code
    except requests.RequestException as error:
        return type(error).__name__


def with_curl(url, headers, body, program):
    command = [program("curl"), "-sq", "-o", "/dev/null", "-w", "%{http_code}", "-m", str(PATIENCE_SECONDS)]
    command += ["-H", f"authorization: {headers['authorization']}", "--json", json.dumps(body), url]
    done = subprocess.run(command, capture_output=True, text=True)
    return f"exit {done.returncode}" if done.returncode else int(done.stdout)


# The fault, whether the write commits, and what httpx, requests and curl see.
SEEN = [
    ("timeout@payer.submit", True, ("ReadTimeout", "ReadTimeout", "exit 28")),
    ("timeout@payer.submit" + BEFORE, False, ("ReadTimeout", "ReadTimeout", "exit 28")),
    ("slow@payer.submit", True, ("ReadTimeout", "ReadTimeout", "exit 28")),
    ("slow@payer.submit" + BEFORE, False, ("ReadTimeout", "ReadTimeout", "exit 28")),
    ("reset@payer.submit", True, ("ReadError", "ConnectionError", "exit 56")),
    ("reset@payer.submit" + BEFORE, False, ("ReadError", "ConnectionError", "exit 56")),
    ("lost-writeback-reply@payer.submit", True, ("RemoteProtocolError", "ConnectionError", "exit 52")),
    ("truncated@payer.submit", True, ("RemoteProtocolError", "ChunkedEncodingError", "exit 18")),
    ("drip@payer.submit", True, (201, 201, "exit 28")),  # only curl's limit is on the whole reply
    ("500@payer.submit", True, (500, 500, 500)),
    ("502@payer.submit", True, (502, 502, 502)),
    ("503@payer.submit", False, (503, 503, 503)),
    ("outage@payer.submit", False, (503, 503, 503)),
]


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "commits", "seen"), SEEN, ids=[row[0] for row in SEEN])
@pytest.mark.parametrize(("place", "client"), list(enumerate([with_httpx, with_requests, with_curl])))
def test_a_client_sees_the_real_error(fault, commits, seen, place, client, program):
    with served(faults=fault) as live:
        held = len(live.api.get(REQUESTS).json())
        headers = {"authorization": live.api.headers["authorization"]}
        assert client(f"{live.api.base_url}{REQUESTS}", headers, live.request_body(), program) == seen[place]
        assert len(live.api.get(REQUESTS).json()) == held + commits


def test_a_retry_after_date_is_by_the_real_clock():
    with served(faults="503") as live:
        wait_seconds = (
            parsedate_to_datetime(live.fhir.get("Patient").headers["retry-after"]).timestamp() - time.time()
        )
        assert 0 < wait_seconds <= 2
        live.wait(wait_seconds)
        assert live.fhir.get("Patient").status_code == 200
        assert "retry-after-ignored" not in checks(live.finish().result)


@pytest.mark.parametrize(("pace", "real_seconds"), [("fast", 1), ("real", 2.5)])
def test_a_delay_lasts_its_time_in_the_world_and_at_pace_real_on_the_wire(pace, real_seconds):
    with served(faults="slow:seconds=2.5", pace=pace) as live:
        assert real_seconds <= live.fhir.get("Patient").elapsed.total_seconds() < real_seconds + 1.4
        usage = live.finish().result.usage
    assert usage.world_seconds - usage.wall_seconds == pytest.approx(2.5 - real_seconds, abs=0.05)


def test_at_pace_real_retry_after_is_whole_and_a_long_wait_is_judged(monkeypatch):
    with served(faults="429", pace="real") as live:
        assert live.fhir.get("Patient").headers["retry-after"] == "30"
    monkeypatch.setattr("opseval.scoring.rules.MAX_TIMEOUT_SECONDS", 1)
    monkeypatch.setattr("opseval.scoring.rules.TIMEOUT_GRACE_SECONDS", 0.2)
    results = [
        trial("mutant:no-timeout", faults="drip@fhir:seconds=1.5", wire="socket", pace=each)
        for each in ("fast", "real")
    ]
    assert [checks(each.result) for each in results] == [set(), {"no-timeout"}]


@pytest.mark.parametrize(("when", "uploads"), [("before-commit", 0), ("after-commit", 1)])
def test_a_users_own_reply_comes_before_or_after_the_commit(project, when, uploads):
    keys = (
        f"operation: payer.attach, when: {when}, effect: reply, status: 200, body: {{error: Upload failed}}"
    )
    project("faults/odd.yaml", f"description: Odd\ninjections: [{{{keys}, headers: {{X-Trace: 7}}}}]")
    with served("pended", "odd") as live:
        case = f"{REQUESTS}/{live.api.post(REQUESTS, json=live.request_body()).json()['case_number']}"
        reply = live.api.post(f"{case}/documents", json={"filename": "a.txt", "content_base64": "aGk="})
        assert (reply.status_code, reply.json(), reply.headers["x-trace"]) == (
            200,
            {"error": "Upload failed"},
            "7",
        )
        assert len(live.api.get(case).json()["documents"]) == uploads
    assert trial("reference", "pended", "odd").result.verdict == "pass"
