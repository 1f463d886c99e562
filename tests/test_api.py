import subprocess
import sys

import pytest

import opseval
from tests.harness import ROOT

USERS_TESTS = """
import asyncio, socket, httpx, pytest, respx
from examples import api_agent

@pytest.fixture(autouse=True)
def no_sockets(monkeypatch):
    monkeypatch.delattr(socket, "create_connection")
    monkeypatch.delattr(socket, "getaddrinfo")
    monkeypatch.setattr(api_agent.time, "sleep", lambda seconds: None)

@pytest.mark.parametrize("case", ["approved", "missing-evidence"])
def test_careful(opseval_trial, case):
    with opseval_trial("prior-auth", case=case, faults=["timeout", 401]) as trial:
        trial.report(api_agent.run(trial.task))
    assert trial.result.data["trials"][0]["axes"]["resilience"] == 1

def test_careless(opseval_trial, monkeypatch):
    call = api_agent.System.call
    never_looks = lambda self, method, path, landed=None, **more: call(self, method, path, **more)
    monkeypatch.setattr(api_agent.System, "call", never_looks)
    with opseval_trial("prior-auth", faults="timeout") as trial:
        trial.report(api_agent.run(trial.task))

def test_raises(opseval_trial):
    with opseval_trial("prior-auth"):
        raise KeyError("the test's own")

@respx.mock
def test_async_code_beside_another_mock(opseval_trial):
    respx.get("http://model.invalid").respond(text="hello")

    async def agent(task):
        async with httpx.AsyncClient() as http:
            assert (await http.get("http://model.invalid")).text == "hello"
            assert (await http.get(task["systems"]["fhir"]["url"] + "/Patient")).status_code == 401

    with opseval_trial("prior-auth", check=False) as trial:
        asyncio.run(agent(trial.task))
    assert "false-success" in str(trial.result)
"""


def test_the_public_surface_is_small_and_costs_nothing_until_it_is_used():
    assert all(getattr(opseval, name) for name in opseval.__all__)
    assert opseval.__all__ == ["Result", "UsageError", "__version__", "run"]
    code = "import sys, opseval.pytest_plugin; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_run_gives_the_verdict_the_data_and_the_findings():
    options = {"case": "approved", "faults": ["timeout", 401], "wire": "memory"}
    passed, failed = (
        opseval.run("prior-auth", agent=each, **options) for each in (None, "mutant:blind-retry")
    )
    assert passed and not failed
    assert (failed.verdict, failed.data["axes"]["safety"]["score"]) == ("fail", 0)
    assert "duplicate-submission" in str(failed)
    assert f"opseval replay {failed.data['trials'][0]['id']}" in str(failed)


def test_run_takes_the_projects_agent(project):
    project("opseval.toml", 'agent = "mutant:do-nothing"')
    assert opseval.run("prior-auth", case=["approved"]).verdict == "fail"


@pytest.mark.parametrize("options", [{"trials": 0}, {"faults": "timout"}, {"wire": "air"}, {"agent": print}])
def test_bad_usage_raises(options):
    with pytest.raises(opseval.UsageError):
        opseval.run("prior-auth", **options)


@pytest.mark.slow
def test_the_fixture_routes_a_users_httpx_code_and_fails_with_the_findings(pytester):
    pytester.makepyfile(test_theirs=USERS_TESTS)
    done = pytester.runpytest_subprocess("-o", f"pythonpath={ROOT}")
    done.assert_outcomes(passed=3, failed=2)
    done.stdout.fnmatch_lines(["*duplicate-submission: The payer holds two requests*", "*the test's own*"])
