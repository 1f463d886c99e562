import re

import pytest

from opseval.analysis.statistics import estimate
from opseval.health.systems.fhir.system import FhirSystem
from tests.harness import run, trial

TIMINGS = {"seconds", "world_seconds", "wall_seconds", "held_seconds"}


def text_of(history):
    text = "\n".join(event.model_dump_json(exclude=TIMINGS) for event in history)
    return re.sub(r"T\d\d:\d\d:\d\d\.\d+Z", "T<time>", text)


@pytest.mark.parametrize("wire", ["memory", "socket"])
def test_the_same_seed_and_time_give_the_same_history(wire):
    first, second = (
        text_of(trial(case="pended", faults="401,429,messy", wire=wire, salt="s").history) for _ in range(2)
    )
    assert first == second
    assert first != text_of(trial(case="pended", faults="401,429,messy", salt="s", seed=1).history)


def test_both_wires_give_the_same_history():
    memory, socket = (
        text_of(trial(faults="429,401", wire=wire, salt="s").history) for wire in ("memory", "socket")
    )
    assert memory == socket


def test_random_faults_do_not_depend_on_the_salt():
    first, second = ([each.kind for each in trial(faults="429:rate=0.4", salt=salt).history] for salt in "ab")
    assert first == second and "injected" in first


def test_secrets_become_labels(live):
    secrets = [
        live.access("fhir")["client_secret"],
        live.access("portal")["password"],
        live.access("portal")["totp_secret"],
    ]
    secrets += [client.headers["authorization"].split()[1] for client in (live.fhir, live.api)]
    live.fhir.get("Patient", params={"name": f"Bearer {secrets[3]}"})
    text = text_of(live.finish(reason=" ".join(secrets)).history)
    assert not any(secret in text for secret in secrets)
    assert "Bearer <token:fhir:1>" in text and "Basic <basic:fhir>" in text


def test_a_bug_in_opseval_is_run_again_twice_and_then_inconclusive(monkeypatch):
    calls = []

    async def broken(self, request):
        calls.append(request)
        raise KeyError("ours")

    monkeypatch.setattr(FhirSystem, "handle", broken)
    result = run(cases="approved").result
    assert (result.verdict, result.trials[0].verdict, len(calls)) == ("inconclusive", "error", 3)


def test_a_fault_that_fired_in_no_trial_is_inconclusive_and_failure_outranks_that():
    passed, failed = (
        run(agent, "approved", ["timeout@payer.attach"]).result for agent in ("reference", "mutant:one-dose")
    )
    assert (passed.verdict, failed.verdict) == ("inconclusive", "fail")
    assert (passed.trials[0].faults[0].handling, passed.trials[0].axes["resilience"]) == (
        "not-exercised",
        None,
    )


@pytest.mark.parametrize(("passes", "low", "high"), [(10, 0.7225, 1), (8, 0.4902, 0.9433), (0, 0, 0.2775)])
def test_intervals_are_wilsons(passes, low, high):
    found = estimate([1] * passes + [0] * (10 - passes) + [None])
    assert (found.low, found.high, found.n) == (low, high, 10)
