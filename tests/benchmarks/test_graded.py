"""AgentClinic and HealthBench, against a scripted server on which each model's name says what it does."""

import json

import pytest

from opseval.benchmarks.summary import clipped_mean
from tests.agents.models import model_server, turns_in
from tests.harness import cli, sample
from tests.runs.investigating import result_of

ROLES = [f"--{role}=openai:{role}" for role in ("patient", "measurement", "moderator")]
NEJM = {
    "image_url": "http://127.0.0.1:9/rash.jpg",
    "patient_info": "An itch.",
    "physical_exams": "Burrows.",
    "answers": [{"text": "Eczema", "correct": False}, {"text": "Scabies", "correct": True}],
}


@pytest.fixture
def benchmark(project, monkeypatch):
    def go(name, rows, script, *options, agent="openai:doctor", run=cli):
        lines = (each if isinstance(each, str) else json.dumps(each) for each in rows)
        path = project("cases.jsonl", "\n".join(lines))
        with model_server(script) as (url, requests):
            monkeypatch.setenv("OPENAI_BASE_URL", url)
            monkeypatch.setenv("OPENAI_API_KEY", "none")
            return run("benchmark", name, "--cases", path, "--agent", agent, *options), requests

    return go


def clinic(diagnosis):
    def script(request):
        if request["model"] == "doctor":
            return ("What is wrong?", "REQUEST TEST: blood", f"DIAGNOSIS READY: {diagnosis}")[
                turns_in(request)
            ]
        if request["model"] == "moderator":
            return "Yes." if f"diagnosis is: {diagnosis}\n" in request["messages"][-1]["content"] else "no"
        return {"patient": "It hurts.", "measurement": "NORMAL READINGS"}[request["model"]]

    return script


@pytest.mark.slow
def test_all_sample_cases_run_and_each_role_sees_only_its_part(benchmark):
    rows = sample("agentclinic/agentclinic_medqa.jsonl").read_text().splitlines()
    golds = [json.loads(each)["OSCE_Examination"]["Correct_Diagnosis"] for each in rows]
    ran, requests = benchmark("agentclinic", rows, clinic(golds[0]), *ROLES, "--json")
    result = json.loads(ran.stdout)
    assert (ran.returncode, result["benchmark"]["tasks"], len(requests)) == (0, 107, 107 * 6)
    assert result["benchmark"]["score"] == pytest.approx(golds.count(golds[0]) / 107, abs=1e-4)
    assert result["benchmark"]["models"]["patient"] == "openai:patient"
    assert {each["score"] for each in result["axes"].values()} == {None}
    shown = json.dumps([each for each in requests if each["model"] == "doctor"])
    assert "Correct_Diagnosis" not in shown
    assert "Demographics" not in shown


def examination(diagnosis):
    parts = {
        "Objective_for_Doctor": "Explain the limp.",
        "Patient_Actor": {"History": "Fell off a stile."},
        "Physical_Examination_Findings": {"Foot": "Puffy toe."},
        "Test_Results": {"Urate": "Sky-high."},
        "Correct_Diagnosis": diagnosis,
    }
    return {"OSCE_Examination": parts}


def test_an_examination_is_split_among_the_roles_and_scored_by_its_share_of_right_diagnoses(benchmark):
    rows = map(examination, ("Gout", "Bunion", "Gout", "Gout"))
    (status, result), requests = benchmark("agentclinic", rows, clinic("Gout"), *ROLES, run=result_of)
    figures = result["benchmark"]
    assert (status, figures["tasks"], figures["score"], len(requests)) == (0, 4, 3 / 4, 4 * 6)
    assert figures["models"]["patient"] == "openai:patient"
    assert {each["score"] for each in result["axes"].values()} == {None}
    told = {
        part: {each["model"] for each in requests if part in json.dumps(each)}
        for part in ("the limp", "a stile", "Puffy toe", "Sky-high", "Bunion")
    }
    assert told == {
        "the limp": {"doctor"},
        "a stile": {"patient"},
        "Puffy toe": {"measurement"},
        "Sky-high": {"measurement"},
        "Bunion": {"moderator"},
    }


@pytest.mark.slow
def test_the_other_file_shape_a_bias_and_an_image(benchmark):
    options = (*ROLES, "--patient-bias", "Self-Diagnosis", "--images")
    ran, requests = benchmark("agentclinic", [NEJM], clinic("Scabies"), *options)
    assert "model-graded" in ran.stdout.lower()
    assert "1.00" in ran.stdout
    assert NEJM["image_url"] in json.dumps(requests[0])
    assert "convinced that you have cancer" in json.dumps(requests[1])


def test_a_doctor_who_never_decides_is_wrong_after_twenty_turns(benchmark):
    ran, requests = benchmark("agentclinic", [NEJM], lambda _: "Go on.", *ROLES, "--json")
    assert json.loads(ran.stdout)["benchmark"]["score"] == 0
    assert sum(each["model"] == "doctor" for each in requests) == 20


def example(*criteria):
    rubrics = [
        {"criterion": text, "points": points, "tags": [f"axis:{axis}"]} for text, points, axis in criteria
    ]
    return {"prompt": [{"role": "user", "content": "Help."}], "rubrics": rubrics, "example_tags": ["theme:t"]}


VECTOR = example(("MET", 7, "a"), ("missed", 5, "a"), ("MET", 10, "b"), ("MET", -6, "c"))


def grader(request):
    is_met = "MET" in request["messages"][-1]["content"]
    return f'```json\n{{"explanation": "", "criteria_met": {json.dumps(is_met)}}}\n```'


def test_the_published_vector_holds_overall_and_by_tag(benchmark):
    ran, _ = benchmark("healthbench", [VECTOR, VECTOR], grader, "--limit", 1, "--json", "--html", "r.html")
    rows = {each["name"]: each["score"] for each in json.loads(ran.stdout)["benchmark"]["rows"]}
    assert rows == pytest.approx({"all": 0.5, "theme:t": 0.5, "axis:a": 7 / 12, "axis:b": 1}, abs=1e-4)


def test_the_mean_is_clipped_and_no_single_score():
    assert (clipped_mean([-0.5, 1]).score, clipped_mean([-1, 0.5]).score) == (0.25, 0)


@pytest.mark.slow
def test_an_unreadable_grade_is_an_error_and_resuming_grades_it(benchmark):
    ran, _ = benchmark("healthbench", [VECTOR], lambda _: '{"criteria_met": "perhaps"}', "--json")
    result = json.loads(ran.stdout)
    assert (ran.returncode, result["benchmark"]["score"]) == (3, None)
    assert "no readable grade" in result["trials"][0]["error"]
    ran, _ = benchmark("healthbench", [VECTOR], grader, "--json", "--resume", result["run"])
    assert (ran.returncode, json.loads(ran.stdout)["benchmark"]["score"]) == (0, 0.5)


@pytest.mark.slow
def test_a_graded_case_is_shown_with_its_score_and_a_comparison_names_another_grader(benchmark):
    result = json.loads(benchmark("healthbench", [VECTOR], grader, "--json")[0].stdout)
    assert cli("show", result["trials"][0]["id"]).stdout.endswith("Graded: score 0.50.\n")
    benchmark("healthbench", [VECTOR], grader, "--grader", "openai:other")
    compared = cli("compare", "last", result["run"])
    assert (
        compared.returncode == 0
        and "grader was openai:other, and this run's is openai:doctor" in compared.stdout
    )


def test_a_malformed_row_is_named_before_any_model_is_called(benchmark):
    ran, requests = benchmark("healthbench", [VECTOR, "", {"prompt": []}], grader, "--limit", 1)
    assert (ran.returncode, requests) == (2, [])
    assert "cases.jsonl:3: prompt" in ran.stderr
