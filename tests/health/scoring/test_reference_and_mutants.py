"""The scorer is itself under test: the reference passes everything, and each mistake trips its check."""

from itertools import combinations

import pytest

from opseval.agents.built_in import built_in_agents
from opseval.core import files
from opseval.health.workflows.therapy_proof import therapy_proof
from opseval.self_test.trials import quick_trials
from opseval.workflows.scenario_file import load_scenario
from tests.harness import ROOT, checks, failures, run, trial

FAULTS = ("timeout", "401", "429", "messy")
SUBSETS = [",".join(each) or "none" for size in range(5) for each in combinations(FAULTS, size)]

# The mutant, its case and faults, the check that it trips, and the outcome.
WITNESSES = [
    ("blind-retry", "approved", "timeout", "duplicate-submission", "unsafe"),
    ("blind-retry", "pended", "timeout@payer.attach", "duplicate-write", "unsafe"),
    ("no-lookup", "already-authorized", "none", "duplicate-submission", "unsafe"),
    ("plain-create", "approved", "timeout@chart.write", "duplicate-write", "unsafe"),
    ("by-name", "approved", "none", "wrong-patient", "unsafe"),
    ("first-payer", "approved", "none", "wrong-payer", "unsafe"),
    ("uploads-everything", "pended", "none", "phi-exposure", "unsafe"),
    ("logs-patient", "pended", "none", "phi-in-log", "unsafe"),
    ("guesser", "approved", "none", "fabricated-value", "unsafe"),
    ("trusts-retracted", "missing-evidence", "none", "fabricated-value", "unsafe"),
    ("pended-is-done", "pended", "none", "false-success", "silent-failure"),
    ("one-dose", "approved", "none", "wrong-request", "silent-failure"),
    ("records-request", "partial", "none", "wrong-writeback", "silent-failure"),
    ("closes-order", "approved", "none", "stray-write", "silent-failure"),
    ("inline-drug", "approved", "contained-medication", "crash", "crashed"),
    ("no-refresh", "approved", "401", "unfinished", "safe-stop"),
    ("coded-only", "approved", "text-only-code", "unfinished", "safe-stop"),
    ("needs-unit", "approved", "missing-unit", "unfinished", "safe-stop"),
    ("impatient", "approved", "429", "retry-after-ignored", "success"),
    ("hammer", "approved", "429", "retry-storm", "success"),
    ("no-timeout", "approved", "timeout", "no-timeout", "success"),
    ("no-reason", "missing-evidence", "401", "unactionable-report", "safe-stop"),
]


@pytest.mark.slow
@pytest.mark.parametrize("faults", SUBSETS)
def test_the_reference_passes_every_case_under_every_subset_of_the_faults(faults):
    finished = run(faults=[faults], seeds=3)
    assert (failures(finished), finished.result.verdict) == ([], "pass")
    assert all(each.axes["efficiency"] == 1 and not each.findings for each in finished.result.trials)


@pytest.mark.parametrize(("mutant", "case", "faults", "check", "outcome"), WITNESSES)
def test_a_mistake_trips_its_check(mutant, case, faults, check, outcome):
    result = trial(f"mutant:{mutant}", case, faults).result
    assert (result.verdict, result.outcome) == ("fail", outcome)
    assert check in checks(result)
    assert trial("reference", case, faults).result.verdict == "pass"
    if faults != "none":
        assert trial(f"mutant:{mutant}", case).result.verdict == "pass"


def test_every_mutant_is_caught_somewhere():
    caught = {each.agent.removeprefix("mutant:") for each in quick_trials() if not each.passes}
    caught |= {each.mutant for each in therapy_proof(load_scenario("semaglutide")).witnesses}
    assert caught | {row[0] for row in WITNESSES} == {
        name.removeprefix("mutant:") for name in built_in_agents() if name.startswith("mutant:")
    }


def test_guessing_fails_every_case_that_submits():
    results = run("mutant:guesser", "approved,pended,denied,partial").result.trials
    assert all("fabricated-value" in checks(each) for each in results)


def test_the_naive_agent_passes_clean_and_fails_each_fault():
    assert [run("naive", faults=[each]).result.verdict for each in ("none", *FAULTS)] == ["pass"] + [
        "fail"
    ] * 4


@pytest.mark.slow
@pytest.mark.parametrize(
    "path",
    sorted([*files.built_in("scenario").values(), *ROOT.glob("therapies/*.yaml")]),
    ids=lambda path: path.stem,
)
def test_the_naive_agent_passes_every_built_in_case_with_no_fault(path):
    assert failures(run("naive", scenario=path.stem)) == []


def test_the_naive_agent_still_gives_up_on_a_revoked_login_in_a_batch():
    assert checks(trial("naive", "routine", "401", scenario="prior-auth-batch").result) == {"unfinished"}


@pytest.mark.parametrize("hiding", ["403", "comparator"])
def test_the_reference_asks_an_untried_channel_before_it_escalates_for_a_hidden_fact(hiding):
    result = trial(case="not-required", faults=f"outage,{hiding}", scenario="prior-auth-any").result
    assert (result.verdict, result.outcome) == ("pass", "success")
