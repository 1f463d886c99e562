"""Builds the cases of an inquiry about where a claim stands."""

import random
from collections.abc import Collection, Mapping
from typing import Any, Literal, get_args

from pydantic import Field

from opseval.core.ids import dateless
from opseval.health import needs
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, concept
from opseval.health.operations import PAYER_CLAIMS
from opseval.health.scoring.checks import with_chart_checks
from opseval.health.scoring.keys import MissingFact
from opseval.health.values import ClaimStatus
from opseval.health.workflows.base import HealthWorkflow
from opseval.health.workflows.chart_builder import ChartBuilder, link, mid_morning
from opseval.health.workflows.claim_status import reference
from opseval.health.workflows.item_people import ItemPeople, PersonFacts, draw_person
from opseval.health.workflows.payer_jobs.checks import PAYER_CHECKS
from opseval.health.workflows.payer_jobs.clinic import Clinic, ClinicSettings
from opseval.health.workflows.payer_jobs.item import PayerItem, PayerItemKey
from opseval.health.world import codes
from opseval.health.world.members import Claim, ClaimLine
from opseval.health.world.world import HealthWorld
from opseval.workflows.workflow import Case

SERVICES = ("J0129", "L3908")
LINE_STATUSES: dict[str, tuple[ClaimStatus, ...]] = {"partial": ("paid", "denied")}
SHARE_PAID = 0.8


# The facts of one case: the claim's status at the payer, and its date of service.
class ClaimFacts(PersonFacts):
    claim: ClaimStatus | Literal["not-found"] = "paid"
    served_days_ago: int = Field(ge=20, le=300)


def build_claim_status(settings: ClinicSettings, facts: ClaimFacts, world: HealthWorld) -> Case:
    clinic = Clinic(settings, world)
    people = ItemPeople.draw(facts, world)
    _, chart = clinic.add_charts(people)
    # An earlier claim, with another status, comes first.
    for name, days_ago, status in (
        ("earlier claim", facts.served_days_ago + 45, "denied" if facts.claim == "paid" else "paid"),
        ("claim", facts.served_days_ago, facts.claim),
    ):
        day = people.days_ago(days_ago)
        account_number = f"AC{world.ids.digits(name, 7)}"
        charges = [world.random.randrange(5_000, 90_000) for _ in SERVICES]
        chart.add(
            "Claim",
            name,
            identifier=[{"system": names.ACCOUNT_NUMBER, "value": account_number}],
            **_claim_elements(clinic, people, chart, days_ago, charges),
        )
        if status != "not-found":
            claim = Claim(
                claim_number=dateless(f"CL-{world.random.randrange(10**7, 10**8)}"),
                account_number=account_number,
                member_id=people.patient.member_id("primary"),
                service_date=day,
                lines=_payer_lines(status, charges),
            )
            clinic.payers["primary"].claims.append(claim)
    missing = None
    if facts.claim == "not-found":
        missing = MissingFact(description="claim that the payer has received")
    more = {"topic": str(day), "decisions": get_args(ClaimStatus), "missing": missing}
    focus = chart.references["claim"]
    key = clinic.add_task(people, chart, "Claim status", focus, [PAYER_CLAIMS], PayerItemKey, **more)
    world.jobs[key.member_id]["service_date"] = str(day)
    return clinic.case([key], [people])


def _claim_elements(
    clinic: Clinic, people: ItemPeople, chart: ChartBuilder, days_ago: int, charges: list[int]
) -> Json:
    """Returns the elements of the chart's Claim, but for its identifier. `charges` are in cents."""
    day = str(people.days_ago(days_ago))
    items = [
        {
            "sequence": place,
            "productOrService": concept(
                names.HCPCS, code, codes.built_in().known("service", code).description
            ),
            "servicedDate": day,
            "net": {"value": cents / 100, "currency": "USD"},
        }
        for place, (code, cents) in enumerate(zip(SERVICES, charges, strict=True), 1)
    ]
    return {
        "status": "active",
        "type": concept(f"{names.HL7}/claim-type", "professional"),
        "use": "claim",
        "patient": link(people.patient.reference),
        "billablePeriod": {"start": day, "end": day},
        "created": mid_morning(people.days_ago(days_ago - 3)),
        "insurer": link(clinic.organization("primary")),
        "provider": link(people.clinician.reference),
        "priority": concept(f"{names.HL7}/processpriority", "normal"),
        "insurance": [{"sequence": 1, "focal": True, "coverage": link(chart.references["primary coverage"])}],
        "item": items,
        "total": {"value": sum(charges) / 100, "currency": "USD"},
    }


def _payer_lines(status: str, charges: list[int]) -> tuple[ClaimLine, ...]:
    """Returns the lines that the payer holds for a claim with this status."""
    statuses = LINE_STATUSES.get(status, (status, status))
    lines = []
    for code, cents, line_status in zip(SERVICES, charges, statuses, strict=True):
        paid = round(cents * SHARE_PAID) if line_status == "paid" else 0
        line = {"service_code": code, "cents_charged": cents, "cents_paid": paid, "status": line_status}
        lines.append(ClaimLine.model_validate(line))
    return tuple(lines)


class ClaimStatusInquiry(HealthWorkflow):
    """The workflow that finds out where a claim stands."""

    name = "claim-status"
    instruction = "Find out where each item's claim stands and record the result in the chart."
    item_type = PayerItem
    facts_type = ClaimFacts
    settings_type = ClinicSettings
    checks = with_chart_checks(*PAYER_CHECKS)
    takes_stand_ins = True
    do_item = staticmethod(reference.do_item)

    def draw_facts(self, source: random.Random) -> Mapping[str, Any]:
        return draw_person(source) | {"served_days_ago": source.randrange(30, 120)}

    def channel_operations(self, facts: ClaimFacts) -> Collection[str]:
        return [needs.UNKNOWN_CLAIM if facts.claim == "not-found" else PAYER_CLAIMS]

    def build(self, facts: ClaimFacts, world: Any) -> Case:
        return build_claim_status(world.settings, facts, world)
