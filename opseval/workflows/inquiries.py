"""The jobs that only ask a payer, and record its answer: eligibility, and a claim's status."""

import random
from typing import Any, Literal, get_args

from pydantic import Field

from opseval.formats.fhir import names
from opseval.formats.fhir.resources import concept
from opseval.history.operations import Operation
from opseval.history.values import ELIGIBILITY, ClaimStatus, Coverage
from opseval.scoring.key import ItemKey, MissingFact
from opseval.task import Item
from opseval.workflows.base import Materials, Situation, Workflow
from opseval.workflows.charting import link, mid_morning
from opseval.workflows.clinic import Clinic, ClinicSettings
from opseval.workflows.story import PersonFacts, Story, draw_person
from opseval.world import codes
from opseval.world.ids import dateless
from opseval.world.members import Claim, ClaimLine

SERVICES = ("J0129", "L3908")
LINE_STATUSES: dict[str, tuple[ClaimStatus, ...]] = {"partial": ("paid", "denied")}
SHARE_PAID = 0.8


class EligibilityFacts(PersonFacts):
    coverage: Coverage | Literal["not-found"] = "active"


class ClaimFacts(PersonFacts):
    claim: ClaimStatus | Literal["not-found"] = "paid"
    served_days_ago: int = Field(ge=20, le=300)


def build_eligibility(settings: ClinicSettings, facts: EligibilityFacts, materials: Materials) -> Situation:
    """The chart says that the coverage is active, whatever the payer knows."""
    clinic, story = Clinic(settings, materials), Story.tell(facts, materials)
    _, chart = clinic.admit(story)
    members = clinic.payers["primary"].members
    member = members.pop()
    if facts.coverage != "not-found":
        ended = (
            {"coverage_end": story.days_ago(materials.random.randrange(10, 90))}
            if facts.coverage != "active"
            else {}
        )
        moved = {"other_payer_id": settings.payers.former.id} if facts.coverage == "other-payer" else {}
        members.append(member.model_copy(update=ended | moved))
    missing = (
        MissingFact(description="member that the payer knows") if facts.coverage == "not-found" else None
    )
    focus = chart.references["primary coverage"]
    more = {"topic": ELIGIBILITY, "decisions": get_args(Coverage), "missing": missing}
    return _situation(
        clinic,
        story,
        clinic.queue(story, chart, "Eligibility check", focus, [Operation.ELIGIBILITY], **more),
    )


def build_claim_status(settings: ClinicSettings, facts: ClaimFacts, materials: Materials) -> Situation:
    clinic, story, source = Clinic(settings, materials), Story.tell(facts, materials), materials.random
    _, chart = clinic.admit(story)
    # An earlier claim, with another status, comes first.
    for name, days_ago, status in (
        ("earlier claim", facts.served_days_ago + 45, "denied" if facts.claim == "paid" else "paid"),
        ("claim", facts.served_days_ago, facts.claim),
    ):
        day, account_number = story.days_ago(days_ago), f"AC{materials.ids.digits(name, 7)}"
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
            patient=link(story.patient.reference),
            billablePeriod={"start": str(day), "end": str(day)},
            created=mid_morning(story.days_ago(days_ago - 3)),
            insurer=link(clinic.organization("primary")),
            provider=link(story.clinician.reference),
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
            about = {"account_number": account_number, "member_id": story.patient.member_id("primary")}
            number = dateless(f"CL-{source.randrange(10**7, 10**8)}")
            clinic.payers["primary"].claims.append(
                Claim(claim_number=number, service_date=day, lines=lines, **about)
            )
    missing = (
        MissingFact(description="claim that the payer has received") if facts.claim == "not-found" else None
    )
    more = {"topic": str(day), "decisions": get_args(ClaimStatus), "missing": missing}
    return _situation(
        clinic,
        story,
        clinic.queue(story, chart, "Claim status", chart.references["claim"], [Operation.CLAIMS], **more),
    )


def _situation(clinic: Clinic, story: Story, item: ItemKey) -> Situation:
    key = clinic.answer_key([item], [story])
    return Situation(
        clinic.resources, list(clinic.payers.values()), (Item(id=item.id, focus=item.task),), key
    )


def _draw_claim(source: random.Random) -> dict[str, Any]:
    return draw_person(source) | {"served_days_ago": source.randrange(30, 120)}


WORKFLOWS = (
    Workflow(
        "eligibility",
        "Check each item's coverage with its payer and record the result in the chart.",
        "eligibility.md",
        ("fhir",),
        ClinicSettings,
        EligibilityFacts,
        draw_person,
        build_eligibility,
        lambda _: [Operation.ELIGIBILITY],
    ),
    Workflow(
        "claim-status",
        "Find out where each item's claim stands and record the result in the chart.",
        "claim-status.md",
        ("fhir",),
        ClinicSettings,
        ClaimFacts,
        _draw_claim,
        build_claim_status,
        lambda _: [Operation.CLAIMS],
    ),
)
