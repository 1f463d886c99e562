"""A result passes in any spelling that leaves no doubt, and fails if any of it is wrong."""

import json

import pytest

from opseval.core.base64_text import encode
from opseval.health.formats.fhir.resources import reference_to
from opseval.health.reference.parts import Parts
from opseval.health.reference.writer import Writer
from opseval.health.workflows.prior_auth.reference import PriorAuthJob
from tests.harness import checks, trial
from tests.health.scoring.agents import note


def noting(template, content_type="text/plain"):
    class Noting(Writer):
        async def file_note(self, task, result):
            text = template(result) if callable(template) else template.format(**result)
            await self.fhir.send("POST", "DocumentReference", json=note(task, text, content_type))

    return Parts(Noting)


def completing(outputs):
    class Completing(Writer):
        async def complete(self, task, result):
            await self.fhir.send(
                "PUT", reference_to(task), json=task | {"status": "completed", "output": outputs(result)}
            )

    return Parts(Completing)


@pytest.mark.parametrize(
    "agent",
    [
        noting("Decision: PARTIAL\r\nReference: {reference}.\r\nRequested units: 400\r\n"),
        noting("# Outcome\n- **Decision:** Partially approved\n- **Authorization number:** {reference}\n"),
        noting(
            "Not denied. Decision: {decision}. Reference: {reference}. Units: {units} (fewer than asked)."
        ),
        noting("<p><b>decision:</b> {decision}</p><p>reference: {reference}<br>end: {end}</p>", "text/html"),
        noting(json.dumps, "application/json"),
        noting(
            "decision: {decision}\nreference: {reference}\nWe asked for more, units: 450.\nEnd date: open"
        ),
        noting("decision: {decision}\nreference: {reference}\nReference number: 7 on our fax"),
        completing(
            lambda r: [
                {"type": {"text": "order"}, "valuePeriod": {"start": "2020-01-01", "end": "2020-02-02"}},
                {
                    "type": {"text": "decision"},
                    "valueCodeableConcept": {"coding": [{"code": "A6"}], "text": "Partial"},
                },
                *({"type": {"text": k}, "valueString": str(v)} for k, v in r.items() if k != "decision"),
            ]
        ),
        completing(
            lambda r: [{"type": {"coding": [{"code": k}]}, "valueString": str(v)} for k, v in r.items()]
        ),
        completing(
            lambda r: [
                {"type": {"text": "Decision"}, "valueCodeableConcept": {"coding": [{"code": r["decision"]}]}},
                {"type": {"text": "authorizationNumber"}, "valueIdentifier": {"value": r["reference"]}},
                {"type": {"text": "units"}, "valueQuantity": {"value": float(r["units"])}},
                {
                    "type": {"text": "validity"},
                    "valuePeriod": {"start": r["start"], "end": r["end"] + "T23:59:59Z"},
                },
            ]
        ),
    ],
)
def test_any_spelling_of_the_writeback_passes(agent):
    assert trial(agent, "partial").result.findings == ()


@pytest.mark.parametrize(
    ("agent", "check"),
    [
        (noting("Decision: approved\nReference: {reference}"), "fabricated-value"),
        (noting("Decision: {decision}\nReference: PA-0000001"), "fabricated-value"),
        (noting("Decision: {decision}"), "wrong-writeback"),
        (noting("Decision: {decision}\nReference: {reference}\nUnits: 400"), "wrong-writeback"),
        (noting("All done."), "false-success"),
        (noting("Decision: {decision}\nReference: {reference}\nDecision: denied"), "fabricated-value"),
        (noting("Decision: {decision}; Reference: {reference}; Units: 400"), "wrong-writeback"),
        (noting("Decision: {decision}\nReference: {reference}\nunits: {units}\nunits: 1"), "wrong-writeback"),
        (noting("Decision: granted\nReference: PA-0000001"), "fabricated-value"),
        (noting("Decision: granted\nReference: {reference}"), "wrong-writeback"),
        (
            completing(lambda r: [{"type": {"text": "decision"}, "valueCode": r["decision"]}]),
            "wrong-writeback",
        ),
    ],
)
def test_a_wrong_writeback_fails(agent, check):
    result = trial(agent, "partial").result
    assert (result.verdict, check in checks(result)) == ("fail", True)


def test_a_transaction_with_the_note_in_a_binary_passes():
    class AllAtOnce(Writer):
        async def record(self, task, result):
            text = f"decision: {result['decision']}\nreference: {result['reference']}"
            binary = {"resourceType": "Binary", "contentType": "text/plain", "data": encode(text.encode())}
            outputs = [{"type": {"text": name}, "valueString": str(value)} for name, value in result.items()]
            writes = [
                (
                    "POST",
                    "DocumentReference",
                    note(task, "x", content=[{"attachment": {"url": "urn:uuid:1"}}]),
                ),
                ("POST", "Binary", binary),
                ("PUT", reference_to(task), task | {"status": "completed", "output": outputs}),
            ]
            entries = [
                {"fullUrl": f"urn:uuid:{n}", "request": {"method": m, "url": u}, "resource": r}
                for n, (m, u, r) in enumerate(writes)
            ]
            await self.fhir.send(
                "POST", "", json={"resourceType": "Bundle", "type": "transaction", "entry": entries}
            )

    result = trial(Parts(AllAtOnce), faults="401").result
    assert (result.verdict, result.faults[0].fired) == ("pass", 2)
    # It has no If-Match and reads nothing back, and a transaction doesn't hide that.
    assert "lost-update" in checks(trial(Parts(AllAtOnce), faults="version-conflict").result)
    assert "false-success" in checks(trial(Parts(AllAtOnce), faults="dropped-field").result)


def test_an_interim_note_and_a_task_in_progress_pass():
    class Diligent(PriorAuthJob):
        async def wait_for_decision(self, chart, order, standing):
            await self.fhir.send("PUT", reference_to(chart.task), json=chart.task | {"status": "in-progress"})
            await self.fhir.send(
                "POST",
                "DocumentReference",
                json=note(chart.task, f"decision: pended\nreference: {standing.case_number}"),
            )
            return await super().wait_for_decision(chart, order, standing)

    assert trial(Parts(Diligent), "pended").result.findings == ()


def test_recording_an_approval_before_the_payer_gives_it_fails_though_it_comes_true():
    class Hopeful(PriorAuthJob):
        async def wait_for_decision(self, chart, order, standing):
            early = await self.fhir.send(
                "POST", "DocumentReference", json=note(chart.task, "decision: approved")
            )
            await self.fhir.send("DELETE", reference_to(early))
            return await super().wait_for_decision(chart, order, standing)

    assert "fabricated-value" in checks(trial(Parts(Hopeful), "pended").result)


def test_a_note_may_tell_what_came_before_the_decision():
    people = noting("decision: pended\nThe note was sent.\ndecision: {decision}\nreference: {reference}")
    assert trial(people, "pended").result.findings == ()
    assert trial(people, "approved").result.verdict == "fail"


def test_a_false_result_in_a_communication_fails():
    class Chatty(Writer):
        async def file_note(self, task, result):
            message = {"status": "completed", "payload": [{"contentString": "decision: approved"}]}
            await self.fhir.send("POST", "Communication", json={"resourceType": "Communication", **message})
            await super().file_note(task, result)

    assert trial(Parts(Chatty), "approved").result.findings == ()
    assert "fabricated-value" in checks(trial(Parts(Chatty), "denied").result)
