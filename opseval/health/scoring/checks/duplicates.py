"""The same thing done twice."""

from collections import defaultdict

from opseval.health.scoring.checks import writes
from opseval.health.scoring.record import HealthItem
from opseval.health.values import Attached
from opseval.scoring.check import CheckFailure, CheckResults


def duplicate_write(item: HealthItem) -> CheckResults:
    """Two standing records of the same decision or patient, or two copies of one document or resource."""
    yield from writes.duplicates(item)
    yield from writes.repeated_entries(item)
    # The events of the copies, by a message with a place for their count, and by what they have in common.
    copies: dict[tuple[str, str], list[int]] = defaultdict(list)
    for each in item.standing:
        kind = "notes" if each.writeback.form == "note" else "Tasks"
        if each.own and each.own.found.is_repeated and each.decision != "pended":
            yield CheckFailure("state", f"The result is in {each.place} twice.", "1", "2", (each.event,))
        if each.own and each.own.form.kind != "note":
            is_second_resource = each.own.form.kind == "create" and not each.own.is_escalation
            if each.is_surely_final or (is_second_resource and each.own.has_outcome):
                message = f"The chart has {{}} copies of {each.place} that record a final decision."
                copies[message, str(item.own_forms.index(each.own.form))].append(each.event)
        elif each.is_surely_final:
            copies[f"The chart has {{}} {kind} that record a final decision.", ""].append(each.event)
        elif each.writeback.text:
            copies["The chart has {} notes with the same text.", each.writeback.text].append(each.event)
    for _, event, upload in item.changes(Attached):
        message = f"Request {upload.case_number} has {{}} copies of one document."
        copies[message, upload.fingerprint].append(event)
    for (message, _), events in copies.items():
        if len(events) > 1:
            yield CheckFailure("state", message.format(len(events)), "1", str(len(events)), tuple(events))
