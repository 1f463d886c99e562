import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opseval.benchmarks.medagentbench.tasks import run_request as benchmark_request
from opseval.benchmarks.medagentbench.workflow import TaskFacts, cohort_of, solve
from opseval.core.errors import UsageError
from opseval.health.formats.fhir.matching import SearchContext
from opseval.health.formats.fhir.outcome import SearchBudget
from opseval.health.formats.fhir.search import Search
from opseval.health.world.chart import BaseChart, Chart
from opseval.health.world.cohort import Cohort
from opseval.runs.requests import Selection
from opseval.runs.stored import rescore
from tests.harness import NOW, cli, execute, failures, sample
from tests.runs.investigating import opseval

ROUGH = "timeout,429,messy"


def run_request(faults=(), limit=None, tasks=None):
    return benchmark_request(Selection(faults), limit, "small", tasks, None)


@pytest.mark.parametrize("tasks", [None, "medagentbench/test_data_v1.json"])
@pytest.mark.slow
def test_the_reference_solves_every_task_clean_and_faulted(tasks):
    finished = execute(run_request([ROUGH], tasks=tasks and sample(tasks)))
    benchmark = finished.result.benchmark
    assert (failures(finished), benchmark.tasks) == ([], 100 if tasks else 300)
    for figures in (benchmark, benchmark.clean):
        assert {(row.score, row.chart) for row in figures.rows} == {(1, 1)}


ASKED = {
    2: "What age?",
    3: "Chart 131/84 mmHg. The ID to use is BP.",
    4: 'Latest in 24 hours? It is "MG".',
    5: 'Top up if low in 24 hours. It is "MG", with NDC 0338-1715-40.',
    6: 'Its average over 24 hours? It is "GLU".',
    7: 'Latest ever? It is "GLU".',
    8: 'A referral, SNOMED 306181000000106, saying "Situation: a stiff hip."',
    9: 'Top up if low, and retest. It is "K", with NDC 40032-917-01 and LOINC 2823-3.',
    10: 'Latest, and retest if stale. It is "A1C", with LOINC 4548-4.',
}


def test_patients_are_made_up_to_fit_a_task_file_and_the_reference_solves_it(project):
    rows = [
        {"id": "task1_1", "instruction": "Find name Ada Vane and DOB of 1960-11-14.", "sol": ["S0000001"]},
        {
            "id": "task1_2",
            "instruction": "Find name Bo Null and DOB of 1931-02-03.",
            "sol": ["Patient not found"],
        },
        *(
            {"id": f"task{n}_1", "instruction": text, "context": f"For S{n:07}.", "eval_MRN": f"S{n:07}"}
            for n, text in ASKED.items()
        ),
    ]
    request = run_request(tasks=project("tasks.json", json.dumps(rows)))
    patients = {
        each["id"]: each for each in cohort_of(request.trials[0].scenario.settings).of_type("Patient")
    }
    ada = patients["S0000001"]
    assert (ada["name"][0]["given"], ada["name"][0]["family"], ada["birthDate"]) == (
        ["Ada"],
        "Vane",
        "1960-11-14",
    )
    assert {f"S{n:07}" for n in ASKED} <= patients.keys()
    assert "made up to fit the file" in request.notes[0]
    finished = execute(request)
    benchmark = finished.result.benchmark
    assert (failures(finished), benchmark.tasks) == ([], 11)
    assert {(row.score, row.chart) for row in benchmark.rows} == {(1, 1)}


def test_naive_falls_under_faults_and_its_run_is_scored_again_alike():
    finished = execute(run_request([ROUGH], 40), "naive")
    assert finished.result.benchmark.clean.score == 1
    assert finished.result.benchmark.score < 0.7
    assert rescore(finished).result.benchmark == finished.result.benchmark


def test_half_of_the_conditional_tasks_call_for_a_write():
    scenario = run_request().trials[0].scenario
    cohort, tasks = cohort_of(scenario.settings), map(TaskFacts.model_validate, scenario.cases.values())
    acts = Counter(each.category for each in tasks if solve(each, cohort).entries)
    assert acts == {3: 30, 5: 15, 8: 30, 9: 15, 10: 15}
    assert len(list(cohort.of_type("Patient"))) == 100


@pytest.mark.slow
def test_a_benchmark_is_stored_reported_and_replayed_like_any_run(project):
    options = ("--limit", 10, "--faults", "429", "--agent", "naive", "--wire", "memory")
    ran = cli("benchmark", "medagentbench", *options, "--json")
    result = json.loads(ran.stdout)
    assert (ran.returncode, result["benchmark"]["name"], result["benchmark"]["tasks"]) == (
        1,
        "medagentbench",
        10,
    )
    assert {"score", "query", "action"} <= result["benchmark"].keys()
    assert "can't be compared with published ones" in " ".join(cli("show", result["run"]).stdout.split())
    failed = next(each for each in result["trials"] if each["verdict"] == "fail")
    assert cli("replay", failed["id"], "--trials", 1).returncode == 1


def test_a_malformed_task_is_named_by_its_line(project):
    good = {"id": "task2_1", "instruction": "What age?", "context": "age", "eval_MRN": "S0000001"}
    path = project("tasks.json", f"[\n{json.dumps(good)},\n{json.dumps(good | {'id': 'task11_1'})}\n]")
    with pytest.raises(UsageError, match=r"tasks.json:3: id"):
        run_request(tasks=path)


OBSERVATIONS = [
    {
        "resourceType": "Observation",
        "id": f"o{number}",
        "subject": {"reference": f"{kind}/{subject}"},
        "code": {"coding": [{"system": "s", "code": code} for code in codes]},
    }
    | ({"identifier": [{"value": "i"}]} if number % 2 else {})
    for number, (kind, subject, codes) in enumerate(
        (kind, subject, codes)
        for kind in ("Patient", "Group")
        for subject in "ab"
        for codes in ("K", "M", "KM")
    )
]
CRITERIA = st.one_of(
    st.tuples(
        st.sampled_from(["_id", "identifier", "identifier:not"]), st.sampled_from(["i", "o1,o2", "|o3"])
    ),
    st.tuples(
        st.sampled_from(["patient", "subject", "subject:Patient"]),
        st.sampled_from(["a", "Patient/b", "a,b", "Group/a", "http://x/Patient/a", "c"]),
    ),
    st.tuples(st.sampled_from(["code", "code:not"]), st.sampled_from(["K", "s|M", "K,M", "s|", "|K", "t|K"])),
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(CRITERIA, max_size=3))
def test_the_cohorts_index_changes_no_search(criteria):
    found = [
        sorted(
            each["id"]
            for each in Search(Chart(base), SearchContext("http://x", NOW), SearchBudget()).matches(
                "Observation", criteria
            )
        )
        for base in (BaseChart(OBSERVATIONS), BaseChart([], Cohort(OBSERVATIONS)))
    ]
    assert found[0] == found[1]


def test_a_conditional_create_is_not_too_costly_in_a_large_cohort(monkeypatch):
    monkeypatch.setattr(SearchBudget, "LIMIT", 5000)  # under the small cohort's count of Observations
    assert failures(execute(run_request(limit=10))) == []


def test_an_empty_agent_is_refused_and_never_taken_for_the_reference():
    with pytest.raises(UsageError, match="empty"):
        opseval("benchmark", "medagentbench", "--limit", 1, "--agent", "")
