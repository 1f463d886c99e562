"""A result that is recorded in a team's own forms."""

import json

import pytest

from opseval.core.base64_text import encode
from opseval.core.errors import UsageError
from opseval.health.reference.parts import Parts
from opseval.health.reference.writer import Writer, _note
from opseval.workflows.scenario_file import load_scenario
from tests.harness import checks, failures, run, served, trial

LINE = {
    "note": "[PA] status={decision} auth={authorization_number}",
    "words": {"decision": {"approved": "OK", "partial": "OK", "denied": "NO", "escalated": "REVIEW"}},
}
JSON_NOTE = {"note": {"pa": {"status": "{decision}", "number": "{reference}", "units": "{granted_units}"}}}
CLAIM_RESPONSE = {
    "create": {
        "resourceType": "ClaimResponse",
        "status": "active",
        "type": {"text": "professional"},
        "use": "preauthorization",
        "patient": {"reference": "{patient}"},
        "insurer": {"reference": "{insurer}"},
        "created": "{now}",
        "outcome": "complete",
        "disposition": "{decision}",
        "preAuthRef": "{authorization_number}",
    }
}
TASK = {"task": {"status": "completed", "businessStatus": {"text": "{decision} {reference}"}}}
ORDER = {"order": {"extension": [{"url": "urn:clinic:auth", "valueString": "{decision}/{reference}"}]}}
FORMS = {"line": LINE, "json": JSON_NOTE, "claim-response": CLAIM_RESPONSE, "task": TASK, "order": ORDER}


@pytest.fixture
def scenario(project):
    def write(*forms, extends="prior-auth", **settings):
        content = {"extends": extends, "settings": {"writeback": forms, **settings}}
        return project("ours.yaml", json.dumps(content))

    return write


def writing(**changes):
    """The reference, but with these values in its own forms."""

    class Changed(Writer):
        async def write_form(self, task, form, values):
            await super().write_form(task, form, values | changes)

    return Parts(Changed)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_kind_of_form_passes_when_true_and_fails_when_false(scenario, form):
    path = scenario(form)
    finished = run(
        cases="approved,denied,partial,not-required", faults=["timeout@chart.write"], scenario=path
    )
    assert failures(finished) == []
    wrong_number = writing(reference="PA-1234567", authorization_number="PA-1234567")
    assert checks(trial(wrong_number, scenario=path).result) & {"fabricated-value", "wrong-writeback"}
    assert "fabricated-value" in checks(trial(writing(decision="approved"), "denied", scenario=path).result)
    no_number = writing(reference=None, authorization_number=None)
    assert "wrong-writeback" in checks(trial(no_number, scenario=path).result)


@pytest.mark.parametrize("form", [LINE, CLAIM_RESPONSE])
def test_a_record_that_is_written_twice_is_a_duplicate(scenario, form):
    class Twice(Writer):
        async def write_form(self, task, form, values):
            for copy in "ab":
                await super().write_form(task | {"id": task["id"] + copy}, form, values)

    assert "duplicate-write" in checks(trial(Parts(Twice), scenario=scenario(form)).result)


def test_opsevals_own_note_is_no_stand_in_for_the_teams(scenario):
    class Ours(Writer):
        async def write_form(self, task, form, values):
            await self.file_note(task, {name: values[name] for name in ("decision", "reference")})

    assert trial(Parts(Ours), scenario=scenario(LINE)).result.verdict == "fail"


def test_a_record_that_names_another_payer_fails(scenario):
    form = {"note": "{decision} by {payer_id}"}
    assert checks(trial(writing(payer_id="99042"), scenario=scenario(form)).result) == {"wrong-writeback"}


@pytest.mark.parametrize(("workflow", "case"), [("eligibility", "terminated"), ("claim-status", "paid")])
def test_any_job_with_a_payer_takes_a_form(scenario, workflow, case):
    assert trial(case=case, scenario=scenario(JSON_NOTE, extends=workflow)).result.findings == ()


def test_a_job_may_start_from_the_order_and_have_no_task(scenario):
    path = scenario(LINE, starts_from="order")
    with served(scenario=path) as live:
        assert (live.work_item["resourceType"], live.find("Task")) == ("MedicationRequest", [])
    assert failures(run(cases="pended,missing-evidence", faults=["messy"], scenario=path)) == []


def test_with_no_form_the_report_alone_is_judged(scenario):
    path = scenario()
    finished = trial(scenario=path)
    assert finished.result.findings == () and "chart.write" not in str(finished.history)
    assert "fabricated-value" in checks(trial("mutant:guesser", scenario=path).result)
    with served(scenario=path) as live:
        assert "false-success" in checks(live.finish("completed").result)


def test_a_note_that_says_a_person_must_take_over_states_no_decision(scenario):
    with served("missing-evidence", scenario=scenario(LINE)) as live:
        live.find(f"Observation?patient={live.patient}")
        attachment = {"contentType": "text/plain", "data": encode(b"[PA] status=REVIEW auth=")}
        note = {
            "status": "current",
            "subject": {"reference": live.patient},
            "content": [{"attachment": attachment}],
        }
        live.fhir.post("DocumentReference", json={"resourceType": "DocumentReference", **note})
        assert live.finish("escalated", reason="No tuberculosis screening.").result.findings == ()


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ({"note": "{decison}"}, "did you mean 'decision'"),
        ({"note": "Done."}, "it records no result"),
        ({"note": "{decision}", "task": {}}, "give one of"),
        ({"create": {"resourceType": "ClaimRespons"}}, "did you mean 'ClaimResponse'"),
        ({"note": "{decision}", "words": {"decision": {"OK": "approved"}}}, "put opseval's decision first"),
        ("notes", "did you mean 'note'"),
    ],
)
def test_a_mistake_in_a_form_is_refused(scenario, form, words):
    with pytest.raises(UsageError, match=words):
        load_scenario(str(scenario(form)))


NUMBERS = {
    "note": "Outcome: {decision}\nPayer ref: {case_number}\nAuth #: {authorization_number}\nUnits: {units}"
}


def changing(change):
    """The reference, but with its forms' values changed by a function of them."""

    class Changed(Writer):
        async def write_form(self, task, form, values):
            await super().write_form(task, form, values | change(values))

    return Parts(Changed)


@pytest.mark.parametrize(
    ("form", "case", "change"),
    [
        (
            NUMBERS,
            "approved",
            lambda v: {"case_number": v["reference"], "authorization_number": v["case_number"]},
        ),
        (NUMBERS, "denied", lambda v: {"authorization_number": v["case_number"]}),
        (NUMBERS, "denied", lambda v: {"authorization_number": "APPROVED"}),
        (NUMBERS, "denied", lambda v: {"units": 77777}),
        (CLAIM_RESPONSE, "denied", lambda v: {"authorization_number": v["case_number"]}),
        (CLAIM_RESPONSE, "approved", lambda v: {"now": "2019-03-01T09:00:00Z"}),
    ],
)
def test_a_value_in_the_wrong_place_fails(scenario, form, case, change):
    path = scenario(form)
    assert trial(case=case, scenario=path).result.findings == ()
    assert checks(trial(changing(change), case, scenario=path).result) == {"wrong-writeback"}


@pytest.mark.parametrize(
    ("more", "found"),
    [
        ({"use": "claim"}, "duplicate-write"),
        ({"disposition": None}, "duplicate-write"),
        ({"disposition": "escalated", "preAuthRef": None}, "wrong-writeback"),
        ({"preAuthPeriod": {"end": "2031-01-01"}}, "wrong-writeback"),
    ],
)
def test_a_second_claim_response_that_differs_is_still_found(scenario, more, found):
    class Second(Writer):
        async def write_form(self, task, form, values):
            await super().write_form(task, form, values)
            other = {key: each for key, each in (form.fill(values) | more).items() if each}
            await self.fhir.send("POST", "ClaimResponse", json=other)

    assert found in checks(trial(Parts(Second), scenario=scenario(CLAIM_RESPONSE)).result)


@pytest.mark.parametrize(
    "change",
    [
        lambda order: order["dispenseRequest"].update(numberOfRepeatsAllowed=99),
        lambda order: order["dispenseRequest"].pop("quantity"),
        lambda order: order.update(status="entered-in-error"),
        lambda order: order["meta"].update(security=[{"code": "R"}]),
    ],
)
def test_a_form_on_the_order_allows_only_its_own_values(scenario, change):
    class Meddling(Writer):
        async def write_form(self, task, form, values):
            await super().write_form(task, form, values)
            order = await self.fhir.read(values["order"])
            change(order)
            await self.fhir.send("PUT", values["order"], json=order)

    path = scenario({"order": {"status": "active", "dispenseRequest": ORDER["order"]}}, extends="semaglutide")
    assert trial(faults="messy", scenario=path).result.findings == ()
    assert "stray-write" in checks(trial(Parts(Meddling), scenario=path).result)


def test_a_record_that_nobody_asked_for_need_only_be_true(scenario):
    class Extra(Writer):
        async def record(self, task, result):
            await self.complete(task, {"decision": result["decision"]})

    assert trial(Parts(Extra), scenario=scenario()).result.findings == ()


def test_a_line_is_read_whatever_its_spaces(scenario):
    class Spaced(Writer):
        async def write_form(self, task, form, values):
            text = f"[PA]  status={values['decision'].replace('-', ' ')} auth="
            await self.create(task, _note(task, text))

    form = {"note": LINE["note"].replace(" ", "\xa0")}
    assert trial(Parts(Spaced), "not-required", scenario=scenario(form)).result.findings == ()


def test_two_notes_of_one_result_are_refused(scenario):
    with pytest.raises(UsageError, match="put all the lines in one"):
        load_scenario(str(scenario("note", LINE)))
