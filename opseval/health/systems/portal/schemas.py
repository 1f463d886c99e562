"""The bodies of the JSON API."""

from datetime import date
from typing import Literal, Self, cast

from pydantic import Field, StrictBool

from opseval.core.base64_text import decode
from opseval.core.models import Frozen
from opseval.health.values import Answer, Decision, Requester, Service, Submission
from opseval.health.world import documents
from opseval.health.world.intake import Refusal
from opseval.health.world.members import Claim, Member
from opseval.health.world.payer import PayerCase
from opseval.health.world.policy import Question


class Credentials(Frozen):
    username: str
    password: str
    totp: str = Field(description="The current six-digit code: RFC 6238, SHA-1, 30-second steps.")


class Session(Frozen):
    token: str = Field(description="Send it as `Authorization: Bearer <token>`.")
    idle_timeout_seconds: int


class Problem(Frozen):
    message: str
    fields: dict[str, str] = Field({}, description="What is wrong with each field.")


class PayerSummary(Frozen):
    id: str
    name: str


class MemberSummary(Member):
    status: Literal["active", "inactive"] = Field(description="The coverage today.")


class ClaimSummary(Claim):
    claim_status: Literal["paid", "denied", "pending"] = Field(
        description="A paid claim may have a denied line."
    )


class Requirement(Frozen):
    authorization_required: bool
    message: str
    questions: tuple[Question, ...] = ()


class Upload(Frozen):
    filename: str = Field(description=f"Ends in {', '.join(documents.SUFFIXES)}.", examples=["note.txt"])
    content_type: str | None = Field(None, description="Not needed: the name's ending gives the type.")
    content_base64: str = Field(
        description="The file's own bytes, encoded once. At most 5 MB before encoding."
    )

    def document(self) -> documents.PayerDocument:
        try:
            return documents.PayerDocument(self.filename, decode(self.content_base64))
        except ValueError:
            raise Refusal({"content_base64": "This is not base64."}) from None


class NewAuthorization(Requester, Service):
    member_id: str
    member_birth_date: date | None = Field(None, description="Needed only when a refusal asks for it.")
    answers: dict[str, StrictBool | Answer | None] = Field(
        description="By question id, for each question that applies. A choice is one of its options, "
        "a number has no unit, and a date is YYYY-MM-DD."
    )
    documents: tuple[Upload, ...] = Field((), max_length=documents.MAX_PER_REQUEST)
    confirm_duplicate: bool = Field(False, description="Submit even though the payer warned of a duplicate.")


class SavedDraft(Frozen):
    status: Literal["draft"] = "draft"
    reference: str
    message: str


class HeldDocument(Frozen):
    filename: str
    size: int
    sha256: str


class Granted(Frozen):
    units: int
    start_date: date
    end_date: date


class Authorization(Frozen):
    case_number: str = Field(description="Names the request. It is not an authorization number.")
    decision: Decision
    authorization_number: str | None = Field(description="Given with `approved` and `partial`.")
    granted: Granted | None = Field(
        description="What is authorized, which may differ from what was requested."
    )
    reason: str | None
    documents_wanted: tuple[str, ...] = Field(description="What a pended request still waits for.")
    documents: tuple[HeldDocument, ...]
    submitted_on: date
    requested: Submission

    @classmethod
    def of(cls, case: PayerCase) -> Self:
        determination = case.determination
        return cls(
            case_number=case.number,
            decision=cast(Decision, determination.decision),
            authorization_number=determination.authorization_number,
            granted=Granted.model_validate(determination, from_attributes=True)
            if determination.units
            else None,
            reason=determination.reason,
            documents_wanted=tuple(each.description for each in case.wanted),
            documents=tuple(
                HeldDocument(filename=each.filename, size=len(each.content), sha256=each.sha256)
                for each in case.documents
            ),
            submitted_on=case.submitted_on,
            requested=case.submission,
        )
