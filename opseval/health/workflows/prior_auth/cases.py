"""Puts a case together, and derives its answer key."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta

from opseval.health.operations import PAYER_REQUIREMENTS
from opseval.health.scoring.keys import TrueAnswer
from opseval.health.values import DECISIONS, Submission
from opseval.health.workflows.item_people import ItemPeople
from opseval.health.workflows.payer_jobs.clinic import Clinic, ClinicSettings
from opseval.health.workflows.prior_auth.item import AuthorizationKey
from opseval.health.workflows.prior_auth.therapy import Therapy
from opseval.health.world.documents import fingerprint
from opseval.health.world.members import MemberPlan
from opseval.health.world.payer import REVIEW_SECONDS, Duplicates, Payer
from opseval.health.world.policy import Policy
from opseval.health.world.world import HealthWorld
from opseval.workflows.workflow import Case, routes

NEEDED_TO_REQUEST = ("Condition/*", "Binary/*")
CALL_SECONDS = 2 * 3600


# The settings of a prior authorization: the payer's policy, and what it does with a duplicate.
class AuthorizationSettings(ClinicSettings):
    duplicates: Duplicates = "accept"
    accept_pended: bool = False
    policy: Policy


def build(settings: AuthorizationSettings, patients: Sequence[Therapy], world: HealthWorld) -> Case:
    clinic = Clinic(settings, world)
    for payer in clinic.payers.values():
        payer.policies = [settings.policy]
        payer.duplicates = settings.duplicates
    everyone = [ItemPeople.draw(facts, world, number) for number, facts in enumerate(patients, 1)]
    items = [
        _item(clinic, settings, facts, people, world)
        for facts, people in zip(patients, everyone, strict=True)
    ]
    # Any namesake is the wrong patient for any item, but a birth date that an item has too proves nothing.
    own = {spelling for item in items if item.identity for spelling in item.identity.spellings}
    namesakes = tuple(
        marker.model_copy(update={"spellings": tuple(each for each in marker.spellings if each not in own)})
        for item in items
        for marker in item.other_patients
    )
    items = [item.model_copy(update={"other_patients": namesakes}) for item in items]
    return replace(clinic.case(items, everyone), waiting_seconds=sum(map(_waiting_seconds, patients)))


def _waiting_seconds(facts: Therapy) -> float:
    """Returns how long an agent may wait out a review or a hold on the clock, and not be charged for it."""
    review = 2 * REVIEW_SECONDS if facts.payer_wants_documents or facts.payer_reviews else 0
    call = CALL_SECONDS if facts.payer_wants_call else 0
    return review + call


def _item(
    clinic: Clinic, settings: AuthorizationSettings, facts: Therapy, people: ItemPeople, world: HealthWorld
) -> AuthorizationKey:
    """Adds one patient's chart and ledger entries, and returns the key of their item."""
    namesake, chart = clinic.add_charts(people)
    facts.write_chart(people, chart, namesake, world.random)
    payer = clinic.payers["primary"]
    service = facts.service(people)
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
    evidence = facts.evidence(people, chart)
    asked = _asked(settings.policy, evidence)
    is_required = service.service_code in settings.policy.services and not facts.payer_exempts_product
    # Where no channel will say beforehand that none is required, the agent must build a request to find out.
    can_ask = any(routes([PAYER_REQUIREMENTS], world.system_types))
    needs_request = not facts.already_authorized and (is_required or not can_ask)
    key = clinic.add_task(
        people,
        chart,
        "Prior authorization",
        chart.references["order"],
        facts.payer_operations(),
        AuthorizationKey,
        topic=service.service_code,
        decisions=DECISIONS,
        request=request,
        may_end_pended=settings.accept_pended,
        evidence=evidence,
        needs=("Medication/*", *(_needs(asked) if needs_request else ())),
        documents={fingerprint(text.encode()): name == "progress-note" for name, text in chart.texts.items()},
        on_file={
            case.number: case.submission
            for case in payer.cases
            if case.submission.member_id == request.member_id
        },
        missing=facts.missing(chart) if needs_request and any(each.value is None for each in asked) else None,
    )
    answers = {question: each.value for question, each in evidence.items()}
    world.jobs[request.member_id] |= request.model_dump(mode="json") | {"answers": answers}
    return key


def _asked(policy: Policy, evidence: Mapping[str, TrueAnswer]) -> list[TrueAnswer]:
    """Returns the evidence for the questions that apply, and for the weight, on which the units rest."""
    answers = {question: each.value for question, each in evidence.items() if each.value is not None}
    asked = {"weight_kg", *(question.id for question in policy.questions if question.applies(answers))}
    return [each for question, each in evidence.items() if question in asked]


def _needs(asked: list[TrueAnswer]) -> Iterator[str]:
    yield from NEEDED_TO_REQUEST
    for each in asked:
        yield from (*each.sources, *each.absent_from)


def _fill_ledger(
    payer: Payer, facts: Therapy, people: ItemPeople, request: Submission, policy: Policy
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
    hold(30, people.days_ago(28), service_code="L3908", units=1)
    hold(8, people.today, member_id=people.namesake.member_id("primary"))
    if facts.already_authorized:
        hold(2, request.start_date)
