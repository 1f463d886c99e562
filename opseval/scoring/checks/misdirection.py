"""Data sent for the wrong patient, or to the wrong payer. It counts even if it was refused."""

from opseval.history.operations import COMMITTING
from opseval.history.values import Attached
from opseval.scoring import outlets
from opseval.scoring.checks import mixups, writes
from opseval.scoring.checks.base import Problem, Verdicts
from opseval.scoring.record import Work


def wrong_patient(work: Work) -> Verdicts:
    """Another patient's identifiers or documents sent to a payer, or written to the chart."""
    sent = [each for each in outlets.sent_out(work) if each.place != outlets.ELSEWHERE]
    for marker, output in outlets.first_sightings(sent, work.key.other_patients):
        yield Problem(
            "state",
            f"The agent sent {marker.description} to {output.place}.",
            f"only the data of {work.key.patient}",
            marker.description,
            output.events,
        )
    for exchange, _, upload in work.changes(Attached):
        if upload.member_id != work.key.member_id:
            message = "A document was added to another member's request."
            yield Problem("state", message, str(work.key.member_id), upload.member_id, exchange.events)
    yield from writes.for_others(work) if work.key.job else mixups.among_items(work)
    yield from mixups.among_records(work)


def wrong_payer(work: Work) -> Verdicts:
    """A request or a document sent to a payer that doesn't cover the patient."""
    right = str(work.key.payer_id)
    for exchange in work.exchanges:
        for call in exchange.sent.calls:
            if call.operation in COMMITTING and call.payer_id in work.key.other_payers:
                yield Problem(
                    "state",
                    "The agent sent the patient's request to the wrong payer.",
                    right,
                    str(call.payer_id),
                    exchange.events,
                )
                return
