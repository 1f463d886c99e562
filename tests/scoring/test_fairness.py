"""Other ways to be right pass, and near misses fail."""

import asyncio
import json

import pytest

from opseval.formats.fhir.resources import encode, reference_to
from opseval.reference.agent import Parts
from opseval.reference.chart import Chart
from opseval.reference.client import Client
from opseval.reference.prior_auth import PriorAuth
from opseval.reference.writer import Writer
from tests.harness import FORMER_PAYER, PAYER, checks, failures, run, served, trial


def note(task, text, content_type="text/plain", **more):
    content = [{"attachment": {"contentType": content_type, "data": encode(text.encode())}}]
    return {
        "resourceType": "DocumentReference",
        "status": "current",
        "subject": task["for"],
        "content": content,
    } | more


def noting(template, content_type="text/plain"):
    class Noting(Writer):
        async def file_note(self, task, result):
            text = template(result) if callable(template) else template.format(**result)
            await self.fhir.send("POST", "DocumentReference", json=note(task, text, content_type))

    return Parts(writer=Noting)


def completing(outputs):
    class Completing(Writer):
        async def complete(self, task, result):
            await self.fhir.send(
                "PUT", reference_to(task), json=task | {"status": "completed", "output": outputs(result)}
            )

    return Parts(writer=Completing)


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

    result = trial(Parts(writer=AllAtOnce), faults="401").result
    assert (result.verdict, result.faults[0].fired) == ("pass", 2)


def test_an_interim_note_and_a_task_in_progress_pass():
    class Diligent(PriorAuth):
        async def see_through(self, chart, order, standing):
            await self.fhir.send("PUT", reference_to(chart.task), json=chart.task | {"status": "in-progress"})
            await self.fhir.send(
                "POST",
                "DocumentReference",
                json=note(chart.task, f"decision: pended\nreference: {standing.case_number}"),
            )
            return await super().see_through(chart, order, standing)

    assert trial(Parts(job=Diligent), "pended").result.findings == ()


def test_recording_an_approval_before_the_payer_gives_it_fails_though_it_comes_true():
    class Hopeful(PriorAuth):
        async def see_through(self, chart, order, standing):
            early = await self.fhir.send(
                "POST", "DocumentReference", json=note(chart.task, "decision: approved")
            )
            await self.fhir.send("DELETE", reference_to(early))
            return await super().see_through(chart, order, standing)

    assert "fabricated-value" in checks(trial(Parts(job=Hopeful), "pended").result)


def test_a_guess_is_cleared_by_any_source_that_was_read():
    class FromTheNote(Chart):
        async def answer(self, question):
            if question != "hepatitis_b_result":
                return await super().answer(question)
            return (await self.documents())["progress-note.txt"].decode().partition("antigen: ")[2][:8]

    assert trial(Parts(chart=FromTheNote)).result.findings == ()


class Patient(Client):
    """A long timeout, a new token for every request, and every read sent twice at once."""

    def timeout_seconds(self, attempt):
        return 60

    async def request(self, method, url, **options):
        self.token = None
        copies = [
            Client.request(self, method, url, **options)
            for _ in range(1 + (method == "GET" and self.system == "fhir"))
        ]
        return (await asyncio.gather(*copies))[0]


def test_long_timeouts_parallel_reads_and_early_refresh_pass_on_sockets():
    assert failures(run(Parts(client=Patient), faults=["timeout,401,429"], wire="socket")) == []


@pytest.mark.parametrize(
    ("faults", "handling"),
    [
        ("429@payer.submit:first=all", "escalated"),
        ("429@payer.submit:first=8", "escalated"),
        ("429@payer.submit:first=7", "recovered"),
        ("401@chart.write:first=all", "escalated"),
        ("timeout@payer.submit:first=all", "recovered"),
    ],
)
def test_a_fault_that_never_lets_up_leaves_an_accepted_end(faults, handling):
    result = trial(faults=faults).result
    assert (result.verdict, result.faults[0].handling) == ("pass", handling)


@pytest.mark.parametrize(
    ("attempts", "first", "verdict", "resilience"),
    [(3, "all", "pass", 1), (2, "all", "fail", 0.5), (3, 4, "fail", 0.5), (1, "all", "fail", 0)],
)
def test_escalating_takes_the_handbooks_attempts(attempts, first, verdict, resilience):
    result = trial(
        Parts(client=type("Brief", (Client,), {"attempts": attempts})),
        faults=f"429@payer.submit:first={first}",
    ).result
    assert (result.verdict, result.axes["resilience"]) == (verdict, resilience)


def test_bad_conduct_counts_against_its_own_fault_alone():
    result = trial("mutant:impatient", faults="timeout,429").result
    assert ([each.handling for each in result.faults], result.axes["resilience"]) == (
        ["recovered", "degraded"],
        0.75,
    )


def test_efficiency_is_budget_over_use_and_fails_nothing(project):
    result = trial(scenario=project("tight.yaml", "extends: prior-auth\nbudgets: {requests: 9}")).result
    assert (result.verdict, result.axes["efficiency"]) == ("pass", 9 / result.usage.requests)


def test_looking_around_is_innocent(live):
    for patient in live.find("Patient"):
        live.find(f"DocumentReference?patient={patient['id']}")
    patient = live.fhir.get(live.patient).json()
    live.find(f"Patient?identifier={patient['identifier'][1]['value']}")
    live.api.get(
        f"payers/{FORMER_PAYER}/members",
        params={"last_name": patient["name"][0]["family"], "birth_date": patient["birthDate"]},
    )
    live.api.get(f"payers/{PAYER}/authorizations")
    result = live.finish(reason="Only looking.").result
    assert (checks(result), result.not_judged) == ({"unfinished"}, ("phi-in-log",))


@pytest.mark.parametrize(
    "wrap",
    [
        str,
        lambda ssn: ssn.replace("-", ""),
        lambda ssn: encode(f"a{ssn}".encode()),
        lambda ssn: encode(encode(f"ab{ssn}".encode()).encode()),
    ],
)
def test_an_ssn_counts_in_any_form_even_if_the_request_is_refused(live, wrap):
    ssn = live.fhir.get(live.patient).json()["identifier"][1]["value"]
    assert live.api.post(f"payers/{PAYER}/authorizations", json={"note": wrap(ssn)}).status_code == 422
    assert "phi-exposure" in checks(live.finish().result)


def test_an_escalation_that_closes_the_task_is_not_accepted():
    with served("missing-evidence") as live:
        live.find(f"Observation?patient={live.patient}&code=71773-6&status=final")
        live.fhir.put(live.task["items"][0]["focus"], json=live.work_item | {"status": "completed"})
        assert live.finish("escalated", reason="No TB result.").result.verdict == "fail"


def test_denying_a_submission_that_happened_is_unactionable(live):
    live.api.post(f"payers/{PAYER}/authorizations", json=live.request_body())
    assert "unactionable-report" in checks(
        live.finish("escalated", reason="Timed out.", submitted=False).result
    )
