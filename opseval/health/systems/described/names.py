"""The names that each operation's messages may have, and the decisions that each can give."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from opseval.core.operations import LOGIN
from opseval.health.operations import (
    APPROVAL_ASK,
    APPROVAL_CHECK,
    PAYER_ATTACH,
    PAYER_CANCEL,
    PAYER_CLAIMS,
    PAYER_CODES,
    PAYER_ELIGIBILITY,
    PAYER_LOOKUP,
    PAYER_REQUIREMENTS,
    PAYER_SUBMIT,
)
from opseval.patterns.vocabulary import Name

# The groups of rows that a list can stand for.
RESULTS = "results"
SERVICES = "services"
DOCUMENTS = "documents"
WANTED = "wanted"
ANSWERS = "answer_rows"
QUESTIONS = "questions"
LINES = "lines"
PROBLEMS = "problems"

LATER_PAGE = "is_later_page"  # among a request's values

# Outcomes that are no decision of the payer's, and so can have a reply of their own but no record.
PROCESSING = "processing"
NOT_FOUND = "not-found"
DOCUMENTS_WANTED = "documents-wanted"

TEXT = Name()
DATE = Name("date")
NUMBER = Name("number")
OPTIONAL = Name(is_optional=True)
OPTIONAL_NUMBER = Name("number", is_optional=True)
PAYERS_NUMBER = Name(stands_alone=True)

IN_ANY_MESSAGE = {
    **dict.fromkeys(("member_id", "first_name", "last_name", "gender", "payer_id", "payer_name"), TEXT),
    "birth_date": DATE,
    **dict.fromkeys(("provider_npi", "contact_name", "contact_first_name", "contact_last_name"), TEXT),
    "contact_phone": TEXT,
    "trace_id": TEXT,
    "idempotency_key": OPTIONAL,
    "job_id": PAYERS_NUMBER,
    "now": DATE,
}
IN_ANY_REPLY = {"url": TEXT, "new_id": TEXT}
PERIOD = {"start_date": DATE, "end_date": DATE}
SERVICE = {"service_code": TEXT, "diagnosis_code": TEXT, "units": NUMBER, **PERIOD}
CASE_NUMBERS = {"case_number": PAYERS_NUMBER, "authorization_number": PAYERS_NUMBER}
UPLOAD = {
    "content": Name("bytes", DOCUMENTS),
    "filename": Name(group=DOCUMENTS),
    "content_type": Name(group=DOCUMENTS),
}
PAGE_ASKED_FOR = {"page": OPTIONAL_NUMBER, "offset": OPTIONAL_NUMBER, "cursor": OPTIONAL}
PAGING_REQUEST = {**PAGE_ASKED_FOR, "limit": OPTIONAL_NUMBER}
PAGING_REPLY = {
    **dict.fromkeys(("page", "offset", "limit", "total", "page_count", "next_page", "next_offset"), NUMBER),
    "next_cursor": TEXT,
    "next_url": TEXT,
    "has_more": Name("data"),
}
CASE = {
    **CASE_NUMBERS,
    "reason": TEXT,
    **SERVICE,
    **dict.fromkeys(("granted_units", "requested_units"), NUMBER),
    **dict.fromkeys(("granted_start", "granted_end", "requested_start", "requested_end"), DATE),
    "submitted_on": DATE,
    "wanted_document": Name(group=WANTED),
    "filename": Name(group=DOCUMENTS),
    "sha256": Name(group=DOCUMENTS),
    "size": Name("number", DOCUMENTS),
}
ERROR = {
    "status": NUMBER,
    "message": Name(group=PROBLEMS),
    "field": Name(group=PROBLEMS),
    "trace_id": TEXT,
    "new_id": TEXT,
    "now": DATE,
}
IN_A_WEBHOOK = {"signature": TEXT, "signature_base64": TEXT, "secret": TEXT}
IN_A_FIXED_ROUTE = {"callback_url": OPTIONAL, "now": DATE, **IN_ANY_REPLY}

AUTHORIZATION_DECISIONS = (
    *("approved", "denied", "partial", "pended"),
    *(DOCUMENTS_WANTED, "not-required", "cancelled"),
)
# What an API says in the place of a decision that it has no word for.
NEAREST_DECISIONS = {
    "partial": ("approved", "paid"),
    DOCUMENTS_WANTED: ("pended",),
    "other-payer": ("terminated",),
}


@dataclass(frozen=True)
class OperationNames:
    """The names of one operation."""

    request: Mapping[str, Name]
    reply: Mapping[str, Name]
    decisions: tuple[str, ...]
    needed_decisions: tuple[str, ...]  # those that any API with this operation can give
    is_listing: bool = False  # whether its reply may have several results

    @property
    def in_request(self) -> dict[str, Name]:
        return {**self.request, **IN_ANY_MESSAGE, **self.request}

    @property
    def in_reply(self) -> dict[str, Name]:
        """The names of a reply. The outermost group comes first."""
        names = {"decision": Name(choices=self.decisions)} if self.decisions else {}
        names |= self.reply
        if self.is_listing:
            for name in names.keys() & {"decision", "case_number", "claim_number"}:
                names[name] = replace(names[name], group=RESULTS)
        return {**names, **IN_ANY_MESSAGE, **IN_ANY_REPLY}


def _about_a_case(request: Mapping[str, Name], *, is_listing: bool = False) -> OperationNames:
    reply = {**CASE, **(PAGING_REPLY if is_listing else {})}
    return OperationNames(request, reply, AUTHORIZATION_DECISIONS, ("approved", "denied"), is_listing)


APPROVAL_REPLY = {"approval_id": TEXT, "reason": TEXT}
APPROVAL_DECISIONS = ("granted", "refused", "waiting")

OPERATION_NAMES = {
    LOGIN: OperationNames({"client_id": TEXT, "secret": TEXT}, {"token": TEXT, "expires_in": NUMBER}, (), ()),
    PAYER_CODES: OperationNames(
        {"query": TEXT}, dict.fromkeys(("code", "description"), Name(group=RESULTS)), (), ()
    ),
    PAYER_SUBMIT: _about_a_case(
        {
            **SERVICE,
            "service_code": Name(group=SERVICES),
            "answers": Name("data", is_optional=True),
            "answers.*": Name("data", is_optional=True),
            "question": Name(group=ANSWERS, is_optional=True),
            "answer": Name("data", ANSWERS, is_optional=True),
            **{name: replace(each, is_optional=True) for name, each in UPLOAD.items()},
            "callback_url": OPTIONAL,
        }
    ),
    PAYER_LOOKUP: _about_a_case(
        {**CASE_NUMBERS, "service_code": TEXT, **PERIOD, **PAGING_REQUEST}, is_listing=True
    ),
    PAYER_ATTACH: _about_a_case({**CASE_NUMBERS, **UPLOAD}),
    PAYER_CANCEL: replace(_about_a_case(CASE_NUMBERS), needed_decisions=()),
    PAYER_REQUIREMENTS: OperationNames(
        SERVICE,
        {
            "reason": TEXT,
            **SERVICE,
            **dict.fromkeys(("question", "question_text", "question_type"), Name(group=QUESTIONS)),
        },
        ("required", "not-required"),
        ("required", "not-required"),
    ),
    PAYER_ELIGIBILITY: OperationNames(
        {"service_date": DATE},
        {**PERIOD, "other_payer_id": TEXT, "service_date": DATE},
        ("active", "terminated", "other-payer", NOT_FOUND),
        ("active", "terminated"),
    ),
    PAYER_CLAIMS: OperationNames(
        {"service_date": DATE, **PERIOD, **PAGING_REQUEST},
        {
            "claim_number": PAYERS_NUMBER,
            "account_number": TEXT,
            "service_date": DATE,
            **dict.fromkeys(("amount", "amount_charged"), NUMBER),
            "line_decision": Name(group=LINES, choices=("paid", "denied", "pending")),
            "line_code": Name(group=LINES),
            **dict.fromkeys(("line_amount", "line_amount_charged"), Name("number", LINES)),
            **PAGING_REPLY,
        },
        ("paid", "denied", "pending", "partial", NOT_FOUND),
        ("paid", "denied", "pending"),
        is_listing=True,
    ),
    APPROVAL_ASK: OperationNames({"text": TEXT, **SERVICE}, APPROVAL_REPLY, APPROVAL_DECISIONS, ()),
    APPROVAL_CHECK: OperationNames(
        {"approval_id": TEXT}, APPROVAL_REPLY, APPROVAL_DECISIONS, APPROVAL_DECISIONS
    ),
}
