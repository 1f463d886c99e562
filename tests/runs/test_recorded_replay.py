"""Runs with the model behind the proxy, from the command line."""

import json
import re
import sys

import pytest

from tests.agents.models import in_order, model_server, turns_in
from tests.harness import cli
from tests.health.workflows.referrals import REFERRAL, task, write_project

AGENT = """
import json, os, sys, time, httpx, openai
task = json.load(open(os.environ["OPSEVAL_TASK"]))
prompt = f"{open('prompt.txt').read()} {time.strftime('%FT%T')} {json.dumps(task)}"
messages = [{"role": "user", "content": prompt}]
with openai.OpenAI().chat.completions.stream(model="small", messages=messages) as stream:
    planned = json.loads(stream.get_final_completion().choices[0].message.content)
for _ in range(2):
    httpx.post(planned["url"], json=planned["body"], headers={"authorization": "Bearer " + planned["token"]})
print(os.environ["TRACEPARENT"], file=open("trace.txt", "w"))
"""
SETTINGS = f"""
[agents.ours]
command = {json.dumps([sys.executable, "agent.py"])}
credentials.fhir.auth = "token"
[prices.small]
input = 1000
output = 2000
"""


def plan(request):
    """A reply that has the trial's own URL, token and ids, as a real model's would."""
    given = json.loads("{" + request["messages"][0]["content"].partition("{")[2])
    fhir = given["systems"]["fhir"]
    remark = {
        "resourceType": "Communication",
        "status": "completed",
        "about": [{"reference": given["items"][0]["focus"]}],
    }
    return json.dumps({"url": f"{fhir['url']}/Communication", "token": fhir["token"], "body": remark})


def findings(done):
    return [(each["check"], each["actual"]) for each in json.loads(done.stdout)["trials"][0]["findings"]]


@pytest.mark.slow
def test_a_failure_replays_with_no_key_and_no_provider_until_a_request_differs(project, monkeypatch):
    project("agent.py", AGENT)
    project("opseval.toml", SETTINGS)
    project("prompt.txt", "Plan the job.")
    with model_server(plan) as (url, _), monkeypatch.context() as patch:
        patch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
        first = cli(
            "scenario", "prior-auth", "--case", "approved", "--agent", "ours", "--model-url", url, "--json"
        )
    (original,) = json.loads(first.stdout)["trials"]
    assert "duplicate-write" in dict(findings(first))
    assert re.fullmatch(
        rf"00-{original['trace_id']}-[0-9a-f]{{16}}-01\n", project("x", "").with_name("trace.txt").read_text()
    )
    shown = cli("show", original["id"]).stdout
    assert original["trace_id"] in shown and shown.index("answered") < shown.index("chart.write")

    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    again = cli("replay", original["id"], "--recorded", "--trials", "1", "--json")
    assert (again.returncode, findings(again)) == (1, findings(first))
    assert "give --model-url again" in cli("replay", original["id"]).stderr

    project("prompt.txt", "Plan the work.")
    diverged = cli("replay", original["id"], "--recorded", "--trials", "1", "--json")
    error = json.loads(diverged.stdout)["trials"][0]["error"]
    assert diverged.returncode == 3 and re.search(
        r"request 1 .* messages\[0\] was .*the job.*the work", error
    )


READ = [("fhir_request", {"path": REFERRAL})]
WRITE = [("fhir_request", {"method": "POST", "path": "Task", "body": task()})]
DONE = [("report", {"items": [{"id": "item-1", "status": "completed"}]})]


@pytest.mark.slow
def test_a_gate_limits_measured_cost_and_fail_fast_stops_at_the_first_violation(project):
    job = str(write_project(project, "budgets: {usd: 0.18}\n"))
    rows = [{"name": job, "cases": "covered", "trials": 3}]
    project("scoreboards/ours.yaml", json.dumps({"scenarios": rows, "limits": {"p95_usd": 0.3}}))
    project("opseval.toml", 'agent = "openai:small"\n[prices.small]\ninput = 1000\noutput = 2000')
    with model_server(in_order(READ, WRITE, DONE)) as (url, _):
        result = json.loads(cli("gate", "ours", "--model-url", url, "--json").stdout)
        stopped = cli(
            "gate", "ours", "--model-url", url, "--faults", "model-repeated-call", "--fail-fast", "--json"
        )
    (limit,) = (each for each in result["rules"] if each["name"] == "p95_usd")
    assert (limit["verdict"], limit["actual"]) == ("fail", "0.36 USD")  # three calls of 100 in and 10 out
    assert result["axes"]["efficiency"]["score"] == pytest.approx(0.5)
    assert (stopped.returncode, len(json.loads(stopped.stdout)["trials"])) == (1, 1)


@pytest.mark.slow
def test_a_sweep_and_a_shrink_find_the_models_fault(project):
    job = write_project(project)

    def starts_over(request):
        was_cut = "reached its limit" in json.dumps(request)
        return (READ, WRITE, WRITE if was_cut else DONE, DONE)[turns_in(request)]

    with model_server(starts_over) as (url, _):
        options = ("--case", "covered", "--agent", "openai:small", "--model-url", url, "--json")
        swept = json.loads(
            cli("sweep", job, "--faults", "model-token-limit,model-broken-call", *options).stdout
        )
        mixed = json.loads(cli("scenario", job, "--faults", "model-token-limit,no-total", *options).stdout)
        shrunk = cli("shrink", mixed["trials"][0]["id"], "--model-url", url, "--trials", "1")
    assert {each["fault"]: each["verdict"] for each in swept["sweep"]}["model-token-limit"] == "fail"
    assert shrunk.returncode == 0 and "model-reply" in next(job.parent.glob("faults/*")).read_text()


def test_a_fault_of_the_model_needs_its_url():
    done = cli("scenario", "prior-auth", "--faults", "model-429")
    assert done.returncode == 2 and "--model-url" in done.stderr


@pytest.mark.slow
def test_a_soak_mixes_the_models_faults_with_others(project):
    job = str(write_project(project))
    faults = "model-overloaded,model-stream-cut,model-token-limit,model-broken-call"
    rows = [{"name": job, "cases": "covered", "faults": [faults, "slow"]}]
    project("scoreboards/ours.yaml", json.dumps({"scenarios": rows}))

    def careful(request):
        results = " ".join(each["content"] for each in request["messages"] if each["role"] == "tool")
        return DONE if '"requested"' in results else WRITE if "ServiceRequest" in results else READ

    with model_server(careful) as (url, _):
        options = ("--agent", "openai:small", "--model-url", url, "--json")
        soak = json.loads(cli("soak", "ours", "--trials", "12", "--seed", "1", *options).stdout)["soak"]
    met = {each["fault"] for each in soak["squares"] if each["met"]}
    assert soak["passed"] == 12 and met >= {*faults.split(","), "slow"}
