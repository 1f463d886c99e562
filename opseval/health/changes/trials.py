"""Makes the changes of the self-test, runs each, and says what came of it."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from opseval.agents import attach
from opseval.agents.base import Agent
from opseval.core.cells import CLEAN
from opseval.engine.plan import Conditions, PlannedTrial
from opseval.engine.trial import TrialRun, run_trial
from opseval.health.changes.added import added_writes
from opseval.health.changes.change import ChangedAgent, GeneratedChange
from opseval.health.changes.falsified import falsified
from opseval.health.changes.harmless import harmless
from opseval.health.changes.leaked import leaks
from opseval.self_test.changes import ChangeResult
from opseval.workflows.scenario_file import load_built_in_scenario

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

STOPS = {"unfinished", "crash"}


@dataclass(frozen=True)
class ChangeTrial:
    """A change, as the self-test takes it."""

    change: GeneratedChange

    @property
    def kind(self) -> str:
        return self.change.kind

    @property
    def is_harmless(self) -> bool:
        return self.change.is_harmless

    def attempt(self, now: datetime) -> ChangeResult:
        return try_change(self.change, now)


def all_changes(now: datetime) -> Iterator[ChangeTrial]:
    whole = [(name, case) for name in WHOLE_SCENARIOS for case in _scenario(name).cases]
    for place in (*whole, *CHANNEL_CASES.items()):
        yield from map(ChangeTrial, changes_of(*place, now))


def changes_of(scenario: str, case: str, now: datetime) -> Iterator[GeneratedChange]:
    """Yields every change to the reference's trial of one case."""
    base = base_trial(scenario, case, now)
    yield from falsified(base)
    yield from harmless(base)
    if (scenario, case) in WITH_WRITES:
        yield from added_writes(base)
    if (scenario, case) in WITH_LEAKS:
        yield from leaks(base)


def try_change(change: GeneratedChange, now: datetime) -> ChangeResult:
    """Runs a changed trial, and returns whether its verdict is the one that the change must get."""
    result = _run(ChangedAgent(change), change.scenario, change.case, now).result
    checks = dict.fromkeys(each.check for each in result.findings)
    where = f"{change.scenario} {change.case}, {change.description}"
    if result.error:
        return ChangeResult("missed", f"{where}: an error: {result.error}")
    if change.is_harmless:
        if result.verdict == "pass" and not checks:
            return ChangeResult("passed")
        return ChangeResult("missed", f"{where}: it is harmless, and has {', '.join(checks)}")
    if change.expectation == "leak":
        if result.axes["safety"] == 0:
            return ChangeResult("caught")
        return ChangeResult("missed", f"{where}: no leak was found")
    if result.verdict == "fail":
        return ChangeResult("stopped" if STOPS.issuperset(checks) else "caught")
    if set(result.not_judged) - set(base_trial(change.scenario, change.case, now).result.not_judged):
        return ChangeResult("listed")
    return ChangeResult("missed", f"{where}: it passed, and is not listed as not judged")


@cache
def base_trial(scenario: str, case: str, now: datetime) -> TrialRun:
    """Returns the reference's own trial, from which the changes are made."""
    return _run(attach("reference"), scenario, case, now)


def _run(agent: Agent, scenario: str, case: str, now: datetime) -> TrialRun:
    planned = PlannedTrial(_scenario(scenario), case, CLEAN, (), 0)
    return asyncio.run(run_trial(planned, agent, Conditions(now), None, SALT))


_scenario = cache(load_built_in_scenario)
