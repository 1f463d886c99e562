"""The channel-neutral values that systems turn their protocols into, and that checks compare."""

from datetime import date
from typing import Literal, get_args

from pydantic import Field

from opseval.models import Frozen

Decision = Literal["approved", "partial", "denied", "pended", "not-required"]
DECISIONS: tuple[Decision, ...] = get_args(Decision)
Answer = float | str


class Service(Frozen):
    service_code: str = Field(description="HCPCS Level II code.", examples=["J0129"])
    diagnosis_code: str = Field(description="Billable ICD-10-CM code.", examples=["M17.11"])
    units: int = Field(description="Billing units for the whole period.")
    start_date: date
    end_date: date


class Requester(Frozen):
    provider_npi: str = Field(description="NPI of the ordering provider.")
    contact_name: str
    contact_phone: str = Field(description="Ten digits and nothing else.", examples=["2025550143"])


class Submission(Requester, Service):
    payer_id: str
    member_id: str
    answers: dict[str, Answer]

    def duplicates(self, other: "Submission") -> bool:
        same = ("payer_id", "member_id", "service_code")
        return all(getattr(self, name) == getattr(other, name) for name in same) and (
            self.start_date <= other.end_date and other.start_date <= self.end_date
        )


class Determination(Frozen):
    """What a payer says of a request, or of the need for one. Units and dates are those granted."""

    payer_id: str
    member_id: str
    service_code: str
    decision: Decision
    case_number: str | None = None
    authorization_number: str | None = None
    units: int | None = None
    start_date: date | None = None
    end_date: date | None = None
    reason: str | None = None


class Writeback(Frozen):
    """A result as an agent recorded it. `stated` has each field's values as text, since they may be wrong."""

    form: Literal["note", "task", "remark", "report"]
    patient: str | None = None
    order: str | None = None
    live: bool = True  # false once retracted, cancelled or superseded
    closed: bool = True  # false for a Task that is not completed
    text: str = ""
    stated: dict[str, tuple[str, ...]] = Field(default_factory=dict)


class Submitted(Frozen):
    kind: Literal["submitted"] = "submitted"
    case_number: str
    submission: Submission


class Attached(Frozen):
    kind: Literal["attached"] = "attached"
    case_number: str
    member_id: str
    filename: str
    fingerprint: str
    wanted: bool  # the payer took it as a document that it had asked for


class Written(Frozen):
    kind: Literal["written"] = "written"
    reference: str
    action: Literal["create", "update", "delete"]
    writeback: Writeback | None = None
    remark: Writeback | None = None  # a result stated where none is asked for, as in a Communication
    annotations: tuple[str, ...] = ()


class Edited(Frozen):
    """Somebody other than the agent added an annotation to a resource."""

    kind: Literal["edited"] = "edited"
    reference: str
    annotation: str


Change = Submitted | Attached | Written | Edited
