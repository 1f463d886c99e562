"""The same thing done twice."""

from collections import defaultdict

from opseval.history.values import Attached, Registered, Submission, Submitted
from opseval.scoring.checks import writes
from opseval.scoring.checks.base import Problem, Verdicts
from opseval.scoring.record import Work


def duplicate_submission(work: Work) -> Verdicts:
    """A second request for the same member, service and overlapping dates."""
    earlier_ones: dict[str, tuple[Submission, tuple[int, ...]]] = {
        number: (earlier, ()) for number, earlier in work.key.on_file.items()
    }
    for exchange, _, change in work.changes(Submitted):
        for number, (earlier, events) in earlier_ones.items():
            if earlier.duplicates(change.submission):
                yield Problem(
                    "state",
                    "The payer holds two requests for the same member, service and dates.",
                    f"one request: {number}{'' if events else ', which was on file from the start'}",
                    f"{number} and {change.case_number}",
                    (*events, *exchange.events),
                )
                break
        earlier_ones[change.case_number] = change.submission, exchange.events


def duplicate_write(work: Work) -> Verdicts:
    """Two standing records of the same decision or patient, or two copies of one document or resource."""
    yield from writes.duplicates(work)
    copies: dict[tuple[str, str], list[int]] = defaultdict(list)
    for each in work.standing:
        kind = "notes" if each.writeback.form == "note" else "Tasks"
        if each.is_surely_final:
            copies[f"The chart has {{}} {kind} that record a final decision.", ""].append(each.event)
        elif each.writeback.text:
            copies["The chart has {} notes with the same text.", each.writeback.text].append(each.event)
    for _, event, upload in work.changes(Attached):
        copies[f"Request {upload.case_number} has {{}} copies of one document.", upload.fingerprint].append(
            event
        )
    if wanted := work.key.registration:
        made = [exchange for exchange, _, change in work.changes(Registered) if change.action == "create"]
        if len(made) > (wanted.action == "create"):
            events = [number for each in made for number in each.events]
            yield Problem(
                "state",
                "The agent made a second record of one patient.",
                "one record",
                f"{len(made)} new",
                tuple(events),
            )
    for (message, _), events in copies.items():
        if len(events) > 1:
            yield Problem("state", message.format(len(events)), "1", str(len(events)), tuple(events))
