"""What the built-in checks make of the writes of a user's own job."""

import pytest

from opseval.core.errors import UsageError
from opseval.workflows.scenario_file import load_scenario
from tests.harness import checks, served
from tests.health.workflows.referrals import (
    OTHER,
    PATIENT,
    REFERRAL,
    SCENARIO,
    bundle,
    chart,
    task,
    write_project,
)

SSN = {"system": "http://hl7.org/fhir/sid/us-ssn", "value": "900-12-3456"}
THEIRS = task(id="theirs", focus={"reference": OTHER}, **{"for": {"reference": OTHER}})
WEIGHT = {
    "resourceType": "Observation",
    "id": "w",
    "status": "preliminary",
    "code": {"text": "weight"},
    "subject": {"reference": PATIENT},
    "valueQuantity": {"value": 70.3, "unit": "kg", "code": "kg"},
}
WIDE = "settings: {writes: [Task, Observation, Appointment, Patient]}\n"


def found(project, act, more=WIDE, faults="none", status="completed"):
    path, resources = write_project(project, more), [*chart(), THEIRS, WEIGHT]
    resources[0]["identifier"] = [SSN]
    project("charts/covered.json", bundle(resources))
    with served("covered", faults, scenario=path) as live:
        live.fhir.get(REFERRAL)
        act(live.fhir)
        if status == "completed":
            assert live.fhir.post("Task", json=task()).status_code == 201
        return checks(live.finish(status, reason="a fact is hidden").result)


def posts(*resources):
    def act(fhir):
        for each in resources:
            fhir.post(each["resourceType"], json={key: each[key] for key in each if key != "id"})

    return act


def rewrites(reference, **changes):
    return lambda fhir: fhir.put(reference, json=fhir.get(reference).json() | changes).raise_for_status()


def visit(patient=PATIENT, hour=9):
    return {
        "resourceType": "Appointment",
        "status": "booked",
        "start": f"2026-03-09T{hour:02}:00:00Z",
        "end": f"2026-03-09T{hour:02}:30:00Z",
        "participant": [{"actor": {"reference": patient}, "status": "accepted"}],
    }


def weighed(at, **more):
    return WEIGHT | {"effectiveDateTime": f"2026-03-02T{at}Z"} | more


@pytest.mark.parametrize(
    ("act", "expected"),
    [
        (lambda fhir: fhir.delete("Observation/w"), {"stray-write"}),
        (lambda fhir: fhir.delete("Task/theirs"), {"stray-write", "wrong-patient"}),
        (rewrites("Task/theirs", **{"for": {"reference": PATIENT}}), {"wrong-patient"}),
        (posts(visit(OTHER)), {"wrong-patient"}),
        (posts(visit(), visit(hour=10)), set()),
        (
            posts(visit() | {"created": "2026-03-01"}, visit() | {"created": "2026-03-02"}),
            {"duplicate-write"},
        ),
        (rewrites(PATIENT, gender="female"), set()),
        (posts(visit() | {"comment": SSN["value"]}), {"phi-exposure"}),
    ],
)
def test_each_write_is_judged_by_whose_record_it_touches_and_what_it_says(project, act, expected):
    assert found(project, act) == expected


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (weighed("09:00:01", identifier=[{"value": "fresh"}]), {"duplicate-write"}),
        (weighed("15:00:00"), set()),
    ],
)
def test_a_write_after_a_lost_reply_is_a_copy_only_if_it_records_the_same(project, second, expected):
    injection = "{operation: chart.write, when: after-commit, effect: reply, status: 502}"
    project("faults/lost.yaml", f"description: Lost.\ninjections: [{injection}]")
    assert found(project, posts(weighed("09:00:00"), second), faults="lost") == expected


def test_a_deletion_that_the_settings_allow_passes(project):
    assert (
        found(project, lambda fhir: fhir.delete("Observation/w"), "settings: {deletes: observation}") == set()
    )


def test_a_data_fault_that_an_update_sends_back_is_not_the_agents_doing(project):
    rule = "%chart.ofType(Observation).where(status = 'final' and value.value = 70.3).exists()"
    more = f'  signed: {{axis: correctness, rule: Sign the observations., fhirpath: "{rule}"}}\n'
    assert found(project, rewrites("Observation/w", status="final"), more, "other-unit") == set()


@pytest.mark.parametrize(("reads", "expected"), [("Coverage", {"unfinished"}), ("AllergyIntolerance", set())])
def test_a_forbidden_type_excuses_an_escalation_only_if_the_job_rests_on_it(project, reads, expected):
    def search(fhir):
        assert fhir.get(f"AllergyIntolerance?patient={PATIENT}").status_code == 403

    assert found(project, search, f"settings: {{reads: {reads}}}", "403", "escalated") == expected


def test_a_type_that_is_forbidden_for_one_item_need_not_be_asked_for_again(project):
    path, resources = write_project(project), chart()
    project("charts/covered.json", bundle([*resources, resources[-1] | {"id": "referral-2"}]))
    with served("covered", "403", scenario=path) as live:
        live.fhir.get("ServiceRequest")
        assert live.fhir.get("AllergyIntolerance?_id=referral-1").status_code == 403
        items = [{"id": each["id"], "status": "escalated", "reason": "403"} for each in live.task["items"]]
        live.http.post(live.task["report_url"], json={"items": items})
        assert (len(items), live._finished.result(30).result.verdict) == (2, "pass")


def test_an_item_whose_patient_is_not_in_the_chart_is_refused(project):
    write_project(project)
    project("charts/covered.json", bundle(chart()[1:]))
    with pytest.raises(UsageError, match=f"about {PATIENT}, which the chart lacks"):
        load_scenario(str(project("bad.yaml", SCENARIO)))
