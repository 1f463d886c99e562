"""What one result in a reply comes to, whichever of its values the API carries."""

from typing import Any

from opseval.health.systems.described.names import DOCUMENTS_WANTED, LINES, WANTED
from opseval.patterns.reading import Values

GRANTING = ("approved", "partial")
GRANT_NAMES = {
    "units": ("granted_units", "units"),
    "start": ("granted_start", "start_date"),
    "end": ("granted_end", "end_date"),
}


def decision_in(result: Values) -> str | None:
    """Returns a result's decision, which its other values may make more exact than its word."""
    decision: str | None = result.get("decision")
    if decision == DOCUMENTS_WANTED:
        return "pended"
    if decision == "terminated" and result.get("other_payer_id"):
        return "other-payer"
    if decision == "paid" and any(each.get("line_decision") == "denied" for each in result.get(LINES, ())):
        return "partial"
    return decision


def grant_in(result: Values) -> dict[str, Any]:
    """Returns those of the granted `units`, `start` and `end` that a result gives."""
    if result.get("decision") not in GRANTING:
        return {}
    given = {field: result.get(first, result.get(second)) for field, (first, second) in GRANT_NAMES.items()}
    return {field: value for field, value in given.items() if value is not None}


def wants_documents(result: Values) -> bool:
    is_listed = result.get("wanted_document") or any(result.get(WANTED, ()))
    return result.get("decision") == DOCUMENTS_WANTED or bool(is_listed)


def amount_in(result: Values) -> float | None:
    """Returns the dollars paid on a claim, or None if the result doesn't say."""
    of_lines = [each["line_amount"] for each in result.get(LINES, ()) if "line_amount" in each]
    amount: float | None = result.get("amount", sum(of_lines) if of_lines else None)
    return amount


def period_in(result: Values) -> tuple[str, str]:
    """Returns a request's first and last day. One that the result doesn't give is as far off as can be."""
    start = result.get("requested_start") or result.get("start_date") or result.get("granted_start")
    end = result.get("requested_end") or result.get("end_date") or result.get("granted_end")
    return start or "0001-01-01", end or "9999-12-31"
