import asyncio
import time

import pytest

from opseval.core.registry import registry
from opseval.engine import lag
from opseval.engine.lag import SPOILING_SECONDS
from opseval.health.reference.client import Client
from opseval.health.reference.parts import Parts
from opseval.health.systems.portal.system import PortalSystem
from tests.harness import checks, run, trial

TIMEOUT_SECONDS = 2 * SPOILING_SECONDS


class Hasty(Client):
    """Sound while opseval answers in time."""

    attempts = 1

    def timeout_seconds(self, attempt):
        return TIMEOUT_SECONDS


@pytest.fixture(autouse=True)
def _guarded(monkeypatch):
    """The other tests run with the guard off."""
    monkeypatch.setattr(lag, "SPOILING_SECONDS", SPOILING_SECONDS)


@pytest.fixture
def stalling(monkeypatch):
    """Blocks the event loop during the first few submissions."""
    handle = PortalSystem.handle

    def go(times, agent):
        stalls = iter(range(times))

        async def slowly(self, request):
            if (
                request.method == "POST"
                and request.path.endswith("authorizations")
                and next(stalls, None) is not None
            ):
                await asyncio.sleep(0.05)  # in which the agent starts its timer
                time.sleep(1.2 * TIMEOUT_SECONDS)
                await asyncio.sleep(0.05)  # in which that fires
            return await handle(self, request)

        monkeypatch.setattr(PortalSystem, "handle", slowly)
        return run(
            Parts(Hasty, *registry().workflows["prior-auth"].agents()[agent].parts.replacements),
            "approved",
            wire="socket",
        ).result

    return go


def test_a_trial_that_lag_spoils_is_run_again_and_the_rerun_is_reported(stalling):
    result = stalling(1, "reference")
    assert (result.verdict, result.reruns, result.trials[0].earlier.tries) == ("pass", 1, 1)
    assert any(each.startswith("1 rerun followed this error: opseval lagged") for each in result.notes)
    assert [each[:14] for each in result.trials[0].earlier.errors] == ["opseval lagged"]
    assert any(each.endswith("don't count: unfinished 1.") for each in result.notes)


@pytest.mark.slow
def test_lag_that_lasts_is_inconclusive_and_never_a_failure(stalling):
    result = stalling(3, "reference")
    assert (result.verdict, "opseval lagged" in result.trials[0].error) == ("inconclusive", True)


def test_lag_excuses_no_harm_that_it_cannot_cause(stalling):
    result = stalling(1, "mutant:logs-patient")
    assert ("phi-in-log" in checks(result.trials[0]), result.reruns) == (True, 0)


def test_lag_excuses_nothing_that_came_before_it():
    failed = trial("mutant:blind-retry", faults="timeout").result
    guard, last = lag.LagGuard(lag.LagWatch(), is_last_try=False), max(failed.main_finding.events)
    assert [
        guard.void_if_affected(failed, each, 1, {"duplicate-submission"}).verdict for each in (last, last - 1)
    ] == [
        "fail",
        "error",
    ]


def test_a_pass_runs_again_only_if_lag_is_much_of_its_time():
    passed = trial().result
    long = passed.model_copy(update={"usage": passed.usage.model_copy(update={"agent_seconds": 100})})
    first, last = (lag.LagGuard(lag.LagWatch(), is_last_try=each) for each in (False, True))
    found = [
        guard.void_if_affected(long, 0, seconds, ()).verdict
        for guard, seconds in ((first, 4), (first, 6), (last, 6))
    ]
    assert found == ["pass", "error", "pass"]


@pytest.mark.slow
def test_a_crowd_of_trials_on_sockets_is_let_in_gently():
    result = run(
        cases="not-required", faults=["timeout@chart.read"], seeds=60, wire="socket", at_once=60
    ).result
    assert (result.verdict, {each.usage.retries for each in result.trials}) == ("pass", {1})
