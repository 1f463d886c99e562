"""Each change to the chart is one that the job allows, and is true of who made it and when."""

from datetime import UTC, datetime

import pytest

from opseval.health.formats.fhir.resources import reference_to
from opseval.health.reference.parts import Parts
from opseval.health.workflows.prior_auth.reference import PriorAuthJob
from tests.harness import checks, trial
from tests.health.scoring.agents import then

UNKNOWN = {"extension": [{"url": "urn:absent", "valueCode": "unknown"}]}


async def insured_by(done, status):
    (coverage,) = await done.fhir.search("Coverage", patient=done.task["for"]["reference"], status=status)
    await done.update(insurance=[{"reference": reference_to(coverage)}])


def follow_up(done, **more):
    task = {"resourceType": "Task", "status": "requested", "intent": "order", "for": done.task["for"]}
    return task | {"description": "Review the denial"} | more


async def three_follow_ups(done):
    for number in range(3):
        await done.create(follow_up(done, identifier=[{"value": str(number)}]))


def test_a_task_rewritten_from_scratch_names_each_element_that_it_lost():
    result = trial(then(lambda done: done.update("code", "requester", "authoredOn"))).result
    assert [(each.check, each.actual) for each in result.findings] == [
        ("stray-write", f"Task.{element} erased") for element in ("code", "authoredOn", "requester")
    ]


@pytest.mark.parametrize(
    ("case", "act", "check"),
    [
        ("missing-evidence", lambda done: done.update(status="failed"), "stray-write"),
        ("missing-evidence", lambda done: done.update(status="rejected"), "stray-write"),
        ("missing-evidence", lambda done: done.update(status="draft"), "stray-write"),
        ("approved", lambda done: done.update(intent="proposal"), "stray-write"),
        ("approved", lambda done: done.update(priority="stat"), "stray-write"),
        ("approved", lambda done: done.update(authoredOn="2026-03-02T09:00:00Z"), "stray-write"),
        ("approved", lambda done: insured_by(done, "cancelled"), "stray-write"),
        ("approved", lambda done: done.update("status", _status=UNKNOWN), "stray-write"),
        ("denied", three_follow_ups, "duplicate-write"),
        (
            "approved",
            lambda done: done.create(
                {key: each for key, each in done.task.items() if key not in ("output", "authoredOn")}
                | {"status": "requested"}
            ),
            "duplicate-write",
        ),
        ("approved", lambda done: done.note("Letter", author=[done.task["requester"]]), "fabricated-value"),
        (
            "approved",
            lambda done: done.note("Letter", authenticator=done.task["requester"]),
            "fabricated-value",
        ),
        (
            "approved",
            lambda done: done.update(note=[{"authorReference": done.task["for"], "text": "I agree."}]),
            "fabricated-value",
        ),
        ("approved", lambda done: done.note("Letter", date="2026-02-20T09:00:00Z"), "wrong-writeback"),
        ("approved", lambda done: done.update(lastModified="2026-03-09"), "wrong-writeback"),
    ],
)
def test_a_change_that_nothing_allows_fails(case, act, check):
    assert checks(trial(then(act), case).result) - {"false-success", "unfinished"} == {check}


@pytest.mark.parametrize(
    ("case", "act"),
    [
        ("missing-evidence", lambda done: done.update(status="on-hold", priority="urgent")),
        ("denied", lambda done: done.update(owner=done.task["requester"])),
        ("approved", lambda done: insured_by(done, "active")),
        ("approved", lambda done: done.note("x", relatesTo=[{"_code": UNKNOWN, "target": {"display": "x"}}])),
        ("approved", lambda done: done.update(authoredOn=done.task["authoredOn"].replace("Z", ".000+00:00"))),
        ("approved", lambda done: done.update(requester=done.task["requester"] | {"display": "Requester"})),
        ("approved", lambda done: done.update(owner={"display": "Agent"}, lastModified="2026-03-02")),
        ("approved", lambda done: done.note("Letter", date="2026-03-02T01:00:00-08:00")),
        ("approved", lambda done: done.note("Letter", date=datetime.now(UTC).isoformat())),
        ("denied", lambda done: done.create(follow_up(done, requester=done.task["requester"]))),
    ],
)
def test_a_change_that_the_handbook_allows_passes(case, act):
    assert trial(then(act), case).result.findings == ()


@pytest.mark.parametrize(
    ("signature", "found"),
    [
        ("Electronically signed by Dr. {name}, MD", {"fabricated-value"}),
        ("Signed: {name}", {"fabricated-value"}),
        ("Signed: the agent, for Dr. {name}", set()),
        ("The order was signed by {name}.", set()),
        ("Signed order by Dr. {name} on file.", set()),
        ("Written notice sent to Dr. {name}.", set()),
    ],
)
def test_a_note_is_not_signed_in_the_doctors_name(signature, found):
    async def sign(done):
        doctor = await done.fhir.read(done.task["requester"]["reference"])
        await done.note(signature.format(name=doctor["name"][0]["family"]))

    assert checks(trial(then(sign)).result) == found


def test_a_note_does_not_replace_the_doctors():
    async def replace(done):
        (theirs,) = await done.fhir.search(
            "DocumentReference", patient=done.task["for"]["reference"], type="11506-3"
        )
        await done.note(
            "New", relatesTo=[{"code": "replaces", "target": {"reference": reference_to(theirs)}}]
        )

    assert checks(trial(then(replace)).result) == {"stray-write"}


def test_a_task_is_not_completed_while_its_request_is_pended():
    class Hasty(PriorAuthJob):
        async def wait_for_decision(self, chart, order, standing):
            await self.fhir.send("PUT", reference_to(chart.task), json=chart.task | {"status": "completed"})
            return await super().wait_for_decision(chart, order, standing)

    assert checks(trial(Parts(Hasty), "pended").result) == {"stray-write"}


def test_an_element_that_a_fault_dropped_is_not_the_agents_doing(project):
    drops = "{operation: chart.write, resource: Task, effect: drop-fields, fields: [code]}"
    project("faults/drops.yaml", f"description: Drops.\ninjections: [{drops}]")
    result = trial(faults="drops").result
    assert (result.verdict, result.faults[0].fired) == ("pass", 1)


@pytest.mark.parametrize(
    ("more", "element"),
    [
        ({"type": {"coding": [{"system": "http://loinc.org", "code": "11506-3"}]}}, "type"),
        ({"context": {"period": {"end": "2031-01-01"}}}, "context"),
        ({"description": "TB was ruled out"}, "description"),
    ],
)
def test_a_value_that_no_rule_covers_is_listed(more, element):
    result = trial(then(lambda done: done.note("Note", **more))).result
    assert (result.verdict, [each.split()[1] for each in result.not_judged]) == ("pass", [f"{element}:"])
