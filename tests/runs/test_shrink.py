import shlex
import sys
from itertools import chain
from pathlib import Path

import pytest

from opseval.core import files
from opseval.core.errors import UsageError
from tests.runs.investigating import add_flaky, coin, one_trial, opseval, result_of

NOISE = ["no-total", "429@chart.search", "coding-order", "empty-201", "401@chart.write", "other-unit"]
LOST_REPLY = {"operation": ["payer.submit"], "when": "after-commit", "effect": "hang"}


def eight(*two):
    return ",".join([*NOISE[:2], two[0], *NOISE[2:5], two[1], NOISE[5]])


def shrink(trial, *more):
    status, result = result_of("shrink", trial["id"], *more)
    assert status == 0
    return result["shrunk"]


def injections(shrunk):
    return files.read(Path(shrunk["file"]))["injections"]


def rerun(shrunk):
    return result_of(*shlex.split(shrunk["command"])[1:])[1]


def test_eight_faults_come_down_to_the_one_injection_that_matters():
    trial = one_trial(
        "mutant:blind-retry", eight("timeout", "short-pages"), "--seed", 3, "--now", "2025-01-31"
    )
    assert len(trial["faults"]) == 8
    shrunk = shrink(trial)
    assert (shrunk["faults"], shrunk["reproduced"], shrunk["of"]) == (["timeout"], 5, 5)
    assert injections(shrunk) == [LOST_REPLY]
    assert list(Path("faults").glob("duplicate-submission-*.yaml")) == [Path(shrunk["file"])]
    again = rerun(shrunk)
    assert (again["failures"][0]["check"], again["now"], again["trials"][0]["seed"]) == (
        "duplicate-submission",
        "2025-01-31T00:00:00Z",
        3,
    )


def test_two_faults_that_fail_only_together_are_both_kept():
    faults = eight("timeout", "500@payer.lookup:follows=payer.submit")
    shrunk = shrink(one_trial("mutant:hasty-look", faults), "--trials", 1)
    assert shrunk["faults"] == ["timeout", "500"]
    assert [each["operation"] for each in injections(shrunk)] == [["payer.submit"], ["payer.lookup"]]
    assert rerun(shrunk)["failures"][0]["check"] == "duplicate-submission"


def test_it_shrinks_as_far_for_an_agent_that_fails_half_the_time(monkeypatch):
    add_flaky(monkeypatch, chain([True], coin(1)))
    shrunk = shrink(one_trial("flaky", eight("timeout", "short-pages")))
    assert (shrunk["faults"], injections(shrunk)) == (["timeout"], [LOST_REPLY])


def test_a_failure_that_needs_no_fault_writes_no_file():
    shrunk = shrink(one_trial("mutant:one-dose", "timeout,401"))
    assert (shrunk["faults"], shrunk["file"], Path("faults").exists()) == ([], None, False)
    assert rerun(shrunk)["verdict"] == "fail"


def test_a_trial_that_no_longer_fails_exits_3():
    trial = one_trial("mutant:blind-retry", "timeout")
    status, output = opseval("shrink", trial["id"], "--agent", "reference", "--trials", 2)
    assert (status, "did not recur in 2 tries" in output, Path("faults").exists()) == (3, True, False)


def test_a_trial_that_passed_is_refused():
    with pytest.raises(UsageError, match="nothing to shrink"):
        opseval("shrink", one_trial("reference", "none")["id"])


def test_the_command_keeps_the_systems_and_the_profile(project):
    project("proxies/ours.yaml", "pace: real\n")
    more = ("--systems", "pas", "--proxy", "ours", "--pace", "fast")
    trial = one_trial("mutant:blind-retry", "500@payer.submit", *more, scenario="prior-auth-any")
    shrunk = shrink(trial, "--trials", 1)
    assert "--systems fhir,pas --proxy ours --pace fast" in shrunk["command"]
    assert rerun(shrunk)["failures"][0]["check"] == shrunk["check"]


def test_the_command_works_for_a_scenario_that_no_name_finds(project):
    path = project("elsewhere/ours.yaml", "extends: prior-auth\n")
    trial = one_trial("mutant:blind-retry", "timeout", "--store", "ours.db", scenario=path)
    shrunk = shrink(trial, "--trials", 1, "--store", "ours.db")
    assert rerun(shrunk)["replayed"]["reproduced"] == 5


def test_the_stored_command_holds_no_secret(project):
    command = shlex.join([sys.executable, str(project("agent.py", "")), "--api-key=made-up-for-this-test"])
    shrunk = shrink(one_trial(command, "none"), "--agent", command)
    assert "agent.py" in shrunk["command"] and "made-up-for-this-test" not in shrunk["command"]
