import asyncio
import json
from dataclasses import replace

import pytest

from opseval.core.registry import registry
from opseval.proxy.sockets import listen
from opseval.scoring.checks import listed_checks
from opseval.self_test import trials
from opseval.workflows.scenario_file import load_scenario
from tests.harness import NOW, checks, cli, trial

# At pace fast a socket cuts these waits to a second, which the mutants sit out.
TIMED = {"slow", "drip", "slow-upload", "slow-spinner", "no-timeout"}


@pytest.mark.slow
def test_the_self_test_passes_whatever_the_project_has(project):
    project("faults/timeout.yaml", "description: Harmless\ninjections: [{effect: coding-order}]")
    done = cli("check", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["problems"]) == (0, [])
    assert {each["name"]: each["trials"] for each in result["groups"]}["checks"] == 2 * len(listed_checks())


def test_the_self_test_notices_a_check_that_is_gone(monkeypatch):
    workflow = registry().workflows["prior-auth"]
    monkeypatch.setattr(workflow, "checks", [each for each in workflow.checks if each.name != "lost-update"])
    monkeypatch.setattr(trials, "_scenario", load_scenario)
    claims = [each for each in trials.quick_trials() if each.finds == "lost-update"]
    assert [trials.problem_with(each, NOW) for each in claims] == ["it must fail, and passed"]


@pytest.mark.slow
def test_the_two_wires_agree_on_the_witnesses():
    failing = [each for each in trials.quick_trials() if each.meets and each.meets not in TIMED]
    claims = [*failing, *(replace(each, agent="reference") for each in failing[::3])]

    async def on_both():
        at_once = asyncio.Semaphore(4)

        async def verdicts(claim, listener):
            async with at_once:
                results = [await trials.run_self_test_trial(claim, NOW, each) for each in (None, listener)]
            return [(claim.command, each.verdict, each.outcome, checks(each)) for each in results]

        async with listen() as listener:
            return await asyncio.gather(*(verdicts(claim, listener) for claim in claims))

    assert [pair for pair in asyncio.run(on_both()) if pair[0] != pair[1]] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "faults",
    [
        *("transport", "auth", "search", "write", "data", "pages"),
        *("dropped-field:first=all", "version-conflict:first=all", "expired-page:first=all"),
        *(
            "error-as-200:first=all",
            "slow:first=all",
            "session-expiry:first=all",
            "mfa:first=all",
            "expired-page,stale-search",
            "502:rate=0.3",
            "outage:rate=0.3",
            "403@chart.read",
            "403:resource=DocumentReference",
        ),
    ],
)
@pytest.mark.parametrize("scenario", ["prior-auth", "prior-auth-portal"])
def test_whole_groups_and_faults_that_never_let_up_leave_an_accepted_end(faults, scenario):
    result = trial("reference", "pended", faults, scenario=scenario).result
    assert (result.verdict, result.findings) == ("pass", ())


def test_it_is_the_cache_that_fools_a_search_before_a_create():
    verdicts = [
        trial("mutant:search-then-create", faults=each).result.verdict
        for each in ("lost-writeback-reply", "stale-search")
    ]
    assert verdicts == ["pass", "fail"]
