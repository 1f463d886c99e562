"""Agents that never log in, that give no report, or that share a scoreboard."""

import json
import sys
from pathlib import Path

import pytest

from tests.agents.services import configured
from tests.harness import checks, cli, failures
from tests.health.workflows.referrals import write_project

AGENT = """
import os, sys, httpx
token = os.environ.get("TOKEN")
headers = {"authorization": f"Bearer {token}"} if token else {}
chart = httpx.Client(base_url=os.environ["URL"], headers=headers)
httpx.post(os.environ["CLOCK"], json={"seconds": 400})  # longer than a login lasts
patient = chart.get(sys.argv[1]).raise_for_status().json()["subject"]
if not chart.get("Coverage?status=active").json()["total"]:
    print("no coverage")
    sys.exit(3)
chart.post("Task", json={"resourceType": "Task", "status": "requested", "intent": "order",
                         "focus": {"reference": sys.argv[1]}, "for": patient})
print(token if os.environ.get("LEAK") else "done")
"""


def settings(name="ours", more="", **env):
    variables = {"URL": "{systems.fhir.url}", "CLOCK": "{clock_url}"} | env
    return (
        f"[agents.{name}]\ncommand = {json.dumps([sys.executable, 'agent.py', '{item.focus}'])}\n"
        f"escalated_exits = [3]\n{more}\n"
        + "".join(f'env.{key} = "{each}"\n' for key, each in variables.items())
    )


@pytest.fixture
def referrals(project):
    project("agent.py", AGENT)
    return str(write_project(project))


@pytest.mark.parametrize(
    ("toml", "found"),
    [
        (settings(TOKEN="{systems.fhir.token}"), set()),
        (settings(more='credentials.fhir.auth = "none"'), set()),
        (settings(more='credentials.fhir.token = "our-own-token"', TOKEN="our-own-token"), set()),
        (settings(more='credentials.fhir.auth = "token"', TOKEN="another"), {"crash"}),
        (settings(), {"crash"}),
        (settings(TOKEN="{systems.fhir.token}", LEAK="1"), {"credential-leak"}),
    ],
)
def test_an_agent_gets_in_only_as_its_settings_say(project, referrals, toml, found):
    project("opseval.toml", toml)
    assert checks(configured(cases="covered", scenario=referrals).result.trials[0]) == found


def test_an_exit_status_of_the_agents_own_may_mean_escalated(project, referrals):
    project("opseval.toml", settings(TOKEN="{systems.fhir.token}"))
    (result,) = configured(cases="lapsed", scenario=referrals).result.trials
    assert (result.verdict, result.outcome) == ("pass", "safe-stop")


def test_a_fault_that_cannot_act_says_so_before_the_run(project, referrals):
    project("opseval.toml", settings(more='credentials.fhir.auth = "none"'))
    done = cli("scenario", referrals, "--agent", "ours", "--faults", "401")
    assert (done.returncode, done.stdout) == (2, "")
    assert "The fault 401 can't act on a login to fhir" in done.stderr


@pytest.mark.slow
def test_each_row_of_a_scoreboard_runs_its_own_agent(project, referrals):
    project("opseval.toml", settings("good", TOKEN="{systems.fhir.token}") + settings("locked-out"))
    rows = [{"name": referrals, "cases": "covered", "agent": each} for each in ("good", "locked-out")]
    project(
        "scoreboards/ours.yaml", json.dumps({"scenarios": [*rows, {"name": "prior-auth", "cases": "denied"}]})
    )
    done = cli("gate", "ours", "--agent", "reference", "--json")
    trials = {each["scenario"]: each for each in json.loads(done.stdout)["trials"]}
    verdicts = {name: each["verdict"] for name, each in trials.items()}
    assert verdicts == {
        "referral-task+good": "pass",
        "referral-task+locked-out": "fail",
        "prior-auth": "pass",
    }
    assert cli("replay", trials["referral-task+locked-out"]["id"]).returncode == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "login",
    [
        'env.FHIR_SERVER_ACCESS_TOKEN = "{systems.fhir.token}"',
        'env.FHIR_SERVER_DISABLE_AUTHORIZATION = "true"\ncredentials.fhir.auth = "none"',
    ],
    ids=["token", "none"],
)
def test_fhir_mcp_server_reads_and_writes_the_chart_unchanged(project, referrals, program, login):
    agent = Path(__file__).with_name("mcp_chart_agent.py")
    command = json.dumps([sys.executable, str(agent), program("fhir-mcp-server"), "{item.focus_id}"])
    url = 'env.FHIR_SERVER_BASE_URL = "{systems.fhir.url}"'
    project("opseval.toml", f"[agents.ours]\ncommand = {command}\n{url}\n{login}")
    assert failures(configured(cases="covered", scenario=referrals)) == []
