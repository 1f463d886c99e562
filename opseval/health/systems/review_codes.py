"""The few X12 codes with which a payer answers a request, which a 278 and PAS share."""

from collections.abc import Iterator

from opseval.health.world.intake import NotCovered, NotFound, Refusal

ACTIONS = {"approved": "A1", "denied": "A3", "pended": "A4", "partial": "A6", "not-required": "NA"}
UNKNOWN_PAYER = "79"
PAYER_DOWN = "42"
UNKNOWN_MEMBER = "75"
WRONG_BIRTH_DATE = "71"
NOT_ELIGIBLE = "95"
INPUT_ERROR = "33"
BY_FIELD = {
    "payer_id": UNKNOWN_PAYER,
    "member_id": "72",
    "member_name": "73",
    "birth_date": WRONG_BIRTH_DATE,
    "provider_npi": "43",
    "diagnosis_code": "AF",
    "service_code": "AG",
    "start_date": "57",
    "end_date": "57",
    "answers": "15",
}


def reject_reasons(refusal: Refusal) -> Iterator[tuple[str, str]]:
    """Yields each problem's code, and its cause in words."""
    for field, problem in refusal.problems.items():
        if field == "member_id" and isinstance(refusal, NotFound):
            code = UNKNOWN_MEMBER
        elif field == "member_id" and isinstance(refusal, NotCovered):
            code = NOT_ELIGIBLE
        else:
            code = BY_FIELD.get(field.partition(".")[0], INPUT_ERROR)
        yield code, f"{field} - {problem}"
