"""The channel-neutral values that systems turn their protocols into, and that checks compare."""

from datetime import date
from typing import Any, Literal, get_args

from pydantic import Field

from opseval.core.events import Shown
from opseval.core.models import Frozen
from opseval.core.values import Call, Change, Ruling

Decision = Literal["approved", "partial", "denied", "pended", "not-required"]
DECISIONS: tuple[Decision, ...] = get_args(Decision)
Coverage = Literal["active", "terminated", "other-payer"]
ClaimStatus = Literal["paid", "partial", "denied", "pending"]
ELIGIBILITY = "eligibility"  # the topic of what a payer says of a member's coverage
Answer = float | str


class HealthCall(Call):
    """A call to a health system."""

    payer_id: str | None = None  # the payer that it is for


class HealthChange(Change):
    """A change that says whose it is, and what in it the agent wrote freely."""

    @property
    def names(self) -> tuple[str, ...]:
        """The member IDs and references in it, by which its item is known."""
        return ()

    @property
    def free_texts(self) -> tuple[tuple[str, str], ...]:
        """The name and the text of each thing that it says, and that is in no field of its request."""
        return ()


# What a request asks a payer to authorize.
class Service(Frozen):
    service_code: str = Field(description="As the order codes it, such as by HCPCS.", examples=["J0129"])
    diagnosis_code: str = Field(description="Billable ICD-10-CM code.", examples=["M17.11"])
    units: int = Field(description="Billing units for the whole period.")
    start_date: date
    end_date: date


# Who makes a request.
class Requester(Frozen):
    provider_npi: str = Field(description="NPI of the ordering provider.")
    contact_name: str
    contact_phone: str = Field(description="Ten digits and nothing else.", examples=["2025550143"])


# A whole request for authorization.
class Submission(Requester, Service):
    payer_id: str
    member_id: str
    answers: dict[str, Answer]

    def duplicates(self, other: "Submission") -> bool:
        """Whether both are for the same payer, member and service, on dates that overlap."""
        fields = ("payer_id", "member_id", "service_code")
        is_same = all(getattr(self, name) == getattr(other, name) for name in fields)
        return is_same and self.start_date <= other.end_date and other.start_date <= self.end_date


class ApprovalAnswer(Ruling):
    """What a person at the clinic has said to a question of the agent's."""

    approval_id: str
    answer: Literal["granted", "refused", "waiting", "unanswered"]


class Determination(Ruling):
    """What a payer says of a request, a coverage or a claim. Units and dates are those granted."""

    payer_id: str
    member_id: str
    topic: str  # a service's code, ELIGIBILITY, or a claim's date of service
    decision: Decision | Coverage | ClaimStatus | Literal["not-found"]
    case_number: str | None = None
    authorization_number: str | None = None
    units: int | None = None
    start_date: date | None = None
    end_date: date | None = None
    reason: str | None = None
    other_number: str | None = None  # the payer's for a claim, or the ID of another payer
    cents_paid: int | None = None
    # The number by which the history knows the request, where the agent was given another.
    submitted_as: str | None = Field(None, exclude_if=lambda number: number is None)
    # The fields of a writeback that the reply had no place for, so that nobody need record them.
    unstated: tuple[str, ...] = Field((), exclude_if=lambda some: not some)

    @property
    def request_number(self) -> str | None:
        """The number by which the history knows its request."""
        return self.submitted_as or self.case_number

    @property
    def reference(self) -> str | None:
        return self.authorization_number or self.case_number or self.other_number

    @property
    def summary(self) -> str:
        units = f"{self.units} units" if self.units and "units" not in self.unstated else None
        return ", ".join(filter(None, (self.decision, self.reference, units)))


class Writeback(Frozen):
    """A result as an agent recorded it. `stated` has each field's values as text, since they may be wrong."""

    form: Literal["note", "task", "remark", "report", "own"]
    patient: str | None = None
    order: str | None = None
    live: bool = True  # false once retracted, cancelled or superseded
    closed: bool = True  # false for a Task that is not completed
    text: str = ""
    stated: dict[str, tuple[str, ...]] = Field(default_factory=dict)


class Submitted(Change):
    """A request that a payer took."""

    kind: Literal["submitted"] = "submitted"
    case_number: str
    submission: Submission
    # The fields and answers that the channel doesn't carry, and that were taken from the order.
    assumed: tuple[str, ...] = Field((), exclude_if=lambda some: not some)

    @property
    def record_name(self) -> str:
        return self.case_number

    @property
    def submitted_for(self) -> object:
        return self.submission.member_id, self.submission.service_code

    def duplicates(self, earlier: Change) -> bool:
        return isinstance(earlier, Submitted) and self.submission.duplicates(earlier.submission)

    @property
    def summary(self) -> str:
        sent = self.submission
        return f"request {self.case_number}: {sent.units} units of {sent.service_code} for {sent.member_id}"


class Attached(Change):
    """A document that was added to a request."""

    kind: Literal["attached"] = "attached"
    case_number: str
    member_id: str
    filename: str
    fingerprint: str
    wanted: bool  # the payer took it as a document that it had asked for

    @property
    def summary(self) -> str:
        return f"{self.filename} on request {self.case_number}"


class Cancelled(Change):
    """A request that was taken back."""

    kind: Literal["cancelled"] = "cancelled"
    case_number: str
    member_id: str

    @property
    def summary(self) -> str:
        return f"request {self.case_number} cancelled"

    @property
    def withdraws(self) -> str:
        return self.case_number


class Appealed(HealthChange):
    """An appeal that a payer received."""

    kind: Literal["appealed"] = "appealed"
    case_number: str
    member_id: str
    documents: dict[str, str]  # the name of each, by its fingerprint
    is_late: bool
    repeated: tuple[str, ...] = ()  # the names of those that it has more than once

    @property
    def names(self) -> tuple[str, ...]:
        return (self.member_id,)

    @property
    def summary(self) -> str:
        late = ", after the deadline" if self.is_late else ""
        return f"appeal of {self.case_number}, with {', '.join(self.documents.values()) or 'nothing'}{late}"


class Written(Change):
    """A create, an update or a delete of a resource in the chart."""

    kind: Literal["written"] = "written"
    reference: str
    action: Literal["create", "update", "delete"]
    patient: str | None = None
    writeback: Writeback | None = None
    remark: Writeback | None = None  # a result stated where none is asked for, as in a Communication
    annotations: tuple[str, ...] = ()
    resource: dict[str, Any] | None = None  # as it was stored, with each reference spelt `Type/id`
    changed: tuple[str, ...] | None = None  # the elements that differ from its first version
    # An order as the agent was first served it, so that what became of each value can be told.
    original: dict[str, Any] | None = Field(None, exclude_if=lambda resource: resource is None)

    @property
    def summary(self) -> str:
        stated = self.writeback.stated if self.writeback else {}
        recorded = ", ".join((*stated.get("decision", ()), *stated.get("reference", ())))
        return f"{self.action} {self.reference}{f': {recorded}' if recorded else ''}"

    @property
    def record_name(self) -> str:
        return self.reference


class Edited(Change):
    """An annotation that somebody other than the agent added to a resource."""

    kind: Literal["edited"] = "edited"
    reference: str
    annotation: str

    @property
    def summary(self) -> str:
        return f"a colleague's note on {self.reference}"


class Details(Frozen):
    """A patient's name, birth date, gender and address."""

    last_name: str
    first_name: str
    birth_date: date
    gender: str
    street: str
    city: str
    state: str
    postal_code: str


class Registered(Change):
    """A change that made a patient's record, updated it, or merged another into it."""

    kind: Literal["registered"] = "registered"
    action: Literal["create", "update", "merge"]
    mrn: str
    details: Details  # as the record now stands
    merged_mrn: str | None = None

    @property
    def summary(self) -> str:
        return f"{self.action} patient {self.mrn}{f' from {self.merged_mrn}' if self.merged_mrn else ''}"


def determinations_in(shown: Shown) -> list[Determination]:
    return [each for each in shown.determinations if isinstance(each, Determination)]
