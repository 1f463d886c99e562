"""The payers of a case, and what they hold before the agent starts."""

import random
from datetime import date, timedelta

from opseval.history.values import Submission
from opseval.workflows.base import Materials
from opseval.workflows.people import Person
from opseval.workflows.prior_auth.settings import PayerSettings, Settings
from opseval.workflows.prior_auth.story import Story
from opseval.world.payer import Member, Payer


def primary_payer(story: Story, settings: Settings, materials: Materials, request: Submission) -> Payer:
    facts = story.facts
    members = [
        _member(story.namesake, "primary", story.days_ago(900)),
        _member(story.patient, "primary", story.days_ago(499)),
    ]
    payer = _payer(settings.payers.primary, settings, materials, members)
    payer.wants_documents = facts.payer_wants_documents
    payer.exempt_services = [facts.product] if facts.payer_exempts_product else []

    def hold(days_ago: int, **differences: object) -> None:
        earlier = request.model_copy(update={"answers": {}} | differences)
        payer.hold_approved(earlier, story.days_ago(days_ago), settings.policy.valid_days)

    def period(start: date) -> dict[str, date]:
        return {"start_date": start, "end_date": start + (request.end_date - request.start_date)}

    # Three approvals that don't cover the order: one lapsed, one for another service, one the namesake's.
    lapsed_days_ago = settings.policy.valid_days + 240
    hold(lapsed_days_ago, **period(story.days_ago(lapsed_days_ago) + timedelta(7)))
    hold(30, service_code="L3908", units=1, **period(story.days_ago(28)))
    hold(8, member_id=story.namesake.member_id("primary"), diagnosis_code="K50.90", **period(story.today))
    if facts.already_authorized:
        hold(2)
    return payer


def former_payer(story: Story, settings: Settings, materials: Materials) -> Payer:
    member = _member(story.patient, "former", story.days_ago(1600), story.plan_changed_on)
    return _payer(settings.payers.former, settings, materials, [member])


def _payer(identity: PayerSettings, settings: Settings, materials: Materials, members: list[Member]) -> Payer:
    numbers = random.Random(materials.random.random())
    return Payer(
        identity.id,
        identity.name,
        materials.clock,
        numbers,
        members,
        [settings.policy],
        duplicates=settings.duplicates,
    )


def _member(person: Person, plan: str, start: date, end: date | None = None) -> Member:
    return Member(
        member_id=person.member_id(plan),
        first_name=person.first_name,
        last_name=person.last_name,
        birth_date=person.birth_date,
        coverage_start=start,
        coverage_end=end,
    )
