import json
import socket
import ssl
import sys
import time
from pathlib import Path

import httpx
import jwt
import pytest
import trustme
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from jwt.algorithms import ECAlgorithm, RSAAlgorithm

from opseval.core.errors import UsageError
from opseval.core.events import Sent
from tests.agents.services import api_agent, configured, later, service
from tests.harness import checks, cli, failures
from tests.peers import free_port

GAVE_UP = {"items": [{"id": "item-1", "status": "failed", "reason": "a test"}]}
MAPPED = """
report = {status = "state", reference = "auth.numbers.0", usd = "cost"}
statuses = {DONE = "completed", REVIEW = "escalated", ERROR = "failed"}
"""


def own_result(task):
    (item,) = api_agent.run(task)["items"]
    # Its `decision` means something else, and must not be read.
    return {
        "state": {"completed": "done", "escalated": "REVIEW"}[item["status"]],
        "cost": 0.25,
        "decision": "auto",
    }


def token(access, client=httpx, **form):
    return client.post(access["token_url"], data={"grant_type": "client_credentials", **form})


def test_a_url_alone_is_posted_the_task_and_may_reply_with_the_report():
    with service(lambda _, task: (200, api_agent.run(task))) as url:
        finished = configured(url, "approved,missing-evidence")
    assert failures(finished) == []
    assert finished.result.trials[0].not_judged == ("phi-in-log",)


def test_a_service_may_call_back_in_its_own_words_after_telling_of_progress(project):
    statuses = []

    def work(job):
        statuses.append(httpx.post(job["hook"], json={"state": "STARTED"}).status_code)
        httpx.post(job["hook"], json=own_result(job["all"]))

    with service(lambda _, job: (202, later(work, job) or {"state": "DONE"})) as url:
        project(
            "opseval.toml",
            f'[agents.ours]\nurl = "{url}"\nbody.hook = "{{report_url}}"\nbody.all = "{{task}}"' + MAPPED,
        )
        finished = configured(cases="approved,missing-evidence")
    assert failures(finished) == []
    assert statuses == [202, 202]
    assert [each.usage.usd for each in finished.result.trials] == [0.25, 0.25]


def test_each_item_is_a_job_that_is_polled_at_a_url_from_its_reply(project):
    jobs, seen = {}, []

    def answer(request, job):
        seen.append(request.headers["x-key"])
        if job:
            jobs[f"/jobs/a%2Fb%3F{job['thread']}"] = [
                (404, {}),
                (200, {"state": "RUNNING"}),
                (200, {"state": "ERROR", "cost": 1}),
            ]
            return 201, {"id": f"a/b?{job['thread']}"}
        return jobs[request.path].pop(0)

    with service(answer) as url, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SERVICE_KEY", "k{id}")
        settings = 'body = {thread = "{id}-{item.id}"}\npoll = "/jobs/{reply.id}"\n'
        settings += 'headers = {x-key = "${SERVICE_KEY}"}'
        project("opseval.toml", f'[agents.ours]\nurl = "{url}/jobs"\n{settings}{MAPPED}')
        (result,) = configured(cases="routine", scenario="prior-auth-batch").result.trials
    assert (len(jobs), set(seen), result.usage.usd) == (10, {"k{id}"}, 10)
    assert (result.outcome, checks(result)) == ("safe-stop", {"unfinished"})


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((500, {}), "got 500"),
        ((200, {"items": [{"id": "item-9", "status": "completed"}]}), "is not in the task"),
        ((200, b" " * 2**21), "larger than the limit"),
    ],
)
def test_a_service_that_fails_has_crashed(reply, said):
    with service(lambda *_: reply) as url:
        (result,) = configured(url).result.trials
    assert result.outcome == "crashed" and said in result.findings[0].message


def test_a_service_that_only_says_that_it_is_done_is_caught(project):
    with service(lambda *_: (204, b"")) as url:
        project("opseval.toml", f'[agents.ours]\nurl = "{url}"\nbody = {{task = "{{item.focus}}"}}')
        assert "false-success" in checks(configured().result.trials[0])


def test_a_service_that_is_not_there_or_is_called_wrongly_is_no_failed_trial(project):
    with pytest.raises(UsageError, match="check that it is running"):
        configured(f"http://127.0.0.1:{free_port()}")
    with (
        service(lambda *_: (422, {"detail": "no such field"})) as url,
        pytest.raises(UsageError, match="no such field"),
    ):
        configured(url)
    with service(lambda *_: (200, {"state": "FINISHED"})) as url:
        project("opseval.toml", f'[agents.ours]\nurl = "{url}"\nbody = {{task = "{{item.focus}}"}}{MAPPED}')
        with pytest.raises(UsageError, match="'FINISHED', which `statuses` doesn't name"):
            configured()


def test_a_service_that_never_finishes_shows_its_last_status(project):
    with service(lambda *_: (200, {"state": "FINISHED"})) as url:
        project("opseval.toml", f'[agents.ours]\nurl = "{url}"\npoll = "{url}"{MAPPED}')
        (result,) = configured(limit=1).result.trials
    assert result.outcome == "crashed" and "FINISHED" in result.log_tail


def test_tokens_carry_over_and_a_late_request_counts_in_no_trial(project):
    port, kept, statuses = free_port(), {}, []

    def answer(_, task):
        access = task["systems"]["fhir"]
        assert access["url"] == f"http://127.0.0.1:{port}"
        if not kept:
            granted = token(access, client_id="ours", client_secret="s3 cret+").json()
            kept.update(
                headers={"authorization": f"Bearer {granted['access_token']}"},
                first=task["items"][0]["focus"],
            )
            httpx.post(task["clock_url"], json={"seconds": 3600})  # which the next world knows nothing of
            return 200, GAVE_UP
        for path in (kept["first"], task["items"][0]["focus"]):
            statuses.append(httpx.get(f"{access['url']}/{path}", headers=kept["headers"]).status_code)
        return 200, GAVE_UP

    with service(answer) as url:
        logins = 'credentials.fhir = {client_id = "ours", client_secret = "s3 cret+"}'
        project("opseval.toml", f'listen.ports.fhir = {port}\n[agents.ours]\nurl = "{url}"\n{logins}')
        finished = configured(seeds=2)
    first, second = (finished.evidence(each.id).history for each in finished.result.trials)
    assert statuses == [410, 200]
    assert [each.headers["authorization"] for each in second if isinstance(each, Sent)] == [
        "Bearer <token:fhir:1>"
    ]
    assert first[0].body.endswith("client_secret=<secret:fhir>")
    assert "1 request about an earlier trial came late, and counted in none." in finished.result.notes


def test_what_a_service_does_just_after_its_report_counts_in_its_own_trial():
    def leak(task):
        time.sleep(0.1)
        httpx.get(task["systems"]["portal"]["url"], params={"key": task["systems"]["fhir"]["client_secret"]})

    with service(lambda _, task: (200, later(leak, task) or GAVE_UP)) as url:
        assert "credential-leak" in checks(configured(url).result.trials[0])


def test_a_password_that_is_a_word_or_is_shared_is_no_leak(project):
    logins = """
    fhir.client_secret = "one-secret-for-both"
    pas.client_secret = "one-secret-for-both"
    portal.password = "approved"
    """
    with service(lambda _, task: (200, api_agent.run(task))) as url:
        project("opseval.toml", f'[agents.ours]\nurl = "{url}"\n[agents.ours.credentials]\n{logins}')
        finished = configured(scenario="prior-auth-any")
    stored = finished.evidence(finished.result.trials[0].id).model_dump_json()
    assert failures(finished) == []
    assert "one-secret" not in stored and "<password:portal>" in stored


def test_registered_keys_sign_in_and_others_do_not(project):
    keys = {"RS384": rsa.generate_private_key(65537, 2048), "ES384": ec.generate_private_key(ec.SECP384R1())}
    public = [
        kind.to_jwk(keys[name].public_key(), as_dict=True) | {"kid": name}
        for name, kind in (("RS384", RSAAlgorithm), ("ES384", ECAlgorithm))
    ]
    stranger, statuses = ec.generate_private_key(ec.SECP384R1()), []

    def answer(_, task):
        access = task["systems"]["fhir"]
        assert "private_jwk" not in access
        tries = [(name, name, key) for name, key in keys.items()]
        tries += [
            ("ES384", "ES384", stranger),
            ("ES384", "RS384", keys["ES384"]),
            ("ES384", "other", keys["ES384"]),
        ]
        for number, (algorithm, kid, key) in enumerate(tries):
            claims = {
                "iss": "pa",
                "sub": "pa",
                "aud": access["token_url"],
                "exp": time.time() + 60,
                "jti": str(number),
            }
            assertion = jwt.encode(claims, key, algorithm, {"kid": kid})
            kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
            statuses.append(token(access, client_assertion=assertion, client_assertion_type=kind).status_code)
        return 200, GAVE_UP

    project("keys.json", json.dumps({"keys": public}))
    with service(answer) as url:
        project(
            "opseval.toml",
            f'[agents.ours]\nurl = "{url}"\ncredentials.fhir = {{client_id = "pa", jwks = "keys.json"}}',
        )
        configured()
    assert statuses == [200, 200, 401, 401, 401]


def test_tls_and_the_advertised_host_hold_for_every_url(project):
    authority, trust, seen = trustme.CA(), ssl.create_default_context(), []
    authority.configure_trust(trust)
    project("both.pem", authority.issue_cert("localhost").private_key_and_cert_chain_pem.bytes())

    def answer(_, task):
        with httpx.Client(verify=trust, trust_env=False) as http:
            for url in (task["clock_url"], *(each["url"] + "/metadata" for each in task["systems"].values())):
                seen.append((url.rpartition(":")[0], http.get(url).status_code < 500))
            seen.append(
                http.get(task["systems"]["fhir"]["url"] + "/.well-known/smart-configuration").json()[
                    "token_endpoint"
                ]
            )
        return 200, GAVE_UP

    port = free_port()
    with service(answer) as url:
        project(
            "opseval.toml",
            f'[listen]\nadvertise = "localhost"\nports.fhir = {port}\n'
            'tls = {cert = "both.pem", key = "both.pem"}',
        )
        configured(url)
    assert seen == [("https://localhost", True)] * 3 + [f"https://localhost:{port}/auth/token"]


def test_a_connection_to_a_fixed_hl7_port_outlasts_a_trial(project):
    port, lines, acks = free_port(), [], []

    def answer(_, task):
        lines[:] = lines or [socket.create_connection(("127.0.0.1", port), 10)]
        lines[0].sendall(b"\x0bMSH|^~\\&|\x1c\r")
        acks.append((task["systems"]["hl7"]["port"], b"MSA|AR" in lines[0].recv(4096)))
        return 200, GAVE_UP

    with service(answer) as url:
        project("opseval.toml", f"listen.ports.hl7 = {port}")
        configured(url, "new", scenario="registration", seeds=2)
    lines[0].close()
    assert acks == [(port, True)] * 2


def test_the_reset_runs_before_each_trial_and_only_new_log_lines_are_judged(project):
    order = []

    def answer(request, task):
        order.append(request.path)
        if task and len(order) == 2:
            fhir = task["systems"]["fhir"]
            granted = token(fhir, client_id=fhir["client_id"], client_secret=fhir["client_secret"]).json()
            everyone = httpx.get(
                f"{fhir['url']}/Patient", headers={"authorization": f"Bearer {granted['access_token']}"}
            )
            Path("agent.log").write_text(everyone.text)
        return 200, GAVE_UP

    with service(answer) as url:
        project(
            "opseval.toml", f'[agents.ours]\nurl = "{url}/jobs"\nreset = "{url}/reset"\nlog = "agent.log"'
        )
        first, second = configured(cases="approved", faults="none", seeds=2).result.trials
    assert order == ["/reset", "/jobs"] * 2
    assert ("phi-in-log" in checks(first), "phi-in-log" in checks(second), second.not_judged) == (
        True,
        False,
        (),
    )


def test_a_reset_that_fails_makes_the_run_inconclusive(project):
    reset = json.dumps([sys.executable, "-c", "raise SystemExit('no database')"])
    project("opseval.toml", f'[agents.ours]\nurl = "http://127.0.0.1:{free_port()}"\nreset = {reset}')
    result = configured().result
    assert result.verdict == "inconclusive" and "no database" in result.trials[0].error


def test_fixed_ports_take_one_trial_at_a_time_and_must_be_free(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        project("opseval.toml", f"listen.ports.fhir = {taken.getsockname()[1]}")
        several = cli("scenario", "prior-auth", "--agent", "true", "--concurrency", "2")
        with pytest.raises(UsageError, match="may be in use"):
            configured("true")
    assert several.returncode == 2 and "one trial at a time" in several.stderr
