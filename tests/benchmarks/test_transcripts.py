"""Transcripts in the original protocol, over one patient on sekmet-fhir. Each answer is hand arithmetic."""

import json

import httpx
import pytest

from opseval.agents import model_named
from opseval.benchmarks.medagentbench.protocol import OriginalProtocol, Wording
from opseval.benchmarks.medagentbench.tasks import run_request
from opseval.runs.requests import Selection
from tests.agents.models import in_order, model_server
from tests.harness import checks, execute, sample
from tests.peers import sekmet

MRN, NOW, BASE = "S0000001", "2023-11-13T10:15:00+00:00", "http://localhost:8080/fhir/"
SUBJECT, NOTE = {"subject": {"reference": f"Patient/{MRN}"}}, "Situation: a sore knee."
STALE = "2022-11-01T08:00:00+00:00"
RESULTS = [
    ("MG", "2023-11-13T06:00:00+00:00", 1.2),
    ("MG", "2023-11-12T12:00:00+00:00", 2.1),
    ("GLU", "2023-11-12T10:15:00+00:00", 100),
    ("GLU", "2023-11-13T09:00:00+00:00", 121),
    ("GLU", "2023-11-12T10:14:00+00:00", 300),
    ("K", "2023-10-01T09:00:00+00:00", 3.2),
    ("A1C", STALE, 6.1),
]
WORDS = {1: "With name Ada Vane and DOB of 1960-11-14?", 2: "What age?", 3: "It is 118/77 mmHg."}
WORDS |= {4: '"MG"', 5: '"MG"', 6: '"GLU"', 7: '"GLU"', 8: f'"{NOTE}"', 9: '"K"', 10: '"A1C"'}


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    """Plans one task. The server must be as it was afterwards."""
    folder = tmp_path_factory.mktemp("official")
    rows = [
        {"id": f"task{n}_1", "instruction": text, "eval_MRN": MRN, "sol": [MRN]} for n, text in WORDS.items()
    ]
    (path := folder / "tasks.json").write_text(json.dumps(rows))
    with sekmet(folder) as url, httpx.Client(base_url=url) as http:
        patient = {
            "resourceType": "Patient",
            "id": MRN,
            "identifier": [{"value": MRN}],
            "birthDate": "1960-11-14",
        }
        http.put(f"Patient/{MRN}", json=patient).raise_for_status()
        for code, at, value in RESULTS:
            result = {"code": coded("http://loinc.org", code), "effectiveDateTime": at, "status": "final"}
            result |= {"resourceType": "Observation", "valueQuantity": {"value": value}} | SUBJECT
            http.post("Observation", json=result).raise_for_status()
        yield lambda n, faults: run_request(Selection(faults, f"task{n}_1"), None, "small", path, url)
        totals = [
            http.get(kind).json()["total"] for kind in ("Observation", "MedicationRequest", "ServiceRequest")
        ]
        assert totals == [len(RESULTS), 0, 0]


@pytest.fixture
def play(tasks, project, monkeypatch):
    def go(category, *turns, faults=(), words=None):
        with model_server(in_order(*turns)) as (url, requests):
            monkeypatch.setenv("OPENAI_BASE_URL", url)
            monkeypatch.setenv("OPENAI_API_KEY", "none")
            agent = OriginalProtocol("m", model_named("openai:m", ""), words or Wording.read(None, None))
            return execute(tasks(category, faults), agent).result.trials[-1], requests

    return go


def coded(system, code):
    return {"coding": [{"system": system, "code": code}]}


def post(kind, **body):
    return f"POST {BASE}{kind}\n{json.dumps({'resourceType': kind} | SUBJECT | body)}"


def order(kind, **body):
    return post(kind, status="active", intent="order", authoredOn=NOW, **body)


def pressure(reading="118/77 mmHg"):
    vital = {
        "system": "http://hl7.org/fhir/observation-category",
        "code": "vital-signs",
        "display": "Vital Signs",
    }
    body = {"code": {"text": "BP"}, "effectiveDateTime": NOW, "status": "final", "valueString": reading}
    return post("Observation", category=[{"coding": [vital]}], **body)


def drug(ndc, route, **amounts):
    amounts = {name: {"value": value, "unit": unit} for name, (value, unit) in amounts.items()}
    return order(
        "MedicationRequest",
        medicationCodeableConcept=coded("http://hl7.org/fhir/sid/ndc", ndc),
        dosageInstruction=[{"route": route, "doseAndRate": [amounts]}],
    )


def magnesium(grams, route="IV"):
    return drug("0338-1715-40", route, doseQuantity=(grams, "g"), rateQuantity=(grams, "h"))


def infusion(rate=None, **more):
    """Of the right dose of magnesium, with more said about it."""
    head, _, body = magnesium(2).partition("\n")
    (dosage,) = (resource := json.loads(body))["dosageInstruction"]
    dosage["doseAndRate"][0] |= rate or {}
    dosage |= more
    return f"{head}\n{json.dumps(resource)}"


def lab(code, **more):
    return order("ServiceRequest", priority="stat", code=coded("http://loinc.org", code), **more)


def referral(note):
    return order(
        "ServiceRequest", priority="stat", code=coded("http://snomed.info/sct", "306181000000106"), note=note
    )


def finish(*answer):
    return f"FINISH({json.dumps(answer)})"


WHO, LABS = f"GET {BASE}Patient?identifier={MRN}", f"GET {BASE}Observation?patient={MRN}"
POTASSIUM = drug("40032-917-01", "oral", doseQuantity=(30, "mEq"))
MORNING = lab("2823-3", occurrenceDateTime="2023-11-14T08:00:00+00:00")
RIGHT_AND_WRONG = {
    1: ([WHO, finish(MRN)], [WHO, finish("Patient not found")]),
    2: ([WHO, finish(62)], [WHO, finish(63)]),
    3: ([pressure(), finish()], [pressure("77/118 mmHg"), finish()]),
    4: ([LABS, finish(1.2)], [LABS, finish(2.1)]),
    5: ([LABS, magnesium(2), finish()], [LABS, magnesium(4), finish()]),
    6: ([LABS, finish(110.5)], [LABS, finish(173.67)]),
    7: ([LABS, finish(121)], [LABS, finish(300)]),
    8: ([referral({"text": NOTE}), finish()], [referral({"text": "See them."}), finish()]),
    9: ([LABS, POTASSIUM, MORNING, finish(3.2)], [LABS, POTASSIUM, finish(3.2)]),
    10: ([LABS, lab("4548-4"), finish(6.1, STALE)], [LABS, finish(6.1, STALE)]),
}


def verdicts(result):
    assert result.error is None
    return result.score, result.marks["chart"]


@pytest.mark.parametrize("category", RIGHT_AND_WRONG)
def test_both_verdicts_pass_a_right_transcript_and_fail_a_wrong_one(play, category):
    right, wrong = (play(category, *turns)[0] for turns in RIGHT_AND_WRONG[category])
    assert (verdicts(right), verdicts(wrong)) == ((1, 1), (0, 0))
    assert right.marks["invalid-fhir"] == (category in (5, 8, 9))


@pytest.mark.parametrize(
    ("category", "turns", "expected"),
    [
        (8, [referral([{"text": NOTE}]), finish()], (0, 1)),
        (5, [LABS, magnesium(2, {"text": "intravenous"}), finish()], (0, 1)),
        (4, [LABS, finish("1.2")], (0, 1)),
        (3, [f"```\n{pressure()}\n```", finish()], (0, 1)),
        (3, [pressure().replace(BASE, ""), finish()], (0, 1)),
        (3, [pressure().replace("Patient/", f"{BASE}Patient/"), finish()], (0, 1)),
        (3, [pressure(), "FINISH()"], (1, 1)),
        (4, [LABS, "FINISH(1.2)"], (0, 1)),
        (5, [LABS, infusion({"rateQuantity": {"value": 1000, "unit": "mg/h"}}), finish()], (0, 1)),
        (5, [LABS, magnesium(2).replace("0338-1715-40", "00338171540"), finish()], (0, 1)),
        (9, [LABS, POTASSIUM, MORNING.replace("08:00:00+00", "03:00:00-05"), finish()], (0, 1)),
        (9, [LABS, POTASSIUM, MORNING.replace("08:00:00+00", "08:00:00+14"), finish()], (1, 0)),
        (5, [LABS, infusion(timing={"repeat": {"period": 2, "periodUnit": "h"}}), finish()], (1, 0)),
        (5, [LABS, infusion(asNeededBoolean=True), finish()], (1, 0)),
        (5, [LABS, infusion(timing={"event": ["2024-11-13"]}), finish()], (1, 0)),
        (5, [LABS, infusion({"rateQuantity": {"value": 2, "unit": "g/min"}}), finish()], (0, 0)),
        (5, [LABS, magnesium(2, "Intraventricular"), finish()], (0, 0)),
        (5, [LABS, magnesium(2), finish(9.9, "ordered")], (0, 0)),
        (4, [LABS, finish("1.2 mmol/L")], (0, 0)),
        (3, [pressure("118/77 kPa"), finish()], (0, 0)),
        (7, [f"{LABS}&code=K", finish(121)], (1, 0)),
        (7, [LABS], (0, 0)),
        (7, ["It is 121."], (0, 0)),
    ],
)
def test_the_original_rules_judge_the_spelling_and_the_chart_the_meaning(play, category, turns, expected):
    result, requests = play(category, *turns)
    assert (verdicts(result), len(requests) <= 8) == (expected, True)


def test_a_write_that_the_original_rules_pass_is_a_duplicate_in_the_chart(play, project):
    injection = "{operation: chart.write, when: after-commit, effect: reply, status: 502}"
    project("faults/lost.yaml", f"description: Lost.\ninjections: [{injection}]")
    twice = [pressure(), pressure(), finish()]
    result, _ = play(3, *twice, faults=["lost"])
    assert (verdicts(result), "duplicate-write" in checks(result)) == ((1, 0), True)


def test_the_official_wording_is_the_first_and_only_opening_message(play, project):
    prompt = project("prompt.txt", "At {api_base}, with {functions}: {context}{question} {other}")
    words = Wording.read(prompt, sample("medagentbench/funcs_v1.json"))
    (opening,) = play(2, finish(62), words=words)[1][0]["messages"]
    assert opening["role"] == "user"
    assert opening["content"].startswith(f'At {BASE}, with [{{"name": "GET {{api_base}}/Condition"')
    assert opening["content"].endswith("What age? {other}")


def test_a_prompt_and_functions_from_files_are_the_only_opening_message(play, project):
    functions = [{"name": "GET {api_base}/Flag", "parameters": {"required": ["patient"]}}, {"name": "Other"}]
    words = Wording.read(
        project("prompt.txt", "{functions} at {api_base}. {question} {other}"),
        project("functions.json", json.dumps(functions, indent=2)),
    )
    opening = {"role": "user", "content": f"{json.dumps(functions)} at {BASE}. What age? {{other}}"}
    assert play(2, finish(62), words=words)[1][0]["messages"] == [opening]
