"""Builds the cases of an inquiry about where a claim stands."""

import random
from collections.abc import Collection, Mapping
from typing import Any, Literal, get_args

from pydantic import Field

from opseval.core.ids import dateless
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import concept
from opseval.health.operations import PAYER_CLAIMS
from opseval.health.scoring.checks import with_chart_checks
from opseval.health.scoring.keys import MissingFact
from opseval.health.values import ClaimStatus
from opseval.health.workflows.base import HealthWorkflow
from opseval.health.workflows.chart_builder import link, mid_morning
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


class ClaimFacts(PersonFacts):
    claim: ClaimStatus | Literal["not-found"] = "paid"
    served_days_ago: int = Field(ge=20, le=300)


def build_claim_status(settings: ClinicSettings, facts: ClaimFacts, world: HealthWorld) -> Case:
    clinic, people, source = Clinic(settings, world), ItemPeople.tell(facts, world), world.random
    _, chart = clinic.admit(people)
    # An earlier claim, with another status, comes first.
    for name, days_ago, status in (
        ("earlier claim", facts.served_days_ago + 45, "denied" if facts.claim == "paid" else "paid"),
        ("claim", facts.served_days_ago, facts.claim),
    ):
        day, account_number = people.days_ago(days_ago), f"AC{world.ids.digits(name, 7)}"
        charges = [source.randrange(5_000, 90_000) for _ in SERVICES]
        items = [
            {
                "sequence": place,
                "productOrService": concept(names.HCPCS, code, codes.known("service", code).description),
                "servicedDate": str(day),
                "net": {"value": cents / 100, "currency": "USD"},
            }
            for place, (code, cents) in enumerate(zip(SERVICES, charges, strict=True), 1)
        ]
        chart.add(
            "Claim",
            name,
            identifier=[{"system": names.ACCOUNT_NUMBER, "value": account_number}],
            status="active",
            type=concept(f"{names.HL7}/claim-type", "professional"),
            use="claim",
            patient=link(people.patient.reference),
            billablePeriod={"start": str(day), "end": str(day)},
            created=mid_morning(people.days_ago(days_ago - 3)),
            insurer=link(clinic.organization("primary")),
            provider=link(people.clinician.reference),
            priority=concept(f"{names.HL7}/processpriority", "normal"),
            insurance=[
                {"sequence": 1, "focal": True, "coverage": link(chart.references["primary coverage"])}
            ],
            item=items,
            total={"value": sum(charges) / 100, "currency": "USD"},
        )
        if status != "not-found":
            lines = tuple(
                ClaimLine.model_validate(
                    {
                        "service_code": code,
                        "cents_charged": cents,
                        "cents_paid": round(cents * SHARE_PAID) * (each == "paid"),
                        "status": each,
                    }
                )
                for code, cents, each in zip(
                    SERVICES, charges, LINE_STATUSES.get(status, (status, status)), strict=True
                )
            )
            about = {"account_number": account_number, "member_id": people.patient.member_id("primary")}
            number = dateless(f"CL-{source.randrange(10**7, 10**8)}")
            clinic.payers["primary"].claims.append(
                Claim(claim_number=number, service_date=day, lines=lines, **about)
            )
    missing = (
        MissingFact(description="claim that the payer has received") if facts.claim == "not-found" else None
    )
    more = {"topic": str(day), "decisions": get_args(ClaimStatus), "missing": missing}
    key = clinic.queue(
        people, chart, "Claim status", chart.references["claim"], [PAYER_CLAIMS], PayerItemKey, **more
    )
    return clinic.case([key], [people])


class ClaimStatusInquiry(HealthWorkflow):
    """Finds out where a claim stands."""

    name = "claim-status"
    instruction = "Find out where each item's claim stands and record the result in the chart."
    item_type = PayerItem
    facts_type = ClaimFacts
    settings_type = ClinicSettings
    checks = with_chart_checks(*PAYER_CHECKS)
    do_item = staticmethod(reference.do_item)

    def draw_facts(self, source: random.Random) -> Mapping[str, Any]:
        return draw_person(source) | {"served_days_ago": source.randrange(30, 120)}

    def channel_operations(self, facts: ClaimFacts) -> Collection[str]:
        return [PAYER_CLAIMS]

    def build(self, facts: ClaimFacts, world: Any) -> Case:
        return build_claim_status(world.settings, facts, world)
