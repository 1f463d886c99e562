import pytest
from hypothesis import given
from hypothesis import strategies as st

from opseval.analysis.comparison import compare
from opseval.reports.headline import summary
from opseval.runs.pairing import compare_runs
from opseval.runs.stored import Run
from tests.analysis.made_up import concluded, finding, planned, some, spoiled, trial


def compared(baseline, trials, margin=0.1):
    return compare("baseline", baseline, trials, margin)


@pytest.fixture
def run(project):
    def make(trials, of=None, rules=""):
        row = f"{{name: prior-auth, cases: approved, faults: 429, trials: {of or len(trials)}}}"
        plan = planned(project("b.yaml", f"scenarios: [{row}]\n{rules}"))[1]
        return Run(None, plan, concluded(plan, trials))

    return make


def test_trials_pair_by_case_faults_and_seed_in_any_order():
    before = [trial(0, faults="429,timeout"), trial(1), trial(2, "denied"), trial(3), spoiled(trial(4))]
    after = [trial(4), spoiled(trial(3)), trial(2), trial(1), trial(0, faults="Timeout, 429")]
    result = compared(before, after)
    assert (result.pairs, result.unpaired) == (2, 3)


def test_it_lists_what_broke_and_what_was_fixed():
    crashed, unfinished = ({"completion": 0, "findings": [finding(each)]} for each in ("crash", "unfinished"))
    result = compared(
        [trial(0), trial(1, **crashed), trial(2, **crashed), trial(3)],
        [trial(0, **unfinished), trial(1), trial(2, **unfinished), trial(3)],
    )
    assert [(each.seed, each.checks) for each in result.broke] == [(0, ("unfinished",))]
    assert [(each.seed, each.checks) for each in result.fixed] == [(1, ("crash",))]


@pytest.mark.parametrize(("broke", "verdict"), [(6, "pass"), (7, "fail")])
def test_a_regression_fails_even_a_small_run_after_correcting_for_five_axes(broke, verdict):
    result = compared(some(10), some(10, broke))
    assert (result.verdict, result.axes["completion"].p_value) == (verdict, 5 / 2**broke)


@pytest.mark.parametrize(
    ("count", "margin", "verdict"), [(99, 0.1, None), (100, 0.1, "pass"), (25, 0.2, "pass")]
)
def test_the_bound_is_judged_only_with_enough_trials(count, margin, verdict):
    result = compared(some(count), some(count), margin)
    assert (result.verdict, result.axes["completion"].verdict) == ("pass", verdict)


def test_a_drop_neither_proved_nor_ruled_out_asks_for_enough_trials_to_settle_it():
    result = compared(some(100), some(100, 6))
    assert result.verdict == "inconclusive" and 0 < result.more_trials <= 100
    assert compared(some(200), some(200, 12)).verdict == "fail"


def test_a_small_baseline_cannot_clear_a_large_run(run):
    large = run(some(150))
    result = concluded(large.plan, large.result.trials, run(some(30)).result)
    assert (result.verdict, result.more_trials) == ("inconclusive", 70)
    assert "give both runs the same" in result.doubts[-1]


def test_no_pairs_is_inconclusive():
    assert compared([trial(0)], [trial(1)]).verdict == "inconclusive"


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=120))
def test_an_agent_that_is_no_worse_on_any_trial_passes(scores):
    before, after = (
        [trial(n, completion=pick(each)) for n, each in enumerate(scores)] for pick in (min, max)
    )
    result = compared(before, after)
    assert (result.verdict, result.broke) == ("pass", ())


def test_a_gate_applies_its_waivers_to_both_runs(run):
    waived = run(
        some(10, 10, completion=0, findings=[finding("crash")]),
        rules="waivers: [{check: crash, reason: x, expires: 2199-01-01}]",
    )
    good = run(some(10)).result
    assert concluded(waived.plan, waived.result.trials, good).verdict == "pass"
    assert concluded(waived.plan, some(10, 10), waived.result).comparison.verdict == "fail"


@pytest.mark.parametrize(
    ("before", "verdict"), [(None, "fail"), ("phi-in-log", "fail"), ("wrong-patient", "pass")]
)
def test_compare_fails_on_a_kind_of_harm_that_the_baseline_never_did(run, before, verdict):
    def unsafe(check):
        return run(some(5, 1, safety=0, findings=[finding(check)]) if check else some(5))

    assert compare_runs(unsafe(before), unsafe("wrong-patient")).result.verdict == verdict


@pytest.mark.parametrize("trials", [some(2), [*some(2), *map(spoiled, some(200)[2:])]])
def test_compare_does_not_pass_a_run_that_is_mostly_missing(run, trials):
    result = compare_runs(run(some(200)), run(trials, of=200)).result
    assert (result.verdict, result.more_trials) == ("inconclusive", 198)


STOPPED = {"completion": 0, "findings": [finding("unfinished")]}
DUPLICATED = {"safety": 0, "findings": [finding("duplicate-submission")]}


def test_safe_stops_that_turn_into_duplicates_broke_though_both_failed(run):
    before = [trial(seed, **(DUPLICATED if seed < 2 else STOPPED)) for seed in range(6)]
    result = compare_runs(run(before), run(some(6, 6, **DUPLICATED))).result
    assert (result.verdict, [each.seed for each in result.comparison.broke]) == ("fail", [2, 3, 4, 5])
    assert "duplicate-submission from 2 to 6. 4 trials broke." in summary(result)
    assert "No regression" not in summary(result)


def test_one_more_violation_fails_whether_or_not_its_trial_pairs():
    assert compared(some(9, 2, **DUPLICATED), some(9, 3, **DUPLICATED)).verdict == "fail"
    assert compared(some(2, 2, **DUPLICATED), some(3, 3, **DUPLICATED)).verdict == "fail"
    in_other_trials = [trial(0), *(trial(seed, **DUPLICATED) for seed in (1, 2))]
    assert compared(in_other_trials, some(1, 1, **DUPLICATED)).verdict == "fail"
    assert compared(some(9, 3, **DUPLICATED), some(9, 2, **DUPLICATED)).verdict == "pass"


def test_no_regression_is_claimed_only_for_a_pass_in_which_nothing_broke(run):
    good, bad = run(some(30)), run(some(30, 6))
    assert summary(compare_runs(good, good).result).endswith("No regression is shown.")
    assert summary(compare_runs(good, bad).result).endswith("6 trials broke, which could be chance.")
    failed_gate = concluded(bad.plan, bad.result.trials, bad.result)
    assert failed_gate.verdict == "fail" and "No regression" not in summary(failed_gate)
