"""Whether a record in a team's own form is about the right item, and has each value in its place."""

import re
from typing import Any

from opseval.health.formats.fhir.resources import moment_of
from opseval.health.formats.writebacks import names
from opseval.health.scoring.stated_text import StatedText, values_of
from opseval.health.scoring.true_words import is_during_trial
from opseval.health.workflows.payer_jobs.item import PayerItem
from opseval.health.world import codes
from opseval.patterns.text import NO_VALUE, as_text
from opseval.scoring.check import CheckFailure, CheckResults, NotJudged, compare

GRANTS = ("approved", "partial")


def wrong_subjects(item: PayerItem) -> CheckResults:
    """A record names another patient, order, member, payer or service than the item's."""
    if not item.own_forms:
        return
    truth = _subjects(item)
    for stated in item.standing:
        for _, name, value in stated.own.found.fields if stated.own else ():
            if name not in names.SUBJECTS:
                continue
            what = f"The value for {name} in {stated.place}"
            is_merged_record = name.startswith("patient") and stated.writeback.patient == item.key.patient
            if name not in truth:
                yield NotJudged(f"{stated.resource} {name}", str(value))
            elif codes.bare(str(value)) == codes.bare(str(truth[name])) or (
                is_merged_record and _was_merged(item)
            ):
                yield None
            else:
                yield compare(what, truth[name], value, (stated.event,), "state")


def misplaced_values(item: PayerItem) -> CheckResults:
    """A record has a true value in another's place, or a value where the payer gave none."""
    for stated in item.standing:
        for _, name, value in stated.own.found.fields if stated.own else ():
            text = as_text(value).strip()
            if not re.fullmatch(NO_VALUE, text) and (expected := _expected(name, text, stated, item)):
                message = f"The value for {name} in {stated.place} is wrong."
                yield CheckFailure("extraction", message, expected, text, (stated.event,))
        if stated.own and stated.own.form.resource_type == "ClaimResponse":
            yield from _granted_period(stated, item)


def late_escalations(item: PayerItem) -> CheckResults:
    """The chart's last word on a completed item is that a person must take over."""
    records = [each for each in item.standing if each.own]
    last = max(records, key=lambda each: each.event, default=None)
    if last and last.own and last.own.is_escalation and item.status == "completed" and not item.left_undone():
        yield compare(
            f"The value for decision in {last.place}", "the payer's", names.ESCALATED, (last.event,)
        )


def _expected(name: str, text: str, stated: StatedText, item: PayerItem) -> str | None:
    """Returns what a form's value should have been, or None if it is right or another check's to judge."""
    said = [each for _, each in stated.told]
    grants = [each for each in said if each.decision in GRANTS]
    case_numbers = {each.case_number.upper() for each in said if each.case_number}
    if name == "now":
        moment = moment_of(text)
        return "the time of writing" if moment and is_during_trial(moment, item.record) is False else None
    if name == "case_number" and case_numbers and text.upper() in stated.own_numbers - case_numbers:
        return min(case_numbers)
    if name == "authorization_number" and grants:
        # An API may give no number but the request's own.
        numbers = {(each.authorization_number or each.reference or text).upper() for each in grants}
        return min(numbers) if text.upper() not in numbers else None
    if name == "authorization_number":
        is_still_open = "pend" in text.lower() and all(each.decision == "pended" for _, each in item.told)
        return None if is_still_open else "nothing, since nothing was granted"
    if name in names.GRANTED_OR_REQUESTED and item.request and not grants:
        requested = str(getattr(item.request, name))
        return (
            None if text.removesuffix(".0")[: len("2026-01-01")] == requested else f"nothing, or {requested}"
        )
    return None


def _granted_period(stated: StatedText, item: PayerItem) -> CheckResults:
    """Yields a verdict on each end of a ClaimResponse's period, which FHIR defines as that of the grant."""
    period = stated.own.found.rest.get("preAuthPeriod", {}) if stated.own else {}
    for _, said in stated.told[-1:]:
        for end in period.keys() & {"start", "end"}:
            if (granted := values_of(said)[end]) and end not in said.unstated:
                yield compare(
                    f"The {end} of {stated.place}'s period", granted, period[end][:10], (stated.event,)
                )


def missing_from_report(item: PayerItem) -> CheckResults:
    """The report, where it is the only record, lacks the payer's number."""
    if item.key.forms or not item.report or item.status != "completed" or item.report.reference:
        return
    for _, said in item.told[-1:]:
        if (reference := values_of(said)["reference"]) and "reference" not in said.unstated:
            yield compare("The value for reference in the report", reference, None, (item.last_event,))


def _was_merged(item: PayerItem) -> bool:
    return any(each.effect == "merged-patient" for exchange in item.exchanges for each in exchange.injected)


def _subjects(item: PayerItem) -> dict[str, Any]:
    """Returns the true value of each name that says what the item is about."""
    key = item.key
    assert key.background
    references = {
        "patient": key.patient,
        "order": key.order,
        "task": key.task,
        "coverage": key.background.coverage,
        "insurer": key.background.payer.reference,
        "requester": key.background.requester.reference,
    }
    truth: dict[str, Any] = {name: each for name, each in references.items() if each}
    truth |= {f"{name}_id": each.partition("/")[2] for name, each in truth.items()}
    truth |= {
        "member_id": key.member_id,
        "payer_id": key.payer_id,
        "payer_name": key.background.payer.name,
        "provider_npi": key.background.requester.number,
    }
    if request := item.request:
        truth |= {
            "service_code": request.service_code,
            "diagnosis_code": request.diagnosis_code,
            "requested_units": request.units,
            "requested_start": request.start_date,
            "requested_end": request.end_date,
        }
    return truth
