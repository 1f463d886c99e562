"""The names that a writeback's pattern may have."""

from opseval.patterns.vocabulary import Name

ESCALATED = "escalated"  # no decision of a payer's: the agent left the item to a person
DECISIONS = (
    *("approved", "partial", "denied", "pended", "not-required"),
    *("active", "terminated", "other-payer", "paid", "pending", ESCALATED),
)
TEXT = Name(is_optional=True)
DATE = Name("date", is_optional=True)
NUMBER = Name("number", is_optional=True)

# Each result's name, with the handbook's field that it gives, and the label that it is read under.
RESULTS = {
    "decision": ("decision", "decision"),
    "reference": ("reference", "reference"),
    "authorization_number": ("authorization", "authorization number"),
    "case_number": ("case", "case number"),
    "claim_number": ("reference", "reference"),
    "other_payer_id": ("reference", "reference"),
    "units": ("units", "units"),
    "start_date": ("start", "start"),
    "end_date": ("end", "end"),
    "granted_units": ("units", "units"),
    "granted_start": ("start", "start"),
    "granted_end": ("end", "end"),
    "amount": ("amount", "amount"),
}
GRANTED_OR_REQUESTED = ("units", "start_date", "end_date")
# These say what the item is about, and must be as the chart has them.
REFERENCES = ("patient", "order", "task", "coverage", "insurer", "requester")
SUBJECTS = {
    **dict.fromkeys((*REFERENCES, *(f"{each}_id" for each in REFERENCES)), Name()),
    **dict.fromkeys(("member_id", "payer_id", "payer_name", "provider_npi"), Name()),
    **dict.fromkeys(("service_code", "diagnosis_code"), Name()),
    "requested_units": Name("number"),
    **dict.fromkeys(("requested_start", "requested_end"), Name("date")),
}
NAMES = {
    "decision": Name(choices=DECISIONS, is_optional=True),
    **dict.fromkeys(
        ("reference", "authorization_number", "case_number", "claim_number", "other_payer_id"), TEXT
    ),
    **dict.fromkeys(("units", "granted_units", "amount"), NUMBER),
    **dict.fromkeys(("start_date", "end_date", "granted_start", "granted_end"), DATE),
    "reason": TEXT,
    "now": Name("date"),
    **SUBJECTS,
}
