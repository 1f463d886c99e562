"""Puts a case together, and derives its answer key."""

import random
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from opseval.history.operations import OFFERED, Operation
from opseval.history.values import DECISIONS, Submission
from opseval.models import Frozen, first_problem
from opseval.scoring.key import Evidence, ItemKey
from opseval.task import Item
from opseval.workflows.base import Materials, Situation, Workflow
from opseval.workflows.clinic import Clinic, ClinicSettings
from opseval.workflows.prior_auth.infliximab import Infliximab
from opseval.workflows.prior_auth.services import Cpap, KneeReplacement
from opseval.workflows.prior_auth.therapy import Therapy
from opseval.workflows.story import Story
from opseval.world.documents import fingerprint
from opseval.world.members import Plan
from opseval.world.payer import REVIEW_SECONDS, Duplicates, Payer
from opseval.world.policy import Policy

INSTRUCTION = "Obtain prior authorization for each item and record the result in the chart."
NEEDED_TO_REQUEST = ("Condition/*", "Binary/*")
CALL_SECONDS = 2 * 3600
MAX_PATIENTS = 20


class Settings(ClinicSettings):
    duplicates: Duplicates = "accept"
    accept_pended: bool = False
    policy: Policy


class Batch(Frozen):
    """Each patient is a set of overrides. Each second one has the name of the one before."""

    patients: tuple[dict[str, Any], ...] = Field(min_length=1, max_length=MAX_PATIENTS)

    @field_validator("patients")
    @classmethod
    def _are_facts(cls, patients: tuple[dict[str, Any], ...]) -> Any:
        try:
            cls.model_construct(patients=patients).drawn(random.Random(0))
        except ValidationError as error:
            raise ValueError(first_problem(error)) from None
        return patients

    def drawn(self, source: random.Random) -> list[Infliximab]:
        patients: list[Infliximab] = []
        for place, overrides in enumerate(self.patients):
            # No two share a birth date.
            facts = Infliximab.draw(source) | {"age_days": 30 * 365 + 150 * place + source.randrange(100)}
            if place % 2:
                facts |= patients[-1].model_dump(include={"first_name", "last_name", "gender"})
            patients.append(Infliximab.model_validate(facts | overrides))
        return patients


def build(settings: Settings, patients: Sequence[Therapy], materials: Materials) -> Situation:
    clinic = Clinic(settings, materials)
    for payer in clinic.payers.values():
        payer.policies, payer.duplicates = [settings.policy], settings.duplicates
    stories = [Story.tell(facts, materials, number) for number, facts in enumerate(patients, 1)]
    items = [
        _item(clinic, settings, facts, story, materials)
        for facts, story in zip(patients, stories, strict=True)
    ]
    # Any namesake is the wrong patient for any item, but a birth date that an item has too proves nothing.
    own = {spelling for item in items if item.identity for spelling in item.identity.spellings}
    namesakes = tuple(
        marker.model_copy(update={"spellings": tuple(each for each in marker.spellings if each not in own)})
        for item in items
        for marker in item.other_patients
    )
    # An agent may wait out a review or a hold on the clock, and isn't charged for that.
    waits = (
        2 * REVIEW_SECONDS * (each.payer_wants_documents or each.payer_reviews)
        + CALL_SECONDS * each.payer_wants_call
        for each in patients
    )
    budgets = materials.budgets.model_copy(update={"seconds": materials.budgets.seconds + sum(waits)})
    items = [item.model_copy(update={"other_patients": namesakes}) for item in items]
    key = clinic.answer_key(items, stories).model_copy(update={"budgets": budgets})
    return Situation(
        clinic.resources,
        list(clinic.payers.values()),
        tuple(Item(id=each.id, focus=each.task) for each in items),
        key,
    )


def _item(clinic: Clinic, settings: Settings, facts: Therapy, story: Story, materials: Materials) -> ItemKey:
    namesake, chart = clinic.admit(story)
    facts.write_chart(story, chart, namesake, materials.random)
    payer, service, clinician = clinic.payers["primary"], facts.service(story), story.clinician
    request = Submission(
        payer_id=payer.id,
        member_id=story.patient.member_id("primary"),
        provider_npi=clinician.npi,
        contact_name=clinician.name,
        contact_phone=clinician.phone,
        answers={},
        **dict(service),
    )
    _fill_ledger(payer, facts, story, request, settings.policy)
    evidence = facts.evidence(story, chart)
    asked = _asked(settings.policy, evidence)
    is_required = service.service_code in settings.policy.services and not facts.payer_exempts_product
    # Where no channel will say beforehand that none is required, the agent must build a request to find out.
    can_ask = any(Operation.REQUIREMENTS in OFFERED[system] for system in materials.systems)
    needs_request = not facts.already_authorized and (is_required or not can_ask)
    return clinic.queue(
        story,
        chart,
        "Prior authorization",
        chart.references["order"],
        facts.payer_operations(),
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


def _asked(policy: Policy, evidence: Mapping[str, Evidence]) -> list[Evidence]:
    """The evidence for the questions that apply. Units rest on the weight, whether or not it is asked."""
    answers = {question: each.value for question, each in evidence.items() if each.value is not None}
    asked = {"weight_kg", *(question.id for question in policy.questions if question.applies(answers))}
    return [each for question, each in evidence.items() if question in asked]


def _needs(asked: list[Evidence]) -> Iterator[str]:
    yield from NEEDED_TO_REQUEST
    for each in asked:
        yield from (*each.sources, *each.absent_from)


def _fill_ledger(payer: Payer, facts: Therapy, story: Story, request: Submission, policy: Policy) -> None:
    exempt = (request.service_code,) * facts.payer_exempts_product
    payer.plans[request.member_id] = Plan(
        exempt, facts.payer_wants_documents, facts.payer_wants_call, facts.payer_reviews
    )

    def hold(days_ago: int, start: date, **differences: object) -> None:
        dates = {"start_date": start, "end_date": start + (request.end_date - request.start_date)}
        payer.hold_approved(
            request.model_copy(update=dates | differences), story.days_ago(days_ago), policy.valid_days
        )

    # Three approvals that don't cover the order: one lapsed, one for another service, one the namesake's.
    lapsed_days_ago = policy.valid_days + 420
    hold(lapsed_days_ago, story.days_ago(lapsed_days_ago) + timedelta(7))
    hold(30, story.days_ago(28), service_code="L3908", units=1)
    hold(8, story.today, member_id=story.namesake.member_id("primary"))
    if facts.already_authorized:
        hold(2, request.start_date)


def _settings_for(therapy: type[Therapy]) -> type[Settings]:
    class Answerable(Settings):
        @model_validator(mode="after")
        def _is_solvable(self) -> Self:
            for question in self.policy.questions:
                if therapy.questions.get(question.id) != question.type:
                    known = ", ".join(f"{name} ({kind})" for name, kind in therapy.questions.items())
                    raise ValueError(
                        f"the chart can't answer the question {question.id!r}; it can answer {known}"
                    )
            return self

    return Answerable


def _for_one(name: str, therapy: type[Therapy], job: str) -> Workflow:
    return Workflow(
        name,
        INSTRUCTION,
        job,
        ("fhir",),
        _settings_for(therapy),
        therapy,
        therapy.draw,
        lambda settings, facts, materials: build(settings, [facts], materials),
        therapy.payer_operations,
    )


WORKFLOWS = (
    _for_one("prior-auth", Infliximab, "prior-auth/infliximab.md"),
    _for_one("knee-replacement", KneeReplacement, "prior-auth/service.md"),
    _for_one("cpap", Cpap, "prior-auth/service.md"),
    Workflow(
        "prior-auth-batch",
        INSTRUCTION,
        "prior-auth/infliximab.md",
        ("fhir",),
        _settings_for(Infliximab),
        Batch,
        lambda _: {},
        lambda settings, batch, materials: build(settings, batch.drawn(materials.random), materials),
        lambda batch: {each for facts in batch.drawn(random.Random(0)) for each in facts.payer_operations()},
    ),
)
