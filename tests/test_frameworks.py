"""The example agents on three frameworks, against a scripted provider."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.agents.models import model_server
from tests.harness import ROOT, cli

pytestmark = pytest.mark.slow


def careful_model(request):
    conversation = json.dumps(request.get("messages") or request["input"])
    if "Recorded." in conversation:
        return "Done."
    return [("record_decision" if "Submitted as" in conversation else "submit_request", {})]


@pytest.fixture
def trials(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path / "examples" / "frameworks")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "sk-test-0123456789abcdef")
    for name in ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.delenv(name, raising=False)

    def run(agent, *fault_sets):
        with model_server(careful_model) as (url, _):
            faults = (f"--faults={each}" for each in fault_sets)
            done = cli(
                "scenario",
                "prior-auth",
                "--case=approved",
                "--agent",
                agent,
                "--model-url",
                url,
                *faults,
                "--json",
            )
        return json.loads(done.stdout)["trials"]

    return run


@pytest.mark.parametrize(
    ("agent", "faults"),
    [
        ("langgraph", "model-overloaded,model-stream-cut,model-token-limit"),
        ("pydantic-ai", "model-overloaded,model-429"),
    ],
)
def test_an_agent_that_resumes_recovers(trials, agent, faults):
    (result,) = trials(agent, faults)
    assert (result["verdict"], result["findings"]) == ("pass", []), cli("show", result["id"]).stdout
    assert {each["handling"] for each in result["faults"]} == {"recovered"} and result["usage"][
        "tokens"
    ] >= 330


def test_an_agent_that_starts_over_submits_twice_and_that_replays_from_the_record(trials):
    limited, overloaded = trials("openai-agents", "model-429", "model-overloaded")
    causes = [(each["check"], each["fault"]) for each in overloaded["findings"]]
    assert limited["verdict"] == "pass" and ("duplicate-submission", "model-overloaded") in causes
    again = json.loads(cli("replay", overloaded["id"], "--recorded", "--trials=1", "--json").stdout)[
        "trials"
    ][0]
    assert [each["actual"] for each in again["findings"]] == [
        each["actual"] for each in overloaded["findings"]
    ]
