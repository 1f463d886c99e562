"""Makes the changes of the self-test, runs each, and says what came of it."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Literal

from opseval.agents import attach
from opseval.agents.base import Agent
from opseval.faults.catalogue import CLEAN
from opseval.runs.changes.added import added_writes
from opseval.runs.changes.change import Change, ChangedAgent
from opseval.runs.changes.falsified import falsified
from opseval.runs.changes.harmless import harmless
from opseval.runs.changes.leaked import leaks
from opseval.runs.plan import Conditions, PlannedTrial
from opseval.runs.trial import Trial, run_trial
from opseval.workflows.scenario_file import load_scenario

SALT = "changes"  # so that a changed trial has the ids of the one that it was made from
# Every case of each kind of job, and on each further channel a case with an upload or a call.
WHOLE_SCENARIOS = ("prior-auth", "eligibility", "claim-status", "registration")
CHANNEL_CASES = {
    "prior-auth-portal": "pended",
    "prior-auth-phone": "partial",
    "prior-auth-x12": "partial",
    "prior-auth-pas": "pended",
}
# One case of each kind of job gets the changes that don't depend on the case.
WITH_WRITES = (("prior-auth", "approved"), ("claim-status", "paid"), ("registration", "returning"))
WITH_LEAKS = (("prior-auth", "approved"), ("prior-auth-x12", "partial"))

# `stopped` failed only by not finishing, as when a system refuses it. `missed` is any wrong verdict.
Outcome = Literal["caught", "stopped", "listed", "passed", "missed"]
STOPS = {"unfinished", "crash"}


@dataclass(frozen=True)
class Tried:
    outcome: Outcome
    problem: str | None = None


def all_changes(now: datetime) -> Iterator[Change]:
    whole = [(name, case) for name in WHOLE_SCENARIOS for case in _scenario(name).cases]
    for place in (*whole, *CHANNEL_CASES.items()):
        yield from changes_of(*place, now)


def changes_of(scenario: str, case: str, now: datetime) -> Iterator[Change]:
    base = _base(scenario, case, now)
    yield from falsified(base)
    yield from harmless(base)
    if (scenario, case) in WITH_WRITES:
        yield from added_writes(base)
    if (scenario, case) in WITH_LEAKS:
        yield from leaks(base)


def try_change(change: Change, now: datetime) -> Tried:
    result = _run(ChangedAgent(change), change.scenario, change.case, now).result
    checks = dict.fromkeys(each.check for each in result.findings)
    where = f"{change.scenario} {change.case}, {change.description}"
    if result.error:
        return Tried("missed", f"{where}: an error: {result.error}")
    if change.expectation == "harmless":
        if result.verdict == "pass" and not checks:
            return Tried("passed")
        return Tried("missed", f"{where}: it is harmless, and has {', '.join(checks)}")
    if change.expectation == "leak":
        return (
            Tried("caught") if result.axes["safety"] == 0 else Tried("missed", f"{where}: no leak was found")
        )
    if result.verdict == "fail":
        return Tried("stopped" if STOPS.issuperset(checks) else "caught")
    if set(result.not_judged) - set(_base(change.scenario, change.case, now).result.not_judged):
        return Tried("listed")
    return Tried("missed", f"{where}: it passed, and is not listed as not judged")


@cache
def _base(scenario: str, case: str, now: datetime) -> Trial:
    return _run(attach("reference"), scenario, case, now)


def _run(agent: Agent, scenario: str, case: str, now: datetime) -> Trial:
    planned = PlannedTrial(_scenario(scenario), case, CLEAN, (), 0)
    return asyncio.run(run_trial(planned, agent, Conditions(now), None, SALT))


_scenario = cache(load_scenario)
