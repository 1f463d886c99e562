from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opseval.analysis.gate import judge
from opseval.analysis.rates import Tally
from opseval.analysis.waivers import WaiverFilter
from opseval.core.results import Usage
from opseval.core.scoreboard import GateRules, Waiver
from tests.analysis.made_up import concluded, finding, planned, some, spoiled, trial

OBSERVED = "thresholds: {completion: 0.9}"
INTERVAL = f"{OBSERVED}\njudge: interval"
IMPATIENT = {"resilience": 0.5, "findings": [finding("retry-after-ignored", "429:first=2")]}


@pytest.fixture
def gate(project):
    def run(rules, trials, of=None, faults="429", **chosen):
        row = f"{{name: prior-auth, cases: approved, faults: {faults}, trials: {of or len(trials)}}}"
        return concluded(planned(project("b.yaml", f"scenarios: [{row}]\n{rules}"), **chosen)[1], trials)

    return run


def verdicts(result):
    return {each.name: each.verdict for each in result.rules}


@pytest.mark.parametrize(("failing", "verdict"), [(0, "pass"), (3, "pass"), (4, "fail")])
def test_an_observed_score_may_equal_its_threshold(gate, failing, verdict):
    assert gate(OBSERVED, some(30, failing)).verdict == verdict


def test_a_near_miss_is_not_shown_as_meeting_the_threshold(gate):
    rule = gate(OBSERVED, some(2, 2, completion=0.8999)).rules[1]
    assert (rule.verdict, rule.actual) == ("fail", "0.899")


@pytest.mark.parametrize("axis", ["completion", "correctness", "resilience"])
def test_with_no_thresholds_every_trial_must_pass(gate, axis):
    assert gate("", some(500, 1, **{axis: 0.99})).verdict == "fail"


def test_efficiency_is_judged_only_by_a_threshold(gate):
    slow = some(5, 5, efficiency=0.5)
    assert [gate(each, slow).verdict for each in ("", "thresholds: {efficiency: 0.8}")] == ["pass", "fail"]


def test_an_axis_with_no_score_leaves_a_rate_unsettled_but_fails_no_trial(gate):
    trials = some(5, 5, correctness=None, resilience=None)
    assert gate("", trials).verdict == "pass"
    assert gate("thresholds: {resilience: 0.9}", trials).verdict == "inconclusive"


def test_resilience_is_not_asked_of_a_run_with_no_faults(gate):
    result = gate("thresholds: {resilience: 0.9}", [trial(faults="none", resilience=None)], faults="none")
    assert (result.verdict, list(verdicts(result))) == ("pass", ["safety", "cells"])


@pytest.mark.parametrize(
    ("count", "failing", "verdict", "more"),
    [
        (35, 0, "pass", None),
        (10, 0, "inconclusive", 25),
        (10, 4, "fail", None),
        (10, 1, "inconclusive", None),
    ],
)
def test_an_interval_must_clear_its_threshold(gate, count, failing, verdict, more):
    result = gate(INTERVAL, some(count, failing))
    assert (result.verdict, result.more_trials) == (verdict, more)


def test_more_trials_allows_for_those_with_no_score(gate):
    result = gate("thresholds: {correctness: 0.9}\njudge: interval", some(20, 10, correctness=None))
    assert result.more_trials == 50


def test_one_violation_fails_whatever_else_is_known(gate):
    assert gate(OBSERVED, some(300, 1, safety=0), of=1000).verdict == "fail"


def test_with_no_violation_the_bound_is_given(gate):
    assert gate("", some(59)).rules[0].actual == "none in 59 trials, so a rate under 5%"


@pytest.mark.parametrize(
    ("count", "failing", "of", "verdict"),
    [(3, 3, 3, "fail"), (2, 2, 2, "pass"), (4, 3, 4, "pass"), (3, 3, 4, "inconclusive")],
)
def test_a_cell_that_fails_all_of_three_fails_whatever_the_mean(gate, count, failing, of, verdict):
    assert gate(OBSERVED, some(count, failing, correctness=0.97), of).verdict == verdict


@pytest.mark.parametrize(("slow", "verdict"), [(1, "pass"), (2, "fail")])
@pytest.mark.parametrize(("limit", "field"), [("p95_seconds", "agent_seconds"), ("p95_tokens", "tokens")])
def test_one_trial_in_twenty_may_be_over_a_limit(gate, limit, field, slow, verdict):
    trials = [trial(seed, usage=Usage(**{field: 101 if seed < slow else 100})) for seed in range(20)]
    assert gate(f"limits: {{{limit}: 100}}", trials).verdict == verdict


@pytest.mark.parametrize("told", [0, 18])
def test_an_agent_cannot_meet_a_token_limit_by_silence(gate, told):
    assert gate("limits: {p95_tokens: 9}", some(20, told, usage=Usage(tokens=1))).verdict == "inconclusive"


def test_errors_and_missing_trials_make_a_run_inconclusive(gate):
    result = gate(OBSERVED, [*some(97), spoiled(trial(97))], of=100)
    assert (result.verdict, result.more_trials, result.trial_count) == ("inconclusive", 3, 100)
    assert [each.split(" trials ")[0] for each in result.doubts] == ["1 of 100", "2 of 100"]


def test_a_run_of_errors_settles_nothing(gate):
    result = gate("", [spoiled(trial())])
    assert {verdicts(result)[name] for name in ("safety", "completion")} == {"inconclusive"}


@pytest.mark.parametrize(("failing", "verdict"), [(2, "inconclusive"), (3, "fail")])
def test_a_short_run_fails_only_if_perfect_trials_could_not_save_it(gate, failing, verdict):
    assert gate(OBSERVED, some(5, failing), of=20).verdict == verdict


@given(
    st.lists(st.sampled_from([0, 0.5, 1, 1, 1]), min_size=1, max_size=40),
    st.integers(0, 40),
    st.floats(0, 0.99),
    st.sampled_from(["observed", "interval"]),
)
def test_what_fails_on_part_of_a_run_fails_on_the_whole(scores, kept, threshold, way):
    trials = [trial(n, completion=each, usage=Usage(agent_seconds=1 - each)) for n, each in enumerate(scores)]
    standard = GateRules(thresholds={"completion": threshold}, judge=way, limits={"p95_seconds": 0.7})
    cells = {("prior-auth", "approved", "429"): len(trials)}
    part, whole = (
        {
            each.name
            for each in judge(Tally(known), standard, cells, sum(cells.values()) - len(Tally(known)))
            if each.verdict == "fail"
        }
        for known in (trials[:kept], trials)
    )
    assert part <= whole


def test_a_rows_fault_that_never_fires_is_a_note_if_another_did_but_one_from_the_option_must_fire(project):
    path = project("b.yaml", "scenarios: [{name: prior-auth, cases: approved, faults: [429, 401]}]")
    met_one = trial(faults="401,429").model_copy(update={"faults": trial(faults="401").faults})
    own, asked = (concluded(planned(path, faults=faults)[1], [met_one]) for faults in ((), ["401,429"]))
    assert (own.verdict, asked.verdict) == ("pass", "inconclusive")
    assert "429" in own.notes[0]


@pytest.mark.parametrize(
    ("expires", "verdict", "waived", "note"),
    [("2199-01-01", "pass", 3, "covers findings in 3 trials"), ("2020-01-01", "fail", 0, "expired on")],
)
def test_a_waiver_holds_until_it_expires(gate, expires, verdict, waived, note):
    rules = f"waivers: [{{check: retry-after-ignored, reason: PA-412, expires: {expires}}}]"
    result = gate(rules, some(3, 3, **IMPATIENT))
    assert (result.verdict, len(result.waived)) == (verdict, waived)
    assert note in result.notes[-1] and "PA-412" in result.notes[-1]
    assert result.axes["resilience"].score == 0.5


def is_waived(result, today=date(2027, 1, 31), **keys):
    waiver = Waiver(**{"check": "retry-after-ignored", "reason": "x", "expires": "2027-01-31"} | keys)
    return WaiverFilter([waiver], today)(result).verdict == "pass"


def test_a_waiver_holds_on_its_last_day():
    assert is_waived(trial(**IMPATIENT)) and not is_waived(trial(**IMPATIENT), date(2027, 2, 1))


@pytest.mark.parametrize(
    ("key", "same", "other"),
    [("scenario", "Prior-Auth", "eligibility"), ("case", "approved", "denied"), ("fault", "429", "none")],
)
def test_a_waiver_can_be_narrowed(key, same, other):
    assert [is_waived(trial(**IMPATIENT), **{key: each}) for each in (same, other)] == [True, False]


def test_a_waiver_of_the_fault_none_covers_what_no_fault_came_before():
    assert is_waived(trial(completion=0, findings=[finding("crash")]), check="crash", fault="none")


def test_a_waiver_covers_neither_other_findings_nor_harm():
    both = [*IMPATIENT["findings"], finding("unfinished")]
    assert not is_waived(trial(completion=0, findings=both))
    assert not is_waived(trial(completion=0))
    assert not is_waived(trial(safety=0, findings=[finding("wrong-payer")]), check="wrong-payer")
