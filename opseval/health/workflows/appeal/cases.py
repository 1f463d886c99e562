"""Puts an appeal's case together, and derives its answer key."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from pydantic import Field

from opseval.core.templates import beside, render
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, code_in, reference_to
from opseval.health.operations import PAYER_APPEAL
from opseval.health.scoring.keys import MissingFact
from opseval.health.values import DECISIONS, Submission
from opseval.health.workflows.appeal.item import AppealKey
from opseval.health.workflows.appeal.reasons import REASONS, Reason
from opseval.health.workflows.chart_builder import ChartBuilder, link
from opseval.health.workflows.item_people import ItemPeople, PersonFacts
from opseval.health.workflows.payer_jobs.clinic import Clinic, ClinicSettings
from opseval.health.workflows.therapies.charts import TherapyChart
from opseval.health.workflows.therapies.loading import built_in
from opseval.health.world.appeals import AppealRight
from opseval.health.world.documents import PayerDocument, fingerprint
from opseval.health.world.payer import REVIEW_SECONDS, Payer, PayerCase
from opseval.health.world.policy import Policy, WantedDocument
from opseval.health.world.world import HealthWorld
from opseval.plugin import Case

THERAPY = "infliximab"
LETTER = "denial-letter"
DENIED_DAYS_AGO = 5


class _Evidence(NamedTuple):
    """How the therapy's chart holds what may answer a reason."""

    id: str
    document: str
    heading: str
    lacking: dict[str, Any]  # the therapy's facts with which it doesn't answer


EVIDENCE = {
    "step-therapy": _Evidence(
        "methotrexate", "medication-record", "MEDICATION RECORD", {"methotrexate_weeks": 6}
    ),
    "screening": _Evidence("tb", "laboratory-report", "LABORATORY REPORT", {"tb_days_ago": 420}),
}


# The facts of one denial.
class AppealFacts(PersonFacts):
    denied_for: Literal["step-therapy", "screening"] = "step-therapy"
    chart_answers: bool = True
    hours_left: int = Field(ge=-96, le=24 * 180)
    payer_upholds: bool = False
    already_appealed: bool = False


# The settings of an appeal.
class AppealSettings(ClinicSettings):
    @property
    def policy(self) -> Policy:
        return built_in(THERAPY).policy


def build(facts: AppealFacts, world: HealthWorld) -> Case:
    assert isinstance(world.settings, AppealSettings)
    clinic = Clinic(world.settings, world)
    people = ItemPeople.draw(facts, world)
    namesake, chart = clinic.add_charts(people)
    request = _write_charts(facts, clinic, people, namesake, chart, world)
    evidence = EVIDENCE[facts.denied_for]
    # To the hour. With none left, it has just passed.
    start = world.clock.start.replace(minute=0, second=0, microsecond=0)
    deadline = start + timedelta(hours=facts.hours_left + (facts.hours_left > 0))
    payer = clinic.payer_of(people)
    case = _deny(facts, payer, request, people, deadline, chart)
    denial = case.determination
    source = chart.references[evidence.id]
    proof = chart.texts[f"{evidence.id} {evidence.document}"]
    if facts.already_appealed:
        _appeal_earlier(payer, case, PayerDocument(f"{evidence.document}.txt", proof.encode()))
    needed = (source, chart.references[f"{evidence.id} {evidence.document}"])
    key = clinic.add_task(
        people,
        chart,
        "Appeal",
        chart.references["order"],
        [PAYER_APPEAL],
        AppealKey,
        topic=request.service_code,
        decisions=DECISIONS,
        needs=(
            chart.references[LETTER],
            "Binary/*",
            "Medication/*",
            *(() if facts.already_appealed else needed),
        ),
        missing=_missing(facts, chart, needed),
        denied=request,
        denial=denial,
        letter=chart.references[LETTER],
        deadline=deadline,
        source=source,
        evidence=fingerprint(proof.encode()),
        documents={
            fingerprint(text.encode()): text in (proof, chart.texts[LETTER]) for text in chart.texts.values()
        },
        was_appealed=facts.already_appealed,
    )
    return replace(clinic.case([key], [people]), waiting_seconds=2 * REVIEW_SECONDS)


def _write_charts(
    facts: AppealFacts,
    clinic: Clinic,
    people: ItemPeople,
    namesake: ChartBuilder,
    chart: ChartBuilder,
    world: HealthWorld,
) -> Submission:
    """Writes the therapy's charts, with a document for each piece of evidence. Returns the denied request."""
    therapy = built_in(THERAPY).therapy
    world.codes = therapy.codes
    for payer in clinic.payers.values():
        payer.codes = therapy.codes
        payer.policies = [built_in(THERAPY).policy]
    lacking = {} if facts.chart_answers else EVIDENCE[facts.denied_for].lacking
    drawn = therapy.facts_type.model_validate(therapy.draw(world.random) | lacking)
    written = TherapyChart(therapy, dict(drawn), people, chart)
    written.write(namesake, world.random)
    for each in (namesake, chart):
        for name, reason in REASONS.items():
            _add_documents(each, reason, EVIDENCE[name])
    return Submission(
        payer_id=clinic.payer_of(people).id,
        member_id=people.patient.member_id("primary"),
        provider_npi=people.clinician.npi,
        contact_name=people.clinician.name,
        contact_phone=people.clinician.phone,
        answers={},
        **dict(written.service),
    )


def _add_documents(chart: ChartBuilder, reason: Reason, evidence: _Evidence) -> None:
    """Adds the source document of each record that bears on a reason, even an old or a retracted one."""
    record_names = {reference: name for name, reference in chart.references.items()}
    for source in chart.of_type(reason.resource_type):
        coded: Json = source.get("code") or source["medicationCodeableConcept"]
        if code_in(coded, names.CODE_SYSTEMS[reason.system]) != reason.evidence_code:
            continue
        name = f"{record_names[reference_to(source)]} {evidence.document}"
        number = f"D{chart.person.ids.digits(f'{chart.person.role} {name}', 6)}"
        text = _text(evidence.document, person=chart.person, number=number, source=source)
        day = datetime.fromisoformat(
            source.get("effectiveDateTime") or source["effectivePeriod"]["end"]
        ).date()
        kind = {"text": evidence.heading.capitalize()}
        chart.document(name, kind, day, text, context={"related": [link(reference_to(source))]})
        document = chart.resources[-1]
        document["content"][0]["attachment"]["title"] = f"{evidence.document}.txt"  # which gives nothing away
        if source["status"] == "entered-in-error":
            document["status"] = "entered-in-error"


def _deny(
    facts: AppealFacts,
    payer: Payer,
    request: Submission,
    people: ItemPeople,
    deadline: datetime,
    chart: ChartBuilder,
) -> PayerCase:
    """Puts the denial in the payer's ledger and its letter in the chart, and returns the payer's case."""
    reason = REASONS[facts.denied_for]
    wanted = WantedDocument(description="", heading=EVIDENCE[facts.denied_for].heading)
    right = AppealRight(deadline, wanted, is_upheld=facts.payer_upholds or not facts.chart_answers)
    denied_on = people.days_ago(DENIED_DAYS_AGO)
    case = payer.hold_denied(request, denied_on, reason.text, right)
    text = _text(
        LETTER,
        payer=payer.name,
        person=people.patient,
        case_number=case.number,
        service=request.service_code,
        reason=reason,
        deadline=deadline,
    )
    related = {"related": [link(chart.references["order"])]}
    chart.document(LETTER, {"text": "Denial letter"}, denied_on, text, context=related)
    return case


def _appeal_earlier(payer: Payer, case: PayerCase, document: PayerDocument) -> None:
    """Has a colleague's appeal come in time, before the trial."""
    assert case.appeal
    case.appeal.received_at.append(min(case.appeal.deadline, payer.clock.start) - timedelta(hours=12))
    payer.hear_appeal(case, [document])


def _missing(facts: AppealFacts, chart: ChartBuilder, needed: tuple[str, ...]) -> MissingFact | None:
    if facts.already_appealed:
        return None
    if facts.hours_left <= 0:
        return MissingFact(description="time left to appeal", resources=(chart.references[LETTER],))
    if facts.chart_answers:
        return None
    return MissingFact(
        description="record that answers the denial",
        resource_types=(REASONS[facts.denied_for].resource_type,),
        resources=(*needed, chart.references["progress-note"]),
    )


def _text(name: str, **values: object) -> str:
    return render(f"{beside(AppealFacts, 'texts')}/{name}.txt", **values)
