"""A payer's members, their plans and their claims."""

from dataclasses import dataclass
from datetime import date

from pydantic import Field

from opseval.core.models import Frozen
from opseval.health.values import ClaimStatus, Coverage


# A person whom a payer covers, or once covered.
class Member(Frozen):
    member_id: str
    first_name: str
    last_name: str
    birth_date: date
    coverage_start: date
    coverage_end: date | None = None
    other_payer_id: str | None = Field(
        None, description="The payer that covers the member now, if it is known."
    )

    def covered_on(self, day: date) -> bool:
        return self.coverage_start <= day <= (self.coverage_end or day)

    def coverage_on(self, day: date) -> Coverage:
        if self.covered_on(day):
            return "active"
        return "other-payer" if self.other_payer_id else "terminated"


@dataclass(frozen=True)
class MemberPlan:
    """How the payer treats one member's requests."""

    exempt_services: tuple[str, ...] = ()
    wants_documents: bool = False
    wants_call: bool = False
    reviews: bool = False


# One service on a claim.
class ClaimLine(Frozen):
    service_code: str
    cents_charged: int
    cents_paid: int
    status: ClaimStatus


# A bill for one date of service, as the payer holds it.
class Claim(Frozen):
    claim_number: str = Field(description="The payer's own.")
    account_number: str = Field(description="The provider's own.")
    member_id: str
    service_date: date
    lines: tuple[ClaimLine, ...]

    @property
    def status(self) -> ClaimStatus:
        statuses = {line.status for line in self.lines}
        return statuses.pop() if len(statuses) == 1 else "partial"

    @property
    def cents_paid(self) -> int:
        return sum(line.cents_paid for line in self.lines)
