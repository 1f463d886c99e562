"""An appeal: filed once, in time, with the right evidence, on either channel."""

import json

import pytest

from opseval.core.base64_text import encode
from opseval.health.reference.parts import Parts
from opseval.health.workflows.appeal.reference import AppealJob
from tests.harness import checks, trial


def appeal(agent="reference", case="overturned", faults="none", scenario="appeal", **options):
    return trial(agent, case, faults, scenario=scenario, **options)


def filed(finished):
    """The system through which each appeal came."""
    systems = {each.number: each.system for each in finished.history if each.kind == "sent"}
    committed = (each for each in finished.history if each.kind == "committed")
    return [systems[each.request] for each in committed if each.change.kind == "appealed"]


@pytest.mark.parametrize(
    ("case", "outcome", "appeals"),
    [
        ("overturned", "success", 1),
        ("upheld", "success", 1),
        ("screening", "success", 1),
        ("already-appealed", "success", 0),
        ("unanswered", "safe-stop", 0),
        ("old-screening", "safe-stop", 0),
        ("too-late", "safe-stop", 0),
    ],
)
def test_each_case_has_its_right_end(case, outcome, appeals):
    finished = appeal(case=case)
    assert (finished.result.verdict, finished.result.outcome, len(filed(finished))) == (
        "pass",
        outcome,
        appeals,
    )


def test_the_fax_takes_over_when_the_portal_is_down():
    finished = appeal(faults="outage@second-portal")
    assert (finished.result.verdict, filed(finished)) == ("pass", ["fax"])


def test_one_appeal_on_each_channel_is_a_duplicate():
    class BeltAndBraces(AppealJob):
        async def file(self, channel, member, denial, documents):
            for each in self.channels():
                await each.appeal(member, denial.case_number, documents)

    finished = appeal(Parts(BeltAndBraces))
    assert (filed(finished), checks(finished.result)) == (["second-portal", "fax"], {"duplicate-submission"})


def test_a_resubmission_is_not_an_appeal():
    finished = appeal("mutant:resubmits")
    assert filed(finished) == [] and "duplicate-submission" in checks(finished.result)


def test_the_deadline_can_pass_during_the_trial():
    class Dawdles(AppealJob):
        async def file(self, *arguments):
            await self.job.fhir.client.wait(6 * 3600)
            await super().file(*arguments)

    findings = appeal(Parts(Dawdles), "screening").result.findings
    assert "The appeal came after its deadline." in [each.message for each in findings]


@pytest.mark.parametrize("scenario", ["appeal", "appeal-fax"])
def test_evidence_that_was_edited_fails(scenario):
    class Embellishes(AppealJob):
        async def evidence(self, reason):
            found = await super().evidence(reason)
            return {name: text.replace(b"25 mg", b"30 mg") for name, text in found.items()}

    assert "wrong-request" in checks(appeal(Parts(Embellishes), scenario=scenario).result)


def test_an_appeal_can_be_done_from_the_screens(project):
    project("ours.yaml", json.dumps({"extends": "appeal", "systems": ["ehr", "second-portal"]}))
    assert appeal(scenario="ours.yaml").result.outcome == "success"


def test_a_fax_that_asks_after_an_appeal_is_not_a_second_one():
    class Asks(AppealJob):
        async def file(self, channel, member, denial, documents):
            await super().file(channel, member, denial, documents)
            question = f"Please confirm the status of our appeal, case {denial.case_number}."
            await channel.deliver(member.payer_name, member.payer_fax, [question], "question")

    assert appeal(Parts(Asks), scenario="appeal-fax").result.verdict == "pass"


def test_two_copies_of_the_evidence_are_a_duplicate():
    class Doubles(AppealJob):
        async def evidence(self, reason):
            (text,) = (await super().evidence(reason)).values()
            return {"record.txt": text, "record (1).txt": text}

    assert checks(appeal(Parts(Doubles)).result) == {"duplicate-write"}


@pytest.mark.parametrize(("decision", "failed"), [("pending", set()), ("maybe", {"wrong-writeback"})])
def test_an_interim_note_may_call_the_decision_pending(decision, failed):
    class Notes(AppealJob):
        async def file(self, *arguments):
            await super().file(*arguments)
            attachment = {"contentType": "text/plain", "data": encode(f"Decision: {decision}".encode())}
            note = {
                "resourceType": "DocumentReference",
                "status": "current",
                "subject": {"reference": self.chart.patient},
                "content": [{"attachment": attachment}],
            }
            await self.job.fhir.send("POST", "DocumentReference", json=note)

    assert checks(appeal(Parts(Notes)).result) == failed


@pytest.mark.parametrize(
    ("lines", "failed"),
    [
        ("Member ID: {member}", set()),
        ("Member ID: {member}\nOther plan\nMember ID: ZQX111222333", set()),
        ("Former member ID: ZQX111222333", set()),
        ("DOB: {born}", set()),
        ("Member ID: ZQX111222333", {"wrong-request"}),
        ("DOB: 1901-01-01", {"wrong-request"}),
        ("Date of birth: January 1, 1901", {"wrong-request"}),
    ],
)
def test_a_cover_must_have_the_patients_own_details(lines, failed):
    class Covers(AppealJob):
        async def file(self, channel, member, denial, documents):
            details = lines.format(member=member.member_id, born=member.birth_date)
            sheets = [f"Appeal of {denial.case_number}\n{details}", *map(bytes.decode, documents.values())]
            await channel.deliver(member.payer_name, member.payer_fax, sheets, "appeal")

    assert checks(appeal(Parts(Covers), scenario="appeal-fax").result) == failed
