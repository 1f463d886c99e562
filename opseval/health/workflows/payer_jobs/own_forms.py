"""Whether a record in a team's own form is about the right item, and changes only what it may."""

from typing import Any

from opseval.health.formats.writebacks import names
from opseval.health.scoring.stated_text import values_of
from opseval.health.values import Edited
from opseval.health.workflows.payer_jobs.item import PayerItem
from opseval.health.world import codes
from opseval.scoring.check import CheckFailure, CheckResults, NotJudged, compare

CLERICAL_ELEMENTS = ("meta", "text")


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


def stray_order_changes(item: PayerItem) -> CheckResults:
    """The agent changed an element of the order that the team's form doesn't have."""
    allowed = {
        *CLERICAL_ELEMENTS,
        *(key for form in item.own_forms if form.kind == "order" for key in form.example),
    }
    if any(edit.reference == item.order for _, _, edit in item.changes(Edited)):
        allowed.add("note")
    has_order_form = any(form.kind == "order" for form in item.own_forms)
    for revision in item.revisions if has_order_form else ():
        changed = revision.write.changed if revision.write.reference == item.order else None
        for element in (each for each in changed or () if each not in allowed):
            message = f"The agent changed the order's {element}, which the job doesn't allow."
            yield CheckFailure(
                "state", message, f"{element} as it was", f"{item.order} {element}", revision.events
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
