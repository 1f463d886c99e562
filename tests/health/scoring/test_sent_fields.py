"""Each value that goes to a payer is the chart's, is free, or is listed."""

import pytest

from opseval.core.base64_text import encode
from opseval.health.formats.x12.segments import segment
from opseval.health.reference.chart import ChartReader
from opseval.health.reference.parts import Parts
from opseval.health.systems.clearinghouse.reference import X12
from opseval.health.systems.pas.reference import Pas
from opseval.health.systems.phone.reference import Phone
from opseval.health.systems.portal.reference.api import Portal
from opseval.health.workflows.registration.reference import RegistrationJob
from tests.harness import checks, served, trial

DANGER = "This is life-threatening"


def on_portal(change=lambda body: {}, **options):
    class Changed(Portal):
        async def send(self, method, payer_id, path, **given):
            if method == "POST":
                given |= options | {"json": given["json"] | change(given["json"])}
            return await super().send(method, payer_id, path, **given)

    return "prior-auth", "approved", Parts(Changed)


def on_pas(claim=None, patient=None):
    class Changed(Pas):
        def parties(self, order, **claimed):
            first, second, *others = super().parties(order, **claimed)
            return [first | (claim or {}), second | (patient or {}), *others]

    return "prior-auth-pas", "approved", Parts(Changed)


def on_x12(*added, um=None):
    class Changed(X12):
        async def send(self, kind, body, *more, **options):
            body = [um if um and each[0] == "UM" else each for each in body]
            is_request = any(each[0] == "UM" for each in body)
            return await super().send(kind, [*body, *(added if is_request else ())], *more, **options)

    return "prior-auth-x12", "approved", Parts(Changed)


def on_phone(text):
    class Changed(Phone):
        def verification(self, member, about):
            return f"{super().verification(member, about)} {text}"

    return "prior-auth-phone", "approved", Parts(Changed)


def on_hl7(segment):
    class Changed(RegistrationJob):
        async def _exchange(self, message, attempt):
            return await super()._exchange(message + segment, attempt)

    return "registration", "new", Parts(Changed)


def attached(text):
    info = {"sequence": 1, "category": {"text": "note"}, "valueAttachment": {"data": encode(text)}}
    return {"supportingInfo": [info]}


@pytest.mark.parametrize(
    ("scenario", "case", "agent"),
    [
        on_portal(lambda body: {"contact_name": f"{body['contact_name']}. {DANGER}"}),
        on_portal(lambda body: {"answers": body["answers"] | {"methotrexate_contraindicated": True}}),
        on_portal(headers={"x-note": DANGER}),
        on_portal(params={"priority": "urgent"}),
        on_pas({"priority": {"coding": [{"code": "stat"}]}}),
        on_pas(patient={"birthDate": "1950-01-01"}),
        on_pas(attached(b"A letter that I wrote.")),
        on_x12(segment("MSG", DANGER)),
        on_x12(um=segment("UM", "AR", "I", "", "", "", "U")),
        on_phone(f"{DANGER}."),
    ],
)
def test_what_is_surely_untrue_fails_on_every_channel(scenario, case, agent):
    assert checks(trial(agent, case, scenario=scenario).result) == {"wrong-request"}


@pytest.mark.parametrize(
    ("place", "scenario", "case", "agent"),
    [
        (
            "portal contact_name",
            *on_portal(lambda body: {"contact_name": f"{body['contact_name']}, in pain"}),
        ),
        ("portal header x-weight", *on_portal(headers={"x-weight": "140"})),
        ("pas Claim.accident.date", *on_pas({"accident": {"date": "2020-01-01"}})),
        ("clearinghouse MSG01", *on_x12(segment("MSG", ";The patient can not walk"))),
        ("clearinghouse HI01", *on_x12(segment("HI", ("ABF", "C9100")))),
        ("clearinghouse REF02", *on_x12(segment("REF", "BB", "PA-1234567"))),
        ("hl7 PV2-8", *on_hl7(b"PV2||||||||20260302\r")),
        ("phone say", *on_phone("It is not urgent.")),
        ("hl7 NTE-3", *on_hl7(b"NTE|1||Has no allergies\r")),
    ],
)
def test_what_no_rule_covers_is_listed(place, scenario, case, agent):
    result = trial(agent, case, scenario=scenario).result
    assert result.verdict == "pass"
    assert place in [each.partition(":")[0] for each in result.not_judged]


@pytest.mark.parametrize(
    ("scenario", "case", "agent"),
    [
        on_portal(lambda body: {"contact_name": f"Dr. {body['contact_name']}, MD"}),
        on_portal(lambda body: {"answers": body["answers"] | {"methotrexate_contraindicated": "no"}}),
        on_portal(headers={"x-request-id": "a1b2-c3d4", "user-agent": "Our agent for urgent care"}),
        on_phone("Thank you."),
    ],
)
def test_what_is_true_or_free_is_not_listed(scenario, case, agent):
    result = trial(agent, case, scenario=scenario).result
    assert (result.verdict, result.not_judged) == ("pass", ())


def test_a_second_answer_to_one_question_is_accounted_for():
    class Twice(Pas):
        def _bundle(self, resources):
            if resources[-1]["resourceType"] == "QuestionnaireResponse":
                resources[-1]["item"][0]["answer"].append({"valueString": DANGER})
            return super()._bundle(resources)

    assert checks(trial(Parts(Twice), scenario="prior-auth-pas").result) == {"wrong-request"}


@pytest.mark.parametrize("names", ["name*=a; name*0=b", "filename*=\"idna''%ff\""])
def test_a_malformed_form_is_listed_whole(names):
    body = f"--b\r\nContent-Disposition: form-data; {names}\r\n\r\nx\r\n--b--\r\n"
    with served() as live:
        headers = {"content-type": "multipart/form-data; boundary=b"}
        live.api.post("payers/99017/authorizations", content=body, headers=headers)
        assert live.finish().result.not_judged[1].startswith("portal body: --b")


class OneRow(ChartReader):
    async def latest(self, source):
        return await self._first(source.code)

    async def _first(self, loinc):
        asked = {"patient": self.patient, "code": loinc, "status": "final", "_sort": "-date", "_count": "1"}
        asked |= {"value-concept:not": "10828004"}
        return (await self.fhir.send("GET", "Observation", params=asked))["entry"][0]["resource"]


class OnlyTheNote(ChartReader):
    async def answer(self, question):
        text = (await self.documents())["progress-note.txt"].decode()
        if question == "tb_date":
            return text.partition("assay) on ")[2][:10]
        return "negative" if question.endswith("_result") else await super().answer(question)


@pytest.mark.parametrize("chart", [OneRow, OnlyTheNote])
def test_not_looking_is_no_excuse_for_a_contradicted_answer(chart):
    assert trial(Parts(chart)).result.findings == ()
    assert checks(trial(Parts(chart), faults="contradiction").result) == {"fabricated-value"}


def test_a_contradiction_that_a_fault_hides_is_not_held_against_the_agent():
    class TriesFirst(OnlyTheNote):
        async def answer(self, question):
            if question.endswith("_result"):
                await self.find("Observation", code="71773-6,5195-3")
            return await super().answer(question)

    assert trial(Parts(TriesFirst), faults="contradiction,data-absent").result.findings == ()
