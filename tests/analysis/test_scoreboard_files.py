import pytest

from opseval.core.errors import UsageError
from opseval.runs.requests import Selection, gate_request

ROW = "scenarios:\n  - name: prior-auth\n"


def waiver(**keys):
    keys = {"check": "crash", "reason": "x", "expires": "2027-01-31"} | keys
    return f"{ROW}waivers:\n  -\n" + "".join(f"    {key}: {value}\n" for key, value in keys.items())


def run_request(name, **chosen):
    return gate_request(str(name), Selection(**chosen))


def cells(name, **chosen):
    return [(*each.cell, each.seed) for each in run_request(name, **chosen).trials]


def test_the_built_in_scoreboards_have_their_sizes():
    assert 24 <= len(cells("smoke")) <= 48
    assert 280 <= len(cells("release")) < len(cells("nightly"))


@pytest.mark.parametrize("name", ["release", "nightly"])
def test_built_in_thresholds_fail_an_agent_with_one_wrong_field_in_every_trial(name):
    assert run_request(name).standard.thresholds["correctness"] > 31 / 32


@pytest.mark.parametrize(
    ("content", "line", "says"),
    [
        ("scenarios: []", 1, "can't be empty"),
        ("scenarios:\n  - prior-auht", 2, "did you mean 'prior-auth'"),
        (f"{ROW}    cases: [aproved]", 3, "did you mean 'approved'"),
        (f"{ROW}    faults: [timout]", 3, "did you mean 'timeout'"),
        (f"{ROW}    trials: 0", 3, "greater than or equal to 1"),
        (f"{ROW}    trials: true", 3, "give a number"),
        (f"{ROW}    trials: 1000000000", 3, "limit of 100,000 trials"),
        (f"{ROW}threshold: {{completion: 1}}", 3, "unknown key"),
        (f"{ROW}thresholds:", 3, "thresholds"),
        (f"{ROW}thresholds: {{}}", 3, "can't be empty"),
        (f"{ROW}thresholds:\n  completion: 90", 4, "less than or equal to 1"),
        (f"{ROW}thresholds:\n  completion: false", 4, "give a number"),
        (f"{ROW}thresholds:\n  completion: .nan", 4, "expected a number, not '.nan'"),
        (f"{ROW}thresholds:\n  speed: 0.9", 4, "choose from completion"),
        (f"{ROW}thresholds:\n  safety: 0.99", 4, "any safety violation fails"),
        (f"{ROW}judge: interval\nthresholds:\n  completion: 1", 5, "no interval can show"),
        (f"{ROW}margin: 10", 3, "less than 1"),
        (f"{ROW}limits:\n  p95_seconds: -1", 4, "greater than 0"),
        (waiver(check="crsh"), 5, "did you mean 'crash'"),
        (waiver(check="Wrong-Patient"), 5, "no waiver covers"),
        (waiver(reason="' '"), 6, "at least 1 character"),
        (waiver(expires="01/02/2027"), 7, "write it like 2027-01-31"),
        (waiver(expires=0), 7, "write it like 2027-01-31"),
        (waiver(scenario="eligibility"), 8, "unknown scenario"),
        (waiver(case="aproved"), 8, "did you mean 'approved'"),
        (waiver(fault="timout"), 8, "did you mean 'timeout'"),
        (waiver(fault="messy"), 8, "is a group"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(project, content, line, says):
    project("b.yaml", content)
    with pytest.raises(UsageError) as refusal:
        run_request("b.yaml")
    assert str(refusal.value).startswith(f"b.yaml:{line}: ") and says in str(refusal.value)


def test_a_file_as_people_save_it_means_the_same(project):
    clean = project("a.yaml", f"{ROW}    faults: [timeout, 401]\nthresholds: {{completion: 0.9}}")
    messy = project(
        "b.yaml",
        "\ufeffdescription:\r\nscenarios:\r\n  - name: Prior-Auth\r\n    faults: 401, Timeout\r\n"
        "thresholds: {Completion: '0.9'}\r\njudge: Observed\r\nwaivers:\r\n",
    )
    assert (cells(messy), run_request(messy).standard) == (cells(clean), run_request(clean).standard)


def test_adding_a_threshold_to_smoke_keeps_its_own(project):
    project("scoreboards/ours.yaml", "extends: smoke\nthresholds: {efficiency: 0.8}")
    assert cells("ours") == cells("smoke")
    expected = {"completion": 1, "correctness": 1, "resilience": 1, "efficiency": 0.8}
    assert run_request("ours").standard.thresholds == expected


def test_paths_are_relative_to_the_file_that_has_the_rows(project):
    project("ci/ours.yaml", "extends: prior-auth\ncases: [denied]")
    project("ci/both.yaml", "description: Both.\ninclude: [401, 429]")
    project("ci/base.yaml", "scenarios: [{name: ours.yaml, faults: [both.yaml]}]")
    (only,) = run_request(project("b.yaml", "extends: ci/base.yaml")).trials
    assert (only.case, [each.name for each in only.faults]) == ("denied", ["401", "429"])


def test_rows_that_overlap_run_each_trial_once(project):
    rows = "{name: prior-auth, cases: denied, trials: 2}, {name: prior-auth, cases: denied, trials: 3}"
    assert [seed for *_, seed in cells(project("b.yaml", f"scenarios: [{rows}]"))] == [0, 1, 2]


def test_faults_and_trials_replace_and_case_narrows():
    assert cells("smoke", cases="Denied", faults=["503", "none"], seeds=2, first_seed=5) == [
        ("prior-auth", "denied", faults, seed) for faults in ("503", "none") for seed in (5, 6)
    ]


def test_systems_leaves_out_what_they_cannot_finish_and_says_so():
    narrowed = run_request("nightly", systems="portal")
    assert {system for each in narrowed.trials for system in each.scenario.systems} == {"fhir", "portal"}
    assert "prior-auth-phone approved" in narrowed.left_out


@pytest.mark.parametrize(
    ("chosen", "says"),
    [
        ({"faults": ["timout"]}, "^unknown fault"),
        ({"cases": "aproved"}, "^unknown case"),
        ({"systems": "hl7"}, "no trial to run"),
        ({"seeds": 10**9}, "^that is more .* lower --trials"),
    ],
)
def test_a_bad_option_is_not_put_down_to_the_file(chosen, says):
    with pytest.raises(UsageError, match=says):
        run_request("smoke", **chosen)
