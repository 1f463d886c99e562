"""A vendor's own client library, unchanged, on a described API and on a team's fake."""

import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from tests.harness import ROOT, checks, failures, run, trial
from tests.health.described.apis import describe
from tests.health.described.servers import PokitDokFake, serving

HERE = Path(__file__).parent
API = (HERE / "pokitdok.yaml").read_text("utf-8")


@pytest.fixture(autouse=True)
def _environment(monkeypatch):
    monkeypatch.setenv("OAUTHLIB_INSECURE_TRANSPORT", "1")  # oauthlib's own switch for plain HTTP
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


def agent(habit):
    return f"{sys.executable} {HERE / 'pokitdok_agent.py'} {habit}"


@pytest.mark.parametrize("is_forwarded", [False, True], ids=["played", "upstream"])
@pytest.mark.parametrize(("habit", "found"), [("looks", set()), ("resubmits", {"duplicate-submission"})])
@pytest.mark.slow
def test_only_the_agent_that_looks_passes_after_a_lost_reply(habit, found, is_forwarded):
    with serving(PokitDokFake()) if is_forwarded else nullcontext() as url:
        scenario = describe(API, name="pokitdok", upstream=url)
        finished = trial(agent(habit), faults="reset@payer.submit,401", scenario=scenario)
    result = finished.result
    assert (checks(result), result.verdict, result.error) == (found, "fail" if found else "pass", None)
    assert all(each.fired for each in result.faults)
    assert "tok." not in finished.evidence.model_dump_json()


@pytest.mark.slow
@pytest.mark.parametrize("workflow", ["prior-auth", "eligibility", "claim-status"])
def test_it_passes_every_case(workflow):
    finished = run(
        agent("looks"), scenario=describe(API, name="pokitdok", workflow=workflow), wire="socket", at_once=2
    )
    assert (failures(finished), len(finished.result.trials) >= 4) == ([], True)
