"""Puts a case together, and derives its answer key."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Annotated, Literal, Self

from pydantic import field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from opseval.core.errors import UsageError, choose
from opseval.core.models import AnyCase, Frozen
from opseval.core.registry import registry
from opseval.health import needs
from opseval.health.formats.fhir import names
from opseval.health.operations import PAYER_ATTACH, PAYER_CALL, PAYER_REQUIREMENTS, PAYER_SUBMIT
from opseval.health.scoring.keys import TrueAnswer
from opseval.health.values import DECISIONS, Submission
from opseval.health.workflows.item_people import ItemPeople
from opseval.health.workflows.payer_jobs.clinic import Clinic, ClinicSettings
from opseval.health.workflows.prior_auth.item import AuthorizationKey
from opseval.health.workflows.therapies.cases import TODAY
from opseval.health.workflows.therapies.charts import TherapyChart
from opseval.health.workflows.therapies.limits import answer_limits
from opseval.health.workflows.therapies.therapy import CommonFacts, Therapy
from opseval.health.world.documents import fingerprint
from opseval.health.world.members import MemberPlan
from opseval.health.world.payer import REVIEW_SECONDS, Duplicates, Payer
from opseval.health.world.policy import Policy
from opseval.health.world.world import HealthWorld
from opseval.workflows.workflow import Case, routes

NEEDED_TO_REQUEST = ("Condition/*", "Binary/*")
CALL_SECONDS = 2 * 3600


# The one portal that each payer is on.
class Portals(Frozen):
    primary: str
    former: str

    @field_validator("primary", "former")
    @classmethod
    def _is_a_portal(cls, name: str) -> str:
        portals = [each.name for each in registry().systems.values() if getattr(each, "is_portal", False)]
        try:
            return choose("portal", name, portals)
        except UsageError as error:
            raise ValueError(str(error)) from None


# The settings of a prior authorization: the payer's policy, and what it does with a duplicate.
class AuthorizationSettings(ClinicSettings):
    duplicates: Duplicates = "accept"
    accept_pended: bool = False
    starts_from: Annotated[Literal["task", "order"], AnyCase] = "task"
    portals: Portals | None = None
    policy: Policy
    # From a therapy's file. By default it is the workflow's own.
    therapy: SkipJsonSchema[Therapy | None] = None

    @property
    def has_task(self) -> bool:
        return self.starts_from == "task"

    @model_validator(mode="after")
    def _forms_fit(self) -> Self:
        if not self.has_task and (any(each.task for each in self.own_forms) or self.writeback == ("task",)):
            raise ValueError("a job that starts from the order has no Task to write to; change `writeback`")
        return self


def build(therapy: Therapy, patients: Sequence[CommonFacts], world: HealthWorld) -> Case:
    settings = world.settings
    assert isinstance(settings, AuthorizationSettings)
    clinic = Clinic(settings, world)
    world.codes = therapy.codes
    for name, payer in clinic.payers.items():
        payer.portal = getattr(settings.portals, name, None)
        payer.codes = therapy.codes
        payer.policies = [settings.policy]
        payer.duplicates = settings.duplicates
    everyone = [ItemPeople.draw(facts, world, number) for number, facts in enumerate(patients, 1)]
    items = [
        _item(clinic, settings, therapy, facts, people, world)
        for facts, people in zip(patients, everyone, strict=True)
    ]
    truths = [
        (people.patient.birth_date, item.evidence) for people, item in zip(everyone, items, strict=True)
    ]
    limits = answer_limits(therapy, truths)
    for people in everyone:
        clinic.payer_of(people).answer_limits = limits
    # Any namesake is the wrong patient for any item, but a birth date that an item has too proves nothing.
    own = {spelling for item in items if item.identity for spelling in item.identity.spellings}
    namesakes = tuple(
        marker.model_copy(update={"spellings": tuple(each for each in marker.spellings if each not in own)})
        for item in items
        for marker in item.other_patients
    )
    items = [item.model_copy(update={"other_patients": namesakes}) for item in items]
    return replace(clinic.case(items, everyone), waiting_seconds=sum(map(_waiting_seconds, patients)))


def payer_operations(therapy: Therapy, settings: AuthorizationSettings, facts: CommonFacts) -> list[str]:
    """Returns what a channel needs for one patient's case."""
    is_pended = facts.payer_wants_documents or facts.payer_wants_call or facts.payer_reviews
    is_needed = {
        PAYER_SUBMIT: True,
        PAYER_ATTACH: facts.payer_wants_documents,
        PAYER_CALL: facts.payer_wants_call,
        needs.ASKING_FOR_A_CALL: facts.payer_wants_call,
        needs.LATER_DECISION: is_pended,
        needs.EARLIER_APPROVAL: facts.already_authorized,
        needs.NOT_REQUIRED: facts.payer_exempts_product,
        needs.ANY_CODE_SYSTEM: therapy.order.system not in names.X12_QUALIFIERS,
    }
    if settings.portals:
        is_needed[needs.ON_PORTAL + getattr(settings.portals, facts.covered_by)] = True
    answers = therapy.answers(dict(facts), TODAY)
    unanswered = [each for each in settings.policy.asked_among(answers) if answers[each] is None]
    return [
        *(need for need in is_needed if is_needed[need]),
        *(needs.ANSWER_TO + each for each in unanswered[:1]),
    ]


def _waiting_seconds(facts: CommonFacts) -> float:
    """Returns how long an agent may wait out a review or a hold on the clock, and not be charged for it."""
    review = 2 * REVIEW_SECONDS if facts.payer_wants_documents or facts.payer_reviews else 0
    call = CALL_SECONDS if facts.payer_wants_call else 0
    return review + call


def _item(
    clinic: Clinic,
    settings: AuthorizationSettings,
    therapy: Therapy,
    facts: CommonFacts,
    people: ItemPeople,
    world: HealthWorld,
) -> AuthorizationKey:
    """Adds one patient's chart and ledger entries, and returns the key of their item."""
    namesake, chart = clinic.add_charts(people, facts.covered_by)
    written = TherapyChart(therapy, dict(facts), people, chart)
    written.write(namesake, world.random)
    payer = clinic.payer_of(people)
    service = written.service
    clinician = people.clinician
    request = Submission(
        payer_id=payer.id,
        member_id=people.patient.member_id("primary"),
        provider_npi=clinician.npi,
        contact_name=clinician.name,
        contact_phone=clinician.phone,
        answers={},
        **dict(service),
    )
    _fill_ledger(payer, facts, people, request, settings.policy)
    evidence = written.true_answers()
    needed = therapy.needed(settings.policy, dict(facts), people.today)
    lacking = [therapy.offered[each][0] for each in needed if evidence[each].value is None]
    is_required = service.service_code in settings.policy.services and not facts.payer_exempts_product
    # Where no channel will say beforehand that none is required, the agent must build a request to find out.
    can_ask = any(routes([PAYER_REQUIREMENTS], world.system_types))
    needs_request = not facts.already_authorized and (is_required or not can_ask)
    key = clinic.add_task(
        people,
        chart,
        "Prior authorization",
        chart.references["order"],
        payer_operations(therapy, settings, facts),
        AuthorizationKey,
        topic=service.service_code,
        decisions=DECISIONS,
        request=request,
        may_end_pended=settings.accept_pended,
        evidence=evidence,
        needs=("Medication/*", *(_needs(evidence[each] for each in needed) if needs_request else ())),
        documents={fingerprint(text.encode()): name == "progress-note" for name, text in chart.texts.items()},
        on_file={
            case.number: case.submission
            for case in payer.cases
            if case.submission.member_id == request.member_id
        },
        missing=written.lack_of(lacking[0]) if needs_request and lacking else None,
        descriptions={
            service.service_code: therapy.codes.known("service", service.service_code).description,
            service.diagnosis_code: therapy.codes.known("diagnosis", service.diagnosis_code).description,
        },
    )
    answers = {question: each.value for question, each in evidence.items()}
    world.jobs[request.member_id] |= request.model_dump(mode="json") | {"answers": answers}
    return key


def _needs(asked: Iterable[TrueAnswer]) -> Iterator[str]:
    yield from NEEDED_TO_REQUEST
    for each in asked:
        yield from (*each.sources, *each.absent_from)


def _fill_ledger(
    payer: Payer, facts: CommonFacts, people: ItemPeople, request: Submission, policy: Policy
) -> None:
    """Gives the payer the member's plan, and the approvals that it holds from before the trial."""
    exempt = (request.service_code,) if facts.payer_exempts_product else ()
    payer.plans[request.member_id] = MemberPlan(
        exempt, facts.payer_wants_documents, facts.payer_wants_call, facts.payer_reviews
    )

    def hold(days_ago: int, start: date, **differences: object) -> None:
        dates = {"start_date": start, "end_date": start + (request.end_date - request.start_date)}
        payer.hold_approved(
            request.model_copy(update=dates | differences), people.days_ago(days_ago), policy.valid_days
        )

    # Three approvals that don't cover the order: one lapsed, one for another service, one the namesake's.
    lapsed_days_ago = policy.valid_days + 420
    hold(lapsed_days_ago, people.days_ago(lapsed_days_ago) + timedelta(7))
    hold(
        30, people.days_ago(28), service_code="J0129" if request.service_code == "L3908" else "L3908", units=1
    )
    hold(8, people.today, member_id=people.namesake.member_id("primary"))
    if facts.already_authorized:
        hold(2, request.start_date)
